"""Compares a record in an export with the record that has its id in the scope.

The scope's record stays as it is. That is wrong if the export knows a reason to stop serving it,
and worth a warning if the export has only added to it. The scope itself may know more.
"""

from ..invariants.neighbours import successor
from ..models.rows import RecordType, Role, Row, Rows, is_late
from ..models.states import Phase
from .differences import is_dated
from .history import History


def is_same_version(row: Row, twin: Row) -> bool:
    """Whether two rows of one number are one version. They may have been written apart."""
    if (twin.type, twin.kind) != (row.type, row.kind):
        return False
    is_one_write = twin.recorded_at == row.recorded_at
    if row.type == RecordType.CANDIDATE:  # Its text and links change within a version.
        return is_one_write or (twin.text, twin.links) == (row.text, row.links)
    if twin.links != row.links or (row.text and twin.text and twin.fields() != row.fields()):
        return False
    if row.type != RecordType.OBSERVATION:
        return is_one_write or twin.text == row.text
    # A later version inherits the first one's time, which may be the moment of its writing.
    has_own_time = is_one_write or (row.version == 1 and (is_dated(row) or is_dated(twin)))
    if has_own_time and _times(twin) != _times(row):
        return False
    return is_one_write or (row.text is not None and twin.text is not None)


def is_ahead(row: Row, stored: Row) -> bool:
    """Whether the export knows of a change that would stop the scope serving its record."""
    if row.version > stored.version or row.forgotten or (stored.usable and not row.usable):
        return True
    if row.type == RecordType.OBSERVATION:
        return not stored.consent <= row.consent
    if stored.phase != Phase.CRYSTALLIZED or row.version < stored.version or not row.stated:
        return False
    is_restated = bool(row.text and stored.text) and row.fields() != stored.fields()
    return row.phase != Phase.CRYSTALLIZED or is_restated


def has_more(row: Row, twin: Row, rows: Rows, history: History) -> bool:
    """Whether the export has extended an observation, or has taken a candidate further."""
    if row.type == RecordType.OBSERVATION:
        # An `update` or `end` here may have ended it, or one of its sources.
        if not ends_earlier(twin, row) or successor(rows, row.id) or twin.linked(Role.SOURCE):
            return False
        calls = history.calls(row.id)
        # A record that came from an export has left its audit behind.
        return "end" not in calls and not ("import" in calls and _was_ended(twin, row))
    if row.type != RecordType.CANDIDATE or twin.stated:
        return False
    return row.stated or not row.ids(Role.MEMBER) <= twin.ids(Role.MEMBER)


def ends_earlier(row: Row, other: Row) -> bool:
    return row.valid_to is not None and not is_late(other.valid_to, row.valid_to)


def may_be_extended_here(row: Row, twin: Row, history: History) -> bool:
    """Whether the scope's later end may be its own doing, and not an end that it has missed."""
    if row.recorded_at != twin.recorded_at or _was_ended(row, twin):
        return False
    return not {"extend", "import"}.isdisjoint(history.calls(row.id))


def _was_ended(row: Row, twin: Row) -> bool:
    """Whether a row's earlier end was given to it, and is not one that its twin has put off."""
    # Ending touches a record and extending does not, and what has expired cannot be extended.
    return row.touched_at > twin.touched_at or is_late(row.valid_to, row.touched_at)


def _times(row: Row) -> tuple[int | None, ...]:
    return row.occurred_at, row.ended_at, row.valid_from
