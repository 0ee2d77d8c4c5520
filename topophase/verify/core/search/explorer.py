"""Breadth-first search. It takes the real `decide` from every state with every step."""

from collections.abc import Iterator
from typing import Any, NoReturn

from attrs import frozen

from ....invariants import checking
from ....invariants.subjects import Read
from ....memory.calls import decide, to_operation
from ....memory.policy import version_access
from ....memory.reading.reader import Reader
from ....memory.words import MAIN_FIELD
from ....models import operations as ops
from ....models.errors import Refused
from ....models.instants import instant
from ....models.rows import RecordType
from ....models.states import Invariant
from ...findings import Finding, FoundError, Json
from ...graph import Graph, Outcome
from ..findings import MemoryFinding
from . import properties
from .prompts import of_prompts
from .properties import Explored, Place, Places
from .universes import START, Universe
from .world import State, World


@frozen
class Exploration:
    universe: Universe
    states: int
    transitions: int
    pairs: frozenset[Place]
    commuting: int
    failure: Finding | None


def explore(universe: Universe, depth: int | None = None) -> Exploration:
    """With a `depth`, only sequences up to that length are tried."""
    search = _Search(universe)
    explored, failure, commuting = search.explored, None, 0
    try:
        if search.run(depth):
            commuting = properties.check(explored, search.fail)
    except FoundError as found:
        failure = found.finding
    return Exploration(
        universe,
        states=len(explored.graph.states),
        transitions=sum(map(len, explored.graph.outcomes)),
        pairs=frozenset(place for places in explored.places for place in places.values()),
        commuting=commuting,
        failure=failure,
    )


class _Search:
    def __init__(self, universe: Universe) -> None:
        self._universe = universe
        # Only a quote of a named version asks whether a candidate has ever been dispersed.
        quoted = (ref for step in universe.steps for ref in step.get("quotes", ()))
        self._quotes_versions = any(isinstance(ref, list) for ref in quoted)
        self._graph: Graph[State] = Graph()
        self.explored = Explored(self._graph, [_operation(step) for step in universe.steps])

    def run(self, depth: int | None) -> bool:
        """Returns whether it went on until no new state appeared."""
        self._graph.reach(State(instant("start", START)))
        self.explored.places.append({})
        self.explored.remembered.append(set())
        return self._graph.grow(
            self._expand, lambda n: depth is not None and len(self._graph.path(n)[1]) >= depth
        )

    def fail(
        self, invariant: Invariant, state: int, last: list[int], expected: str, got: str
    ) -> NoReturn:
        raise FoundError(MemoryFinding(invariant, expected, got, self._steps(state, last)))

    def _steps(self, state: int, last: list[int]) -> tuple[Json, ...]:
        return tuple(self._universe.steps[step] for step in self._graph.path(state)[1] + last)

    def _expand(self, number: int) -> list[Outcome]:
        world = World(self._graph.states[number])
        return [self._take(world, number, step) for step in range(len(self._universe.steps))]

    def _take(self, world: World, number: int, step: int) -> Outcome:
        operation = self.explored.operations[step]
        if isinstance(operation, int):
            return self._reach(world.state._replace(now=operation), (number, step))
        try:
            draft = decide(operation, world, world.state.now)
        except Refused as refusal:
            return refusal.invariant
        if not draft.written:
            return number
        if any(row.version > self._universe.versions for row in draft.written.values()):
            return None  # Beyond the universe's bounds.
        self._fail_on(checking.of_write(draft.steps(), draft), number, step)
        return self._reach(world.after(draft, self._quotes_versions), (number, step))

    def _reach(self, state: State, came_by: tuple[int, int]) -> int:
        number, is_new = self._graph.reach(state, came_by)
        if is_new:
            world = World(state)
            places: Places = {}
            self._fail_on(checking.of_scope(world), *came_by)
            self._fail_on(_of_reads(world, places), *came_by)
            if self._universe.has_prompts:
                self._fail_on(of_prompts(world), *came_by)
            self.explored.places.append(places)
            self.explored.remembered.append(
                {id for id, row in world.rows.items() if not row.forgotten}
            )
        return number

    def _fail_on(self, violations: Iterator[checking.Violation], number: int, step: int) -> None:
        """Fail on any of these, which came of taking this step from this state."""
        every = list(violations)
        if found := checking.first(every):
            also = tuple(sorted({each.invariant for each in every} - {found.invariant}))
            got = f"{found.id!r} breaks {found.predicate.__name__}"
            steps = self._steps(number, [step])
            raise FoundError(MemoryFinding(found.invariant, found.words, got, steps, also=also))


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
                status=row.status if latest.usable else latest.status,
                tier=latest.tier,
                consent=latest.consent,
                valid_from=row.valid_from,
                valid_to=row.valid_to,
                now=reader.now,
                shown=has_text or not record.blocked,
                found=version_access(row, latest, reader.now).findable,
            )
            yield from checking.violations(read, row.id)
        if latest.type != RecordType.VIEW:
            places[latest.id] = Place(latest.type, record.phase, record.tier)


def _operation(step: Json) -> ops.Operation | int:
    """A step of the clock is the instant that it goes to."""
    arguments = {key: value for key, value in step.items() if key != "op"}
    if step["op"] == "clock":
        return instant("at", arguments["at"])
    return to_operation(step["op"], arguments)
