"""From an id to its row, or to a refusal under `identity`."""

from ..models.errors import NotFound, Refused
from ..models.rows import RecordType, Row, Rows
from ..models.states import Invariant


def find(
    rows: Rows, operation: str, id: str, *types: RecordType, version: int | None = None
) -> Row:
    """The latest row of a record that is of one of these types and has this version."""
    row = rows.latest(id)
    if row is None:
        raise NotFound(operation, Invariant.IDENTITY, f"this scope has no record {id!r}")
    if types and row.type not in types:
        reason = f"{id!r} is of type {row.type}; expected {' or '.join(types)}"
        raise Refused(operation, Invariant.IDENTITY, reason)
    if version is not None and not 1 <= version <= row.version:
        reason = f"{id!r} has no version {version}; its latest is {row.version}"
        raise NotFound(operation, Invariant.IDENTITY, reason)
    return row
