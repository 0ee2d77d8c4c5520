"""Everything that one scope's reads can show."""

from collections import defaultdict
from typing import Any

from ...models.instants import moment
from ...models.records import AuditEntry
from ...models.rows import RecordType
from ...models.serialization import to_json
from ...storage.protocol import ScopeTransaction
from . import listing
from .reader import Reader
from .views import built_in_views


def audit(transaction: ScopeTransaction) -> list[AuditEntry]:
    return [AuditEntry(op=op, at=moment(at), ids=ids) for op, at, ids in transaction.audit(0)]


def snapshot(reader: Reader, transaction: ScopeTransaction) -> dict[str, list[dict[str, Any]]]:
    """A page at a time, so that only the result takes memory."""
    names = ["audit", "built_in_views", *(f"{type}s" for type in RecordType)]
    parts: dict[str, list[dict[str, Any]]] = {name: [] for name in sorted(names)}
    after = ""
    while rows := transaction.page(after, listing.PAGE):
        page: dict[str, list[Any]] = defaultdict(list)
        for row in rows:
            if row.type == RecordType.OBSERVATION:
                page["observations"] += reader.history(row)
                page["built_in_views"] += built_in_views(reader, row)
            else:
                page[f"{row.type}s"].append(reader.record(row))
        for name, records in _compact(to_json(page), {}).items():
            parts[name] += records
        after = rows[-1].id
        transaction.release()
    parts["audit"] = to_json(audit(transaction))
    return parts


def _compact(value: Any, seen: dict[str, str]) -> Any:
    """The same JSON, with one copy of each string, since a record's views repeat most of theirs."""
    if isinstance(value, str):
        return seen.setdefault(value, value)
    if isinstance(value, dict):
        return {seen.setdefault(key, key): _compact(each, seen) for key, each in value.items()}
    return [_compact(each, seen) for each in value] if isinstance(value, list) else value
