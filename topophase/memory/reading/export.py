"""The lines of an export: the text that may be shared, and the structure of the rest."""

from collections.abc import Iterator
from typing import Any

import msgspec

from ...models.exports import FORMAT_VERSION, HEADER_KEY, ROW_FIELDS, ExportLine
from ...models.instants import moment
from ...models.rows import TIMES, RecordType, Row
from ...storage.protocol import ScopeTransaction
from ..policy import may_export
from .reader import Reader


def export_lines(reader: Reader, transaction: ScopeTransaction) -> Iterator[dict[str, Any]]:
    yield {HEADER_KEY: FORMAT_VERSION}
    count = 0
    for latest in (row for rows in transaction.walk() for row in rows):
        yield _line(reader, latest, latest)
        count += 1
        for version in range(1, latest.version):
            if earlier := transaction.earlier(latest.id, version):
                yield _line(reader, earlier, latest)
    yield {"records": count}


def _line(reader: Reader, row: Row, latest: Row) -> dict[str, Any]:
    values = {name: getattr(row, name) for name in ROW_FIELDS}
    for name in TIMES:
        if values[name] is not None:
            values[name] = moment(values[name]).isoformat().replace("+00:00", "Z")
    values["consent"] = sorted(row.consent)
    values["label"] = row.labels() or None
    if may_export(row, latest, reader.rows, reader.now):
        values["text"] = row.fields() or None
    else:
        values["text"] = None
        # A relation is whole without its note, so it is not marked.
        values["withheld"] |= row.text is not None and row.type != RecordType.RELATION
    encoded = msgspec.json.encode(ExportLine(**values, earlier=row is not latest))
    line: dict[str, Any] = msgspec.json.decode(encoded)
    return line
