"""Breadth-first search. It takes the real `decide` from every state with every step."""

import time
from collections.abc import Iterator
from typing import Any, NoReturn

from attrs import frozen

from ...engine.decide import decide
from ...engine.instants import instant
from ...engine.memory import Memory
from ...engine.reading.reader import Reader
from ...engine.words import MAIN_FIELD
from ...invariants import checking
from ...invariants.subjects import Read
from ...models import operations as ops
from ...models.errors import Refused
from ...models.rows import RecordType
from ...models.states import Invariant
from ..findings import Finding, FoundError, Json
from . import properties
from .properties import Graph, Outcome, Places
from .universes import START, Universe
from .world import State, World


@frozen
class Exploration:
    universe: Universe
    states: int
    transitions: int
    seconds: float
    pairs: frozenset[tuple[str, str, str]]  # Record type, phase and tier.
    commuting: int
    failure: Finding | None


def explore(universe: Universe, depth: int | None = None) -> Exploration:
    """With a `depth`, only sequences up to that length are tried."""
    started, search = time.perf_counter(), _Search(universe)
    graph, failure, commuting = search.graph, None, 0
    try:
        if search.run(depth):
            commuting = properties.check(graph, search.fail)
    except FoundError as found:
        failure = found.finding
    return Exploration(
        universe,
        states=len(search.states),
        transitions=sum(map(len, graph.outcomes)),
        seconds=time.perf_counter() - started,
        pairs=frozenset(place for places in graph.places for place in places.values()),
        commuting=commuting,
        failure=failure,
    )


class _Search:
    def __init__(self, universe: Universe) -> None:
        self._universe = universe
        self.graph = Graph([_operation(step) for step in universe.steps])
        self.states: list[State] = []
        self._numbers: dict[State, int] = {}
        self._came_by: list[tuple[int, int]] = []

    def run(self, depth: int | None) -> bool:
        """Whether it went on until no new state appeared."""
        self._reach(State(instant("start", START)), (-1, -1))
        for number, state in enumerate(self.states):  # The list grows as it is walked.
            if depth is not None and len(self._path(number)) >= depth:
                return False
            world = World(state)
            steps = range(len(self.graph.operations))
            self.graph.outcomes.append([self._take(world, number, step) for step in steps])
        return True

    def fail(self, invariant: Invariant, state: int, last: list[int], *said: str) -> NoReturn:
        raise FoundError(Finding(invariant, said[0], said[1], self._steps(state, last)))

    def _steps(self, state: int, last: list[int]) -> tuple[Json, ...]:
        return tuple(self._universe.steps[step] for step in self._path(state) + last)

    def _path(self, state: int) -> list[int]:
        path: list[int] = []
        while state > 0:
            state, step = self._came_by[state]
            path.insert(0, step)
        return path

    def _take(self, world: World, number: int, step: int) -> Outcome:
        operation = self.graph.operations[step]
        if isinstance(operation, int):
            return self._reach(world.state._replace(now=operation), (number, step))
        try:
            draft = decide(operation, world, world.state.now)
        except Refused as refusal:
            return refusal.invariant
        if not draft.written:
            return number
        if any(row.version > self._universe.versions for row in draft.written.values()):
            return None
        self._hold(checking.of_write(draft.steps(), draft), number, step)
        return self._reach(world.after(draft), (number, step))

    def _reach(self, state: State, came_by: tuple[int, int]) -> int:
        number = self._numbers.setdefault(state, len(self.states))
        if number == len(self.states):
            self.states.append(state)
            self._came_by.append(came_by)
            world = World(state)
            places: Places = {}
            self._hold(checking.of_scope(world), *came_by)
            self._hold(_of_reads(world, places), *came_by)
            self.graph.places.append(places)
            self.graph.remembered.append(
                {id for id, row in world.rows.items() if not row.forgotten}
            )
        return number

    def _hold(self, violations: Iterator[checking.Violation], number: int, step: int) -> None:
        every = list(violations)
        if found := checking.first(every):
            also = tuple(sorted({each.invariant for each in every} - {found.invariant}))
            got = f"{found.id!r} breaks {found.predicate.__name__}"
            steps = self._steps(number, [step])
            raise FoundError(Finding(found.invariant, found.words, got, steps, also=also))


def _of_reads(world: World, places: Places) -> Iterator[checking.Violation]:
    """Read every version of every record, noting in `places` each one's phase and tier."""
    reader = Reader(world, world.state.now)
    for latest in world.rows.values():
        if latest.type == RecordType.RELATION:
            continue
        for row in reader.versions(latest):
            record: Any = reader.record(latest, row.version)
            has_text = getattr(record, MAIN_FIELD[row.type]) is not None
            read = Read(
                row.status if latest.usable else latest.status,
                *(latest.tier, latest.consent, row.valid_from, row.valid_to, reader.now),
                shown=has_text or not record.blocked,
                found=reader.access(row, latest).findable,
            )
            yield from checking.violations(read, row.id)
        if latest.type != RecordType.VIEW:
            places[latest.id] = (latest.type, record.phase, record.tier)


class _ParsedError(Exception):
    pass


class _Parser(Memory):
    """Stops a call as soon as its arguments have become an operation."""

    def _decide(self, operation: ops.Operation, rows: object) -> NoReturn:
        raise _ParsedError(operation)


def _operation(step: Json) -> ops.Operation | int:
    """A step of the clock is the instant that it goes to."""
    if step["op"] == "clock":
        return instant("at", step["at"])
    with _Parser() as parser:
        try:
            getattr(parser, step["op"])(**{k: v for k, v in step.items() if k != "op"})
        except _ParsedError as parsed:
            operation: ops.Operation = parsed.args[0]
    return operation
