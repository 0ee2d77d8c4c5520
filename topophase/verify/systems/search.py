"""Every state that a system can reach, and what is true of them."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

from ...fsm import Refusal
from ...fsm.declared import Declared
from ...fsm.parts import Rule
from ..findings import Finding, FoundError
from ..graph import Graph, Outcome
from .loading import explained
from .walk import CRASH, Walk, every_move, side

MAX_STATES = 200_000
DEEP_STATES = 3_000_000


class Search:
    """A step is not followed if it breaks an invariant, or takes a field out of its `values`."""

    def __init__(self, declared: Declared, limit: int = MAX_STATES, start: Any = None) -> None:
        self.declared = declared
        self.moves = every_move(declared.inputs)
        self.graph: Graph[Any] = Graph()
        self.taken: set[int] = set()  # The edges, by identity.
        self.failures: dict[str, Finding] = {}
        self.out_of_bounds: set[str] = set()
        self._bounds = {name: frozenset(values) for name, values in declared.values.items()}
        self._starts = declared.starts if start is None else [start]
        for number, record in enumerate(self._starts):
            self.graph.reach(record)
            self._record_failure(number, [])
        # From a start that is already wrong, every later failure would be the same one again.
        self.is_complete = not self.failures and self.graph.grow(
            self._expand, lambda _: len(self.graph.states) > limit
        )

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
        return True if self.is_complete and CRASH not in self.failures else None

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
            except Exception as error:
                outcome = None
                # Some faults only a search meets, such as a field that cannot be hashed.
                self._record_failure(number, [step], fallback=explained(error))
            else:
                for _, edge in edges:
                    self.taken.add(id(edge))
                if beyond:
                    self.out_of_bounds.update(beyond)
                if broken and any(rule.name not in self.failures for rule in broken):
                    self._record_failure(number, [step])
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
        goals = {number for number, record in enumerate(graph.states) if rule.test(record)}
        unexplored = set(range(len(graph.outcomes), len(graph.states)))
        unexplored |= {number for number, each in enumerate(graph.outcomes) if None in each}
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
        return True if self.is_complete and graph.leading_to(goals) == everywhere else None
