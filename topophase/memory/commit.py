"""The end of a write: check the draft against the catalogue, then save all of it."""

from enum import Enum

from ..invariants import checking
from ..invariants.subjects import Step
from ..models import operations as ops
from ..models.errors import Refused
from ..models.rows import RecordType, Row
from ..models.states import Phase, Tier, Use
from ..storage.protocol import AuditRow, ScopeTransaction
from .decide import Draft
from .words import row_terms


class Listing(Enum):
    """How search comes by a record."""

    NOT_AT_ALL = 0
    BY_READING = 1
    BY_INDEX = 2


def commit(draft: Draft, transaction: ScopeTransaction) -> tuple[str, ...]:
    """Returns what `changed` would."""
    steps = draft.steps()
    enforce(steps, draft)
    if isinstance(draft.operation, ops.Forget):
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
    if violation := checking.first(checking.of_write(steps, draft)):
        reason = f"{violation} No guard caught this, which is a bug in TopoPhase."
        raise Refused(draft.operation.name, violation.invariant, reason)


def changed(steps: list[Step]) -> tuple[str, ...]:
    """The records that moved, and those besides the target whose status changed."""
    return tuple(
        sorted(
            step.after.id
            for step in steps
            if step.before is not None
            and (
                step.before.tier != step.after.tier
                or (step.before.status != step.after.status and step.after.id != step.operation.id)
            )
        )
    )


def listing(row: Row | None) -> Listing:
    """Only what search could return is listed; the read policy still has the last word."""
    if row is None or row.type == RecordType.RELATION or not row.usable or row.withheld:
        return Listing.NOT_AT_ALL
    unstated = row.type == RecordType.CANDIDATE and row.phase != Phase.CRYSTALLIZED
    if unstated or row.tier == Tier.COLD or Use.RETRIEVE not in row.consent:
        return Listing.NOT_AT_ALL
    if row.text and '"searchable"' in row.text and row.fields().get("searchable") == []:
        return Listing.NOT_AT_ALL
    return Listing.BY_INDEX if Use.DERIVE in row.consent else Listing.BY_READING


def update_index(transaction: ScopeTransaction, before: Row | None, after: Row) -> None:
    old, new = listing(before), listing(after)
    if before is not None and old == new and before.text == after.text:
        return
    if old != Listing.NOT_AT_ALL:
        transaction.remove_from_index(after.id)
    if new != Listing.NOT_AT_ALL:
        transaction.add_to_index(after.id, row_terms(after) if new == Listing.BY_INDEX else None)
