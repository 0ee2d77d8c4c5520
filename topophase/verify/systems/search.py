"""Every state that a system can reach, and what is true of them."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

from ...fsm import DeclarationError, Refusal
from ...fsm.declared import Declared
from ...fsm.inputs import FactWatch
from ...fsm.parts import Rule
from ..findings import Finding, FoundError
from ..graph import Graph, Outcome
from ..tally import transition_name
from .loading import explained
from .walk import CRASH, Walk, side, watched_moves

MAX_STATES = 200_000
DEEP_STATES = 3_000_000


class Search:
    """A step is not followed if it breaks an invariant, or takes a field out of its `values`."""

    def __init__(self, declared: Declared, limit: int = MAX_STATES, start: Any = None) -> None:
        self.declared = declared
        # Why a step may have other results than the one that was seen. `chance.py` finds that.
        self.unrepeatable: list[str] = []
        self._bounds = {name: frozenset(values) for name, values in declared.values.items()}
        self._starts = declared.starts if start is None else [start]
        self._watch = FactWatch(declared.inputs, declared.facts)
        self._explore(limit)
        while self._watch.learn():
            self._explore(limit)

    def _explore(self, limit: int) -> None:
        """Search from the start, until a step reads a fact that is not being tried for it."""
        self.moves = watched_moves(self._watch)
        self.graph: Graph[Any] = Graph(self.declared.key)
        self.taken: set[int] = set()  # The edges, by identity.
        self.failures: dict[str, Finding] = {}
        self.out_of_bounds: set[str] = set()
        self._dropped: set[int] = set()  # The edges of steps that left the listed values.
        self._followed: set[int] = set()  # The edges of steps that led to another state.
        for number, record in enumerate(self._starts):
            self.graph.reach(record)
            self._record_failure(number, [])
        # From a start that is already wrong, every later failure would be the same one again.
        self.is_complete = not self.failures and self.graph.grow(
            self._expand, lambda _: len(self.graph.states) > limit or bool(self._watch.missed)
        )

    @property
    def never_followed(self) -> list[str]:
        """The transitions that left the listed values whenever they changed anything."""
        never = self._dropped - self._followed
        return [
            transition_name(table.name, edge.source, edge.event, edge.target)
            for table in self.declared.tables
            for edge in table.edges
            if id(edge) in never
        ]

    @property
    def is_exhaustive(self) -> bool:
        """Whether it came to an end, and also has a right to speak of every transition."""
        return self.is_complete and not self.never_followed and not self.unrepeatable

    def judge(self, rule: Rule) -> bool | None:
        """Whether it holds of the states found. `None` if steps not followed could change that."""
        try:
            if rule.kind == "independent":
                self._independent(rule)
            elif rule.kind in ("reachable", "stays_reachable"):
                return self._reachable(rule)
        except FoundError as found:
            self.failures.setdefault(found.finding.invariant, found.finding)
        except Exception as error:
            self.failures.setdefault(CRASH, Finding(CRASH, CRASH, explained(error), ()))
            return None
        if rule.name in self.failures:
            return False
        return True if self.is_exhaustive and CRASH not in self.failures else None

    def walk_to(self, state: int, last: list[int], independent: Sequence[Rule] = ()) -> Walk:
        """Walk there again, to have the story of whatever fails."""
        first, steps = self.graph.path(state)
        walk = Walk(self.declared, self._starts[first], independent=independent)
        walk.begin()
        for step in steps + last:
            walk.take(self.moves[step])
        return walk

    def _expand(self, number: int) -> list[Outcome]:
        before, declared, reach = self.graph.states[number], self.declared, self.graph.reach
        outcomes: list[Outcome] = []
        for step, (event, inputs) in enumerate(self.moves):
            try:
                moved = declared.move(before, event, inputs)
                if isinstance(moved, Refusal):
                    outcomes.append(moved.guard or event)
                    continue
                after, edges = moved
                broken = declared.broken(before, event, inputs, after)
                beyond = self._beyond(after) if self._bounds else None
                outcome = None if broken or beyond else reach(after, (number, step))[0]
            except DeclarationError:
                raise
            except Exception as error:
                outcome = None
                # Some faults only a search meets, such as a field that cannot be hashed.
                self._record_failure(number, [step], fallback=explained(error))
            else:
                for _, edge in edges:
                    self.taken.add(id(edge))
                    if outcome is not None and outcome != number:
                        self._followed.add(id(edge))
                if beyond:
                    self.out_of_bounds.update(beyond)
                    self._dropped.update(id(edge) for _, edge in edges)
                if broken and any(rule.name not in self.failures for rule in broken):
                    self._record_failure(number, [step])
                    self._record_unrepeated(number, step, broken)
            outcomes.append(outcome)
        return outcomes

    def _beyond(self, record: Any) -> list[str]:
        return [
            name for name, values in self._bounds.items() if getattr(record, name) not in values
        ]

    def _record_failure(self, state: int, last: list[int], fallback: str | None = None) -> None:
        """Keep the story of what fails here. `fallback` is a crash that a walk may not meet."""
        if fallback and CRASH in self.failures:
            return
        try:
            self.walk_to(state, last)
        except FoundError as found:
            for name in found.finding.invariants:
                self.failures.setdefault(name, found.finding)
        if fallback:
            self.failures.setdefault(CRASH, Finding(CRASH, CRASH, fallback, ()))

    def _record_unrepeated(self, state: int, step: int, broken: list[Rule]) -> None:
        """An invariant that broke is violated, also if it held on the walk to have its story."""
        for rule in broken:
            if rule.name not in self.failures:
                way = ", ".join(
                    str(self.moves[each]) for each in [*self.graph.path(state)[1], step]
                )
                got = f"it was false after {way}, but not when the same steps were taken again"
                self.failures[rule.name] = Finding(rule.name, rule.words or rule.name, got, ())

    def _independent(self, rule: Rule) -> None:
        sides = [side(self.declared, rule, move.event) for move in self.moves]
        first, second = rule.machines
        one = [number for number, each in enumerate(sides) if each == [first]]
        other = [number for number, each in enumerate(sides) if each == [second]]
        shared = [number for number, each in enumerate(sides) if len(each) == 2]
        for state, outcomes in enumerate(self.graph.outcomes):
            for last in self._order_matters(state, outcomes, shared, one, other):
                self.walk_to(state, last, [rule])

    def _order_matters(
        self,
        state: int,
        outcomes: list[Outcome],
        shared: list[int],
        one: list[int],
        other: list[int],
    ) -> Iterator[list[int]]:
        """The steps from this state that show the two machines to depend on each other."""
        yield from ([step] for step in shared if not isinstance(outcomes[step], str))
        for pair in product(one, other):
            if self.graph.commutes(state, *pair) is False:
                # The step that is accepted comes first, which makes the plainer story.
                yield sorted(pair, key=lambda step: not isinstance(outcomes[step], int))

    def _reachable(self, rule: Rule) -> bool | None:
        graph = self.graph
        goals = {number for number, record in enumerate(graph.states) if rule.holds(record)}
        unexplored = set(range(len(graph.outcomes), len(graph.states)))
        unexplored |= {number for number, each in enumerate(graph.outcomes) if None in each}
        if self.unrepeatable:
            unexplored = set(range(len(graph.states)))
        if rule.kind == "reachable":
            if goals:
                return True
            if unexplored:
                return None
            got = f"it is false of all {len(graph.states):,} reachable states"
            raise FoundError(Finding(rule.name, rule.words or rule.name, got, ()))
        everywhere = set(range(len(graph.states)))
        if stuck := everywhere - graph.leading_to(goals | unexplored):
            got = "from here, no sequence of events reaches it"
            self.walk_to(min(stuck), []).fail([rule], got, {"check": rule.name})
        return True if self.is_exhaustive and graph.leading_to(goals) == everywhere else None
