"""Breadth-first search. It takes the real `decide` from every state with every step."""

from collections.abc import Iterator
from typing import Any, NoReturn

from attrs import evolve, frozen

from ....invariants import checking
from ....invariants.subjects import Read
from ....memory.decide import decide
from ....memory.memory import Memory
from ....memory.reading.reader import Reader
from ....memory.words import MAIN_FIELD
from ....models import operations as ops
from ....models.errors import Refused
from ....models.instants import instant
from ....models.rows import RecordType, Row
from ....models.states import Invariant, Status
from ...findings import Finding, FoundError, Json
from ...graph import Graph, Outcome
from . import properties
from .properties import Places, Survey
from .universes import START, Universe
from .world import State, World


@frozen
class Exploration:
    universe: Universe
    states: int
    transitions: int
    pairs: frozenset[tuple[str, str, str]]  # Record type, phase and tier.
    commuting: int
    failure: Finding | None


def explore(universe: Universe, depth: int | None = None) -> Exploration:
    """With a `depth`, only sequences up to that length are tried."""
    search = _Search(universe)
    survey, failure, commuting = search.survey, None, 0
    try:
        if search.run(depth):
            commuting = properties.check(survey, search.fail)
    except FoundError as found:
        failure = found.finding
    return Exploration(
        universe,
        states=len(survey.graph.states),
        transitions=sum(map(len, survey.graph.outcomes)),
        pairs=frozenset(place for places in survey.places for place in places.values()),
        commuting=commuting,
        failure=failure,
    )


class _Search:
    def __init__(self, universe: Universe) -> None:
        self._universe = universe
        self._graph: Graph[State] = Graph()
        self.survey = Survey(self._graph, [_operation(step) for step in universe.steps])

    def run(self, depth: int | None) -> bool:
        self._graph.reach(State(instant("start", START)))
        self.survey.places.append({})
        self.survey.remembered.append(set())
        return self._graph.grow(
            self._expand, lambda n: depth is not None and len(self._graph.path(n)[1]) >= depth
        )

    def fail(self, invariant: Invariant, state: int, last: list[int], *said: str) -> NoReturn:
        raise FoundError(Finding(invariant, said[0], said[1], self._steps(state, last)))

    def _steps(self, state: int, last: list[int]) -> tuple[Json, ...]:
        return tuple(self._universe.steps[step] for step in self._graph.path(state)[1] + last)

    def _expand(self, number: int) -> list[Outcome]:
        world = World(self._graph.states[number])
        return [self._take(world, number, step) for step in range(len(self._universe.steps))]

    def _take(self, world: World, number: int, step: int) -> Outcome:
        operation = self.survey.operations[step]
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
        number, is_new = self._graph.reach(state, came_by)
        if is_new:
            world = World(state)
            places: Places = {}
            self._hold(checking.of_scope(world), *came_by)
            self._hold(_of_reads(world, places), *came_by)
            self.survey.places.append(places)
            self.survey.remembered.append(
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
        with parser._store.writing(
            parser._scope
        ) as transaction:  # An empty scope is never rebalanced.
            transaction.put(Row("?", RecordType.CANDIDATE, Status.LIVE, 0, 0, None))
        try:
            getattr(parser, step["op"])(**{k: v for k, v in step.items() if k != "op"})
        except _ParsedError as parsed:
            operation: ops.Operation = parsed.args[0]
    return evolve(operation, among=None) if isinstance(operation, ops.Rebalance) else operation
