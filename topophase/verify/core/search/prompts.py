"""Makes a real context from each record of a state, and reads its lines back for the catalogue."""

import re
from collections.abc import Iterator

from ....invariants import checking
from ....invariants.subjects import Line, Prompt
from ....memory.policy import may_be_hit
from ....memory.reading.context import Page
from ....memory.reading.entries import Entries
from ....memory.reading.reader import Reader
from .world import World

_ROOM = 10_000
_LABEL = re.compile(r"\[(\w+)\]")


def of_prompts(world: World) -> Iterator[checking.Violation]:
    """Each record is taken as the only match, so that nothing is shown first by luck."""
    reader = Reader(world, world.state.now)
    entries = Entries(world, reader.now)
    for row in world.rows.values():
        if may_be_hit(row, reader.access(row)) and (entry := entries.of([row])):
            page = Page(reader, zone=None)
            page.add_match(entry, _ROOM)
            prompt = Prompt(_lines(page.context().text), world, reader.now)
            yield from checking.violations(prompt, row.id)


def _lines(text: str) -> list[Line]:
    lines = []
    for entry in f"\n{text}".split("\n- ")[1:]:
        own, *against = _LABEL.findall(entry)
        lines.append(Line(own, "since changed" in entry, tuple(against), "not shown" in entry))
    return lines
