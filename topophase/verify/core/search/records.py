"""What is checked of each record of a state: its row and links, its reads, and its context."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ....invariants import checking
from ....invariants.checking import Violation
from ....invariants.neighbours import existing
from ....invariants.subjects import Line, Prompt, Read
from ....memory.policy import may_be_hit, version_access
from ....memory.reading.context import Page
from ....memory.reading.entries import Entries
from ....memory.reading.reader import Reader
from ....memory.text.records import MAIN_FIELD
from ....models.rows import RecordType, Row, Rows
from ...findings import Json
from .properties import Place

_ROOM = 10_000
_LABEL = re.compile(r"\[(\w+)\]")


class Examined(NamedTuple):
    violations: list[Violation]
    place: Place | None  # Views and relations have no phase or tier.


def examine(id: str, rows: Rows, now: int) -> Examined:
    """Ask the catalogue about the record as it is stored, and as each version of it is read."""
    (latest,) = existing(rows, [id])
    found = list(checking.of_record(latest, rows))
    if latest.type == RecordType.RELATION:
        return Examined(found, None)
    reader = Reader(rows, now)
    for row in reader.versions(latest):
        record: Any = reader.record(latest, row.version)
        shown = getattr(record, MAIN_FIELD[row.type]) is not None or not record.blocked
        found += _of_read(row, latest, now, shown, version_access(row, latest, now).findable)
    if latest.type == RecordType.VIEW:
        return Examined(found, None)
    return Examined(found, Place(latest.type, record.phase, record.tier))


def of_context(id: str, rows: Rows, now: int) -> list[Violation]:
    """Make a real context, and read its lines back for the catalogue.

    The record is taken as the only match, so that nothing is shown first by luck.
    """
    (row,) = existing(rows, [id])
    reader = Reader(rows, now)
    if not may_be_hit(row, reader.access(row)) or not (entry := Entries(rows, now).of([row])):
        return []
    page = Page(reader, zone=None)
    page.add_match(entry, _ROOM)
    found = checking.violations(Prompt(list(_lines(page.text)), rows, now), id)
    # Whatever stands in a context, if only beside the match, has been both found and shown.
    for each in page.rows:
        found += _of_read(each, each, now, shown=True, found=True)
    return found


def context_step(row: Row) -> Json:
    """The call that asks a real store for a context in which this record is the best match."""
    return {"op": "context", "query": row.fields()[MAIN_FIELD[row.type]]}


def _of_read(row: Row, latest: Row, now: int, shown: bool, found: bool) -> list[Violation]:
    read = Read(
        status=row.status if latest.usable else latest.status,
        tier=latest.tier,
        consent=latest.consent,
        valid_from=row.valid_from,
        valid_to=row.valid_to,
        now=now,
        shown=shown,
        found=found,
    )
    return checking.violations(read, row.id)


def _lines(text: str) -> Iterator[Line]:
    for entry in f"\n{text}".split("\n- ")[1:]:
        own, *against = _LABEL.findall(entry)
        yield Line(own, "since changed" in entry, tuple(against), "not shown" in entry)
