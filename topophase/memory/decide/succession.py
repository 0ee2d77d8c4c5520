"""When a fact ends: `update` hands over to another, `end` to none, and `extend` puts it off."""

from attrs import evolve

from ...invariants.neighbours import successor
from ...invariants.preconditions import END, EXTEND, HAND_OVER, TAKE_OVER, EndFacts, SuccessorFacts
from ...models import operations as ops
from ...models.errors import InvalidInput
from ...models.rows import CARRIES_TEXT, DEPENDENCE, RecordType, Row, is_early, is_late
from ...models.states import Kind
from .draft import Draft
from .pinning import narrowed
from .propagation import reach
from .records import observe

# The rest describes the old wording or the old moment.
_CARRIED = ("speaker", "observer", "source", "confidence", "thread", "searchable")
# These could repeat what the old record was drawn from, and forgetting that would not reach them.
_CARRIED_IF_ITS_OWN = ("uncertainty", "metadata")


def update(draft: Draft, op: ops.Update) -> None:
    old = draft.find(op.id, RecordType.OBSERVATION, version=op.version)
    at = draft.now if op.at is None else op.at
    if op.keeps_kind and op.successor.derived_from and old.kind != Kind.SYSTEM_INFERENCE:
        raise InvalidInput(
            f"derived_from is for a system_inference, and {old.id!r} is of kind {old.kind}; "
            "give the successor that kind, or put repeated text in quotes"
        )
    draft.require(HAND_OVER, _ending(old, op.version, at), old.id)
    _end_with_dependents(draft, old, at)
    names = _CARRIED if old.linked(*CARRIES_TEXT) else _CARRIED + _CARRIED_IF_ITS_OWN
    carried = {name: value for name, value in old.fields().items() if name in names}
    new = op.successor
    observe(
        draft,
        evolve(
            new,
            text=carried | dict(new.text),
            kind=Kind(old.kind) if op.keeps_kind else new.kind,
            times={"occurred_at": at, **new.times, "valid_from": at},
            consent=old.consent & new.consent,
            replaces=old.id,
        ),
    )


def end(draft: Draft, op: ops.End) -> None:
    row = draft.find(op.id, RecordType.OBSERVATION, version=op.version)
    at = draft.now if op.at is None else op.at
    draft.require(END, _ending(row, op.version, at), row.id)
    if row.valid_to != at:
        _end_with_dependents(draft, row, at)


def extend(draft: Draft, op: ops.Extend) -> None:
    row = draft.find(op.id, RecordType.OBSERVATION, version=op.version)
    facts = EndFacts(
        row.status,
        latest=op.version in (None, row.version),
        inside_window=row.in_window(draft.now),
        labelled=row.label is not None,
    )
    draft.require(EXTEND, facts, row.id)
    draft.require(TAKE_OVER, SuccessorFacts(successor(draft, row.id) is not None), row.id)
    longer = narrowed(draft, evolve(row, valid_to=op.until))
    # An end that is no later than the present one changes nothing.
    if row.valid_to is not None and not is_late(longer.valid_to, row.valid_to):
        draft.put(evolve(row, valid_to=longer.valid_to))


def _ending(row: Row, version: int | None, at: int) -> EndFacts:
    return EndFacts(
        row.status,
        latest=version in (None, row.version),
        inside_window=not is_early(row.valid_from, at) and not is_late(row.valid_to, at - 1),
        labelled=row.label is not None,
    )


def _end_with_dependents(draft: Draft, first: Row, at: int) -> None:
    for row in [evolve(first, touched_at=draft.now), *reach(draft, [first.id], DEPENDENCE)]:
        _end(draft, row, at)


def _end(draft: Draft, row: Row, at: int) -> None:
    """End the window of every version of this record."""
    if row.forgotten:
        return
    draft.put(_ended(row, at))
    for version in range(1, row.version if row.type == RecordType.OBSERVATION else 0):
        if earlier := draft.earlier(row.id, version):
            draft.put_earlier(_ended(earlier, at))


def _ended(row: Row, at: int) -> Row:
    """A window that had not begun by then becomes empty."""
    end = at if row.valid_from is None else max(at, row.valid_from)
    return row if is_late(row.valid_to, end) else evolve(row, valid_to=end)
