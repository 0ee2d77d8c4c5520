"""Compares a record in an export with the record that has its id in the scope.

The scope's record stays as it is, so it must have all that the export knows. It may know more.
"""

from ..invariants.neighbours import was_rejected
from ..models.rows import RecordType, Role, Row, is_late
from ..models.states import Phase
from .differences import is_dated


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
    """Whether the export's latest row knows of a change that the scope's does not."""
    if row.version > stored.version or row.forgotten or (stored.usable and not row.usable):
        return True
    if row.type == RecordType.OBSERVATION:
        return not stored.consent <= row.consent
    if row.type != RecordType.CANDIDATE:
        return False
    if was_rejected(row) and not was_rejected(stored):
        return True
    if _stage(row) != _stage(stored):
        return _stage(row) > _stage(stored)
    if row.phase == stored.phase == Phase.CRYSTALLIZED:
        return bool(row.text and stored.text) and row.fields() != stored.fields()
    is_assembling = row.phase == stored.phase == Phase.ASSEMBLING
    return is_assembling and not row.ids(Role.MEMBER) <= stored.ids(Role.MEMBER)


def ends_earlier(row: Row, other: Row) -> bool:
    return row.valid_to is not None and not is_late(other.valid_to, row.valid_to)


def _stage(candidate: Row) -> tuple[int, bool, bool]:
    """It only rises: a version is stated, may be taken back, and then the next is stated."""
    is_taken_back = candidate.stated and candidate.phase != Phase.CRYSTALLIZED
    return candidate.version, candidate.stated, is_taken_back


def _times(row: Row) -> tuple[int | None, ...]:
    return row.occurred_at, row.ended_at, row.valid_from
