"""The end of a write: check the draft against the catalogue, then save all of it."""

from collections.abc import Iterator

from ..invariants import checking
from ..invariants.neighbours import existing
from ..invariants.subjects import Step
from ..models import operations as ops
from ..models.rows import Row
from ..storage.protocol import AuditRow, Entry, ScopeTransaction
from .decide.draft import Draft
from .policy import Indexing, indexing
from .text.records import index_entry


def commit(draft: Draft, transaction: ScopeTransaction) -> tuple[str, ...]:
    """Check the draft and save it. Returns the ids that a receipt lists as changed."""
    steps = draft.steps()
    enforce(steps, draft)
    if isinstance(draft.operation, ops.Forgetting):
        # Also on a repeat, so that `complete` always means an empty log.
        transaction.mark_erasure_pending()
    if not steps:
        return ()
    for row in draft.replaced.values():
        transaction.put_earlier(row)
    for step in steps:
        transaction.put(step.after)
        update_index(transaction, step.before, step.after)
    operation, affected = draft.operation, changed(steps)
    ids = tuple(sorted({*ops.named_ids(operation), *affected}))
    transaction.log(AuditRow(operation.name, draft.now, ids))
    return affected


def enforce(steps: list[Step], draft: Draft) -> None:
    """Refuse a draft that the guards passed but an invariant fails."""
    checking.refuse(draft.operation.name, _violations(steps, draft))


def _violations(steps: list[Step], draft: Draft) -> Iterator[checking.Violation]:
    yield from checking.of_write(steps, draft, draft.stored)
    yield from checking.of_earlier(draft.replaced.values(), draft)
    yield from _of_spared(draft)


def _of_spared(draft: Draft) -> Iterator[checking.Violation]:
    """A forget that leaves a target alone must not pass just because it wrote nothing."""
    if isinstance(draft.operation, ops.Forgetting):
        for row in existing(draft, ops.targets(draft.operation)):
            if row.id not in draft.written:
                step = Step(draft.operation, draft.now, row, row, (), draft)
                yield from checking.violations(step, row.id)


def changed(steps: list[Step]) -> tuple[str, ...]:
    """The records that moved, and those besides the target whose status changed."""
    ids = []
    for step in steps:
        before, after = step.before, step.after
        if before is None:
            continue
        is_target = after.id in ops.targets(step.operation)
        if before.tier != after.tier or (before.status != after.status and not is_target):
            ids.append(after.id)
    return tuple(sorted(ids))


def update_index(transaction: ScopeTransaction, before: Row | None, after: Row) -> None:
    """Bring a record's search entry into line with its new row."""
    old, new = indexing(before), indexing(after)
    if before is not None and old == new and before.text == after.text:
        return
    if old != Indexing.NOT_AT_ALL:
        transaction.remove_from_index(after.id)
    if new != Indexing.NOT_AT_ALL:
        transaction.add_to_index(after.id, search_entry(after, new))


def search_entry(row: Row, how: Indexing) -> Entry:
    return index_entry(row) if how == Indexing.BY_INDEX else Entry(None, [])
