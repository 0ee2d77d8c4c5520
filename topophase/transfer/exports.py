"""The export format: a header, a line for each version of each record, and a count.

A record's latest version comes first, and its earlier ones follow.
"""

from collections.abc import Iterator
from typing import Annotated, Any

import msgspec

from ..invariants.neighbours import existing
from ..memory.policy import is_shareable
from ..memory.reading.reader import Reader
from ..memory.refs import stored_id
from ..models import arguments as check
from ..models.errors import InvalidInput
from ..models.instants import instant, moment
from ..models.rows import TIMES, Link, RecordType, Role, Row, as_text
from ..models.states import Form, Phase, Status, Tier, Use
from ..storage.protocol import ScopeTransaction
from .shapes import check_shape, checked_text

HEADER_KEY = "topophase_export"
FORMAT_VERSION = 1


class _Line(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    """The fields of `Row`, with times as text."""

    id: str
    version: Annotated[int, msgspec.Meta(ge=1, le=2**62)]
    earlier: bool = False
    type: RecordType
    kind: str = ""
    form: Form | None = None
    text: dict[str, Any] | None
    withheld: bool = False
    status: Status
    phase: Phase = Phase.DISPERSED
    tier: Tier
    consent: list[Use]
    links: tuple[Link, ...] = ()
    recorded_at: str
    touched_at: str
    occurred_at: str | None = None
    ended_at: str | None = None
    valid_from: str | None = None
    valid_to: str | None = None
    has_views: bool = False
    stated: bool = False
    erased: bool = False
    label: dict[str, Any] | None = None


_SHARED = [name for name in _Line.__struct_fields__ if name != "earlier"]


def export(reader: Reader, transaction: ScopeTransaction) -> Iterator[dict[str, Any]]:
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
    is_relation = row.type == RecordType.RELATION
    deciding = [(end, end) for end in existing(reader.rows, row.ids(Role.END))] or [(row, latest)]
    shared = all(is_shareable(reader.access(one, last), last.consent) for one, last in deciding)
    values = {name: getattr(row, name) for name in _SHARED}
    for name in TIMES:
        if values[name] is not None:
            values[name] = moment(values[name]).isoformat().replace("+00:00", "Z")
    values["consent"] = sorted(row.consent)
    values["text"] = (row.fields() or None) if shared else None
    values["label"] = row.labels() or None
    values["withheld"] |= row.text is not None and not shared and not is_relation
    encoded = msgspec.json.encode(_Line(**values, earlier=row is not latest))
    line: dict[str, Any] = msgspec.json.decode(encoded)
    return line


def check_header(value: dict[str, Any]) -> None:
    if value[HEADER_KEY] != FORMAT_VERSION:
        raise InvalidInput(
            f"this export has format version {str(value[HEADER_KEY])[:20]}, and this release "
            f"reads version {FORMAT_VERSION}; upgrade topophase"
        )


def read_line(value: object) -> tuple[Row, bool]:
    """The row, and whether it is an earlier version."""
    try:
        line = msgspec.convert(value, _Line)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InvalidInput(f"this is not a line of an export: {str(error)[:200]}") from None
    values = {name: getattr(line, name) for name in _SHARED}
    for name in TIMES:
        values[name] = None if values[name] is None else instant(name, values[name])
    for link in line.links:
        stored_id(link.id, "a link's id")
        check.count("a link's version", link.version)
    values["consent"] = frozenset(line.consent)
    values["text"] = as_text(checked_text(line.type, line.text or {}))
    values["label"] = as_text(check.json_object("label", line.label or {}))
    row = Row(**values)
    check_shape(row)
    return row, line.earlier
