"""The views and inferences that an application should make again, and what to make them from."""

from collections.abc import Iterable

from ...invariants.neighbours import existing, successor
from ...models.records import Outdated
from ...models.rows import CARRIES_TEXT, RecordType, Role, Row, Rows, is_late
from ...models.states import Phase, Use
from ..policy import is_overtaken
from .reader import Reader


def outdated(reader: Reader, start: Iterable[Row]) -> dict[str, Outdated]:
    """The entries of those of these that are outdated and of all they wait for, sources first."""
    ended = {row.id: row for row in start if _has_ended(reader, row)}
    present_sources = {}
    queue = list(ended.values())
    for row in queue:
        present_sources[row.id] = _present_sources(reader.rows, row)
        for source in present_sources[row.id].values():
            if source.id not in ended and _has_ended(reader, source):
                ended[source.id] = source
                queue.append(source)
    due: dict[str, Outdated] = {}
    for id in _sources_first({id: [*found] for id, found in present_sources.items()}):
        row, found = ended[id], present_sources[id]
        sources = [present for present in found.values() if _can_be_source(present, reader.now)]
        waiting = tuple(other for other in found if other in due)
        # What has reached an end of its own is not wanted again, unless its sources have changed.
        has_news = (
            not row.usable
            or is_overtaken(row, reader.now)
            or waiting
            or found.keys() != row.ids(Role.SOURCE)
            or any(is_late(source.valid_to, reader.now) for source in found.values())
        )
        if (sources or waiting) and has_news:
            shown = tuple(map(reader.record, sources))
            due[id] = Outdated(record=reader.record(row), sources=shown, waiting=waiting)
    return due


def _has_ended(reader: Reader, row: Row) -> bool:
    if row.has_successor or not row.linked(Role.SOURCE):
        return False
    if row.forgotten:
        # A view that lost a source can be made from the others, unless it was itself the target.
        lost_source = any(each.forgotten for each in existing(reader.rows, row.ids(*CARRIES_TEXT)))
        return row.type == RecordType.VIEW and lost_source
    return not row.usable or is_late(row.valid_to, reader.now) or is_overtaken(row, reader.now)


def _present_sources(rows: Rows, row: Row) -> dict[str, Row]:
    """What now stands in the place of each of its sources, by id."""
    found = (_last_successor(rows, link.id) for link in row.linked(Role.SOURCE))
    return {each.id: each for each in found if each}


def _last_successor(rows: Rows, id: str) -> Row | None:
    """The record that now stands in this one's place."""
    row, seen = rows.latest(id), {id}
    while row and row.has_successor:
        following = successor(rows, row.id)
        if following is None or following.id in seen:
            break
        row = following
        seen.add(row.id)
    return row


def _can_be_source(row: Row, now: int) -> bool:
    is_stated = row.type != RecordType.CANDIDATE or row.phase == Phase.CRYSTALLIZED
    is_current = row.usable and row.in_window(now) and not is_overtaken(row, now)
    return is_current and is_stated and Use.DERIVE in row.consent


def _sources_first(sources: dict[str, list[str]]) -> list[str]:
    """Depth first. Replacements that were made from each other's predecessors can form a cycle."""
    met: set[str] = set()
    order: list[str] = []
    stack = [(id, False) for id in reversed(sources)]
    while stack:
        id, has_its_sources = stack.pop()
        if has_its_sources:
            order.append(id)
        elif id in sources and id not in met:
            met.add(id)
            stack += [(id, True), *((each, False) for each in reversed(sources[id]))]
    return order
