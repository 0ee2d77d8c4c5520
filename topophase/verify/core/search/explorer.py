"""Breadth-first search. It takes the real `decide` from every state with every step."""

from functools import partial
from typing import NoReturn

from attrs import frozen

from ....invariants import checking
from ....invariants.checking import Violation
from ....memory.calls import decide, to_operation
from ....models import operations as ops
from ....models.errors import Refused
from ....models.instants import instant
from ....models.rows import Rows
from ....models.states import Invariant
from ...findings import Finding, FoundError, Json
from ...graph import Graph, Outcome
from ..findings import MemoryFinding
from . import properties
from .meetings import Meetings
from .memo import Answers, Memo
from .properties import Explored, Place
from .records import context_step, examine, of_context
from .steps import START, made_by
from .universe import Universe
from .world import Change, Changes, State, World

# What a write changes, the invariant that refuses it, what it breaks, or `None` if out of bounds.
_Decision = Change | Invariant | list[Violation] | None


@frozen
class Exploration:
    """`met` has the operations that met, each pair in the order taken; see `meetings.py`."""

    universe: Universe
    states: int
    transitions: int
    pairs: frozenset[Place]
    commuting: int
    failure: Finding | None
    met: frozenset[tuple[str, str]] = frozenset()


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
        met=search.meetings.pairs(),
    )


class _Search:
    def __init__(self, universe: Universe) -> None:
        self._universe = universe
        # Only a quote of a named version asks whether a candidate has ever been dispersed.
        quoted = (ref for step in universe.steps for ref in step.get("quotes", ()))
        self._changes = Changes(notes_dispersal=any(isinstance(ref, list) for ref in quoted))
        self._graph: Graph[State] = Graph()
        self.explored = Explored(self._graph, [_operation(step) for step in universe.steps])
        ids = made_by(universe.steps)
        self.meetings = Meetings((step["op"] for step in universe.steps), ids)
        self._deciders = [
            operation if isinstance(operation, int) else Memo(partial(self._decide, operation))
            for operation in self.explored.operations
        ]
        self._examiners = {id: Memo(partial(examine, id)) for id in ids}
        self._contexts = {id: Memo(partial(of_context, id)) for id in ids}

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
        answers = Answers(World(self._graph.states[number]))
        return [self._take(answers, number, step) for step in range(len(self._deciders))]

    def _take(self, answers: Answers, number: int, step: int) -> Outcome:
        world, decider = answers.world, self._deciders[step]
        if isinstance(decider, int):
            now = max(decider, world.state.now)  # A scope's time does not go back.
            state, records = world.state._replace(now=now), world.crossing(now)
        else:
            decision = decider(answers)
            if isinstance(decision, list):
                self._fail_on(decision, number, step)
            if not isinstance(decision, Change):
                return decision
            if not decision.records:
                return number
            state, records = decision.applied_to(world.state), decision.records
        target, is_new = self._graph.reach(state, (number, step))
        if is_new:
            self._check(state, number, step)
        if target != number:
            self.meetings.note(number, target, self._universe.steps[step]["op"], records, world)
        return target

    def _decide(self, operation: ops.Operation, rows: Rows, now: int) -> _Decision:
        try:
            draft = decide(operation, rows, now)
        except Refused as refusal:
            return refusal.invariant
        if any(row.version > self._universe.versions for row in draft.written.values()):
            return None
        return list(checking.of_write(draft.steps(), draft)) or self._changes.of(draft)

    def _check(self, state: State, number: int, step: int) -> None:
        """Check a new state, which came of taking this step from the one with this number."""
        world = World(state)
        answers = Answers(world)
        examined = {id: self._examiners[id](answers) for id in world.rows}
        if found := [violation for each in examined.values() for violation in each.violations]:
            self._fail_on(found, number, step)
        if self._universe.has_prompts:
            for id, row in world.rows.items():
                if found := self._contexts[id](answers):
                    self._fail_on(found, number, step, probe=context_step(row))
        self.explored.places.append({id: each.place for id, each in examined.items() if each.place})
        self.explored.remembered.append({id for id, row in world.rows.items() if not row.forgotten})

    def _fail_on(
        self, violations: list[Violation], number: int, step: int, probe: Json | None = None
    ) -> NoReturn:
        """Fail on these, which came of this step from this state. `probe` is a read after it."""
        found = checking.first(violations)
        assert found is not None
        also = tuple(sorted({each.invariant for each in violations} - {found.invariant}))
        got = f"{found.id!r} breaks {found.predicate.__name__}"
        steps = self._steps(number, [step])
        raise FoundError(MemoryFinding(found.invariant, found.words, got, steps, probe, also=also))


def _operation(step: Json) -> ops.Operation | int:
    """A step of the clock is the instant that it goes to."""
    arguments = {key: value for key, value in step.items() if key != "op"}
    if step["op"] == "clock":
        return instant("at", arguments["at"])
    return to_operation(step["op"], arguments)
