"""Reads the lines of an export back into rows. A file can hold anything, so all is checked."""

from typing import Any

import msgspec

from ..memory.refs import stored_id
from ..models import arguments as check
from ..models.errors import InvalidInput
from ..models.exports import FORMAT_VERSION, HEADER_KEY, ROW_FIELDS, ExportLine
from ..models.instants import instant
from ..models.rows import TIMES, Row, as_text
from .shapes import check_shape, checked_text


def check_header(value: dict[str, Any]) -> None:
    if value[HEADER_KEY] != FORMAT_VERSION:
        raise InvalidInput(
            f"this export has format version {str(value[HEADER_KEY])[:20]}, and this release "
            f"reads version {FORMAT_VERSION}; upgrade topophase"
        )


def read_line(value: object) -> tuple[Row, bool]:
    """The row, and whether it is an earlier version."""
    try:
        line = msgspec.convert(value, ExportLine)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InvalidInput(f"this is not a line of an export: {str(error)[:200]}") from None
    values = {name: getattr(line, name) for name in ROW_FIELDS}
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
