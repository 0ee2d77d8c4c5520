"""Everything that one scope's reads can show."""

from typing import Any

import msgspec

from ...models.records import AuditEntry
from ...models.rows import RecordType
from ...storage.protocol import Shelf
from ..instants import moment
from .reader import Reader
from .views import built_in_views

_ENCODER = msgspec.json.Encoder(order="deterministic")


def to_json(result: object) -> Any:
    """Any result of a `Memory` call as plain JSON values, as tapes and `--json` show it."""
    return msgspec.json.decode(_ENCODER.encode(result))


def audit(shelf: Shelf) -> list[AuditEntry]:
    return [AuditEntry(op=op, at=moment(at), ids=ids) for op, at, ids in shelf.audit(0)]


def snapshot(reader: Reader, shelf: Shelf) -> Any:
    parts: dict[str, list[Any]] = {f"{type}s": [] for type in RecordType}
    built_in = []
    for row in shelf.page("", None):
        if row.type == RecordType.OBSERVATION:
            parts["observations"] += reader.history(row)
            built_in += built_in_views(reader, row)
        else:
            parts[f"{row.type}s"].append(reader.record(row))
    return to_json({**parts, "built_in_views": built_in, "audit": audit(shelf)})
