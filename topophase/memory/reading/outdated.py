"""The views and inferences that an application should make again, and what to make them from."""

from graphlib import CycleError, TopologicalSorter

from ...invariants.neighbours import existing, successor
from ...models.records import Outdated
from ...models.rows import CARRIES_TEXT, RecordType, Role, Row, Rows, is_late
from ...models.states import Phase, Use
from ...storage.protocol import ScopeTransaction
from .reader import Reader


def outdated(reader: Reader, transaction: ScopeTransaction) -> list[Outdated]:
    ended = {row.id: row for rows in transaction.walk() for row in rows if _has_ended(reader, row)}
    present_sources = {id: _present_sources(transaction, row) for id, row in ended.items()}
    due: dict[str, Outdated] = {}
    for id in _sources_first({id: [*found] for id, found in present_sources.items()}):
        row, found = ended[id], present_sources[id]
        sources = [present for present in found.values() if _can_be_source(present, reader.now)]
        waiting = tuple(other for other in found if other in due)
        # What has simply expired is not wanted again; what an update ended is.
        has_news = not row.usable or waiting or found.keys() != row.ids(Role.SOURCE)
        if (sources or waiting) and has_news:
            shown = tuple(map(reader.record, sources))
            due[id] = Outdated(record=reader.record(row), sources=shown, waiting=waiting)
    return list(due.values())


def _has_ended(reader: Reader, row: Row) -> bool:
    if not row.linked(Role.SOURCE) or (row.usable and not is_late(row.valid_to, reader.now)):
        return False
    if row.forgotten:
        # A view that lost a source can be made from the others, unless it was itself the target.
        lost_source = any(each.forgotten for each in existing(reader.rows, row.ids(*CARRIES_TEXT)))
        if not (row.type == RecordType.VIEW and lost_source):
            return False
    return successor(reader.rows, row.id) is None


def _present_sources(rows: Rows, row: Row) -> dict[str, Row]:
    """What now stands in the place of each of its sources, by id."""
    found = (_last_successor(rows, link.id) for link in row.linked(Role.SOURCE))
    return {each.id: each for each in found if each}


def _last_successor(rows: Rows, id: str) -> Row | None:
    """The record that now stands in this one's place."""
    row, seen = rows.latest(id), {id}
    while row and (following := successor(rows, row.id)) and following.id not in seen:
        row = following
        seen.add(row.id)
    return row


def _can_be_source(row: Row, now: int) -> bool:
    is_stated = row.type != RecordType.CANDIDATE or row.phase == Phase.CRYSTALLIZED
    return row.usable and is_stated and row.in_window(now) and Use.DERIVE in row.consent


def _sources_first(sources: dict[str, list[str]]) -> list[str]:
    graph = {
        id: [each for each in found if each in sources and each != id]
        for id, found in sources.items()
    }
    try:
        return list(TopologicalSorter(graph).static_order())
    except CycleError:  # Replacements that were made from each other's predecessors.
        return list(sources)
