"""What a record takes on from the records that it repeats, worked out again after each write.

A record is overtaken from the moment that something it quotes no longer holds, and so is whatever
quotes it or is made from it. It also loses any use for serving text that one of those lacks. Both
could be found by walking the links at each read, but a chain of replies can be as long as the
scope. So each row stores its own answer, which depends only on the rows that it links to.
"""

from collections import OrderedDict
from collections.abc import Callable, Iterable

from attrs import evolve

from ...invariants.neighbours import existing
from ...models.rows import CARRIES_TEXT, REPEATS, SERVING, Role, Row, Rows, is_late
from ..policy import consent_within, holds_until, overtaken_at
from .draft import Draft
from .propagation import reach


def settle_draft(draft: Draft) -> None:
    """Settle the rows that a rule wrote, and those that link to them."""
    due: list[str] = []
    for row in list(draft.written.values()):
        before = draft.stored.latest(row.id)
        if (row.links or row.overtaken_at is not None) and not _is_as_settled(before, row):
            due.append(row.id)
        if before is None or _passed_on(before) == _passed_on(row):
            continue
        due += draft.referrers(row.id, CARRIES_TEXT)
        if _holds_for_longer(before, row):
            # Links can form a cycle, whose records would keep each other overtaken.
            for each in [row, *reach(draft, [row.id], REPEATS, usable_only=True)]:
                draft.put(evolve(each, overtaken_at=None))
                due.append(each.id)
    if due:
        settle(draft, due, draft.put)


def settle(rows: Rows, ids: Iterable[str], put: Callable[[Row], None]) -> None:
    """Settle these records, and go on from each that changes. `rows` shows what was `put`."""
    due = OrderedDict.fromkeys(ids)
    while due:
        for row in existing(rows, [due.popitem(last=False)[0]]):
            changed = [
                evolve(old, has_successor=True)
                for old in existing(rows, row.ids(Role.PREDECESSOR))
                if not old.has_successor
            ]
            if (settled := _settled(row, rows)) is not row:
                changed.append(settled)
            for each in changed:
                put(each)
                due.update(dict.fromkeys(rows.referrers(each.id, CARRIES_TEXT)))


def _settled(row: Row, rows: Rows) -> Row:
    consent = row.consent
    for target in existing(rows, row.ids(*CARRIES_TEXT)):
        consent = consent_within(consent, target.consent | (consent - SERVING))
    since = overtaken_at(row, rows) if row.usable else None
    if (consent, since) == (row.consent, row.overtaken_at):
        return row
    return evolve(row, consent=consent, overtaken_at=since)


def _is_as_settled(before: Row | None, after: Row) -> bool:
    """Whether the write left alone all that settling reads of the row itself, as a move does."""
    if before is None:
        return False
    return (before.links, before.status, before.consent) == (
        after.links,
        after.status,
        after.consent,
    )


def _passed_on(row: Row) -> tuple[object, ...]:
    """All that settling reads of a link's target."""
    return row.version, holds_until(row), row.overtaken_at, row.consent


def _holds_for_longer(before: Row, after: Row) -> bool:
    old = holds_until(before) if before.version == after.version else None
    return old is not None and not is_late(holds_until(after), old)
