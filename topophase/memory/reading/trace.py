"""From a record down to the observations under it, and up to what is made from it."""

from collections.abc import Callable, Iterable

from ...invariants.neighbours import existing, opponents
from ...models.records import Connections, Record, Trace
from ...models.rows import CARRIES_TEXT, RecordType, Role, Row
from ...models.states import Blocked, Phase
from .reader import Reader


def trace(reader: Reader, start: Row) -> Trace:
    met, seen = [start], {start.id}
    for row in met:
        held = Role.EVIDENCE if row.phase == Phase.CRYSTALLIZED else Role.MEMBER
        beneath = row.ids(Role.SOURCE, held) - seen
        seen |= beneath
        met += existing(reader.rows, beneath)
    met.sort(key=lambda row: row.id)
    evidence = [row for row in met if row.type == RecordType.OBSERVATION]
    needed = [row for row in met if row.type == RecordType.OBSERVATION or row is start]
    obstacles = {row.id: reader.access(row).blocked for row in needed}
    if any(obstacles.values()):
        return unusable(obstacles.items())
    tied = existing(reader.rows, {id for row in evidence for id in opponents(reader.rows, row.id)})
    against = {row.id for row in tied if not row.forgotten}
    against.update(id for row in met for id in row.ids(Role.COUNTEREVIDENCE))
    return Trace(
        usable=True,
        evidence=tuple(map(reader.observation, evidence)),
        counterevidence=tuple(map(reader.observation, existing(reader.rows, sorted(against)))),
    )


def connections(reader: Reader, start: Row) -> Connections:
    def around(step: Callable[[Row], Iterable[str]]) -> tuple[Record, ...]:
        met, seen = [start], {start.id}
        for row in met:
            unseen = set(step(row)) - seen
            seen |= unseen
            met += existing(reader.rows, unseen)
        return tuple(map(reader.record, sorted(met[1:], key=lambda row: row.id)))

    return Connections(
        drawn_from=around(lambda row: row.ids(*CARRIES_TEXT)),
        dependents=around(lambda row: reader.rows.referrers(row.id, CARRIES_TEXT)),
    )


def unusable(obstacles: Iterable[tuple[str, tuple[Blocked, ...]]]) -> Trace:
    reasons = tuple(f"{id}: {', '.join(blocked)}" for id, blocked in obstacles if blocked)
    return Trace(usable=False, reasons=reasons)
