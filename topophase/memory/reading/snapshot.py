"""Everything that one scope's reads can show."""

from typing import Any

from ...models.instants import moment
from ...models.records import AuditEntry
from ...models.rows import RecordType
from ...models.serialization import to_json
from ...storage.protocol import ScopeTransaction
from .reader import Reader
from .views import built_in_views


def audit(transaction: ScopeTransaction) -> list[AuditEntry]:
    return [AuditEntry(op=op, at=moment(at), ids=ids) for op, at, ids in transaction.audit(0)]


def snapshot(reader: Reader, transaction: ScopeTransaction) -> Any:
    parts: dict[str, list[Any]] = {f"{type}s": [] for type in RecordType}
    built_in = []
    for row in transaction.page("", None):
        if row.type == RecordType.OBSERVATION:
            parts["observations"] += reader.history(row)
            built_in += built_in_views(reader, row)
        else:
            parts[f"{row.type}s"].append(reader.record(row))
    return to_json({**parts, "built_in_views": built_in, "audit": audit(transaction)})
