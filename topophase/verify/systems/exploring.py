"""Visits every state that a system can reach, and checks each step on the way."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from ...fsm import DeclarationError, Refusal
from ...fsm.declared import Declared
from ...fsm.inputs import FactWatch
from ...fsm.parts import Rule
from ...fsm.value_types import is_sampled, type_of
from ..findings import Finding, FoundError
from ..graph import Graph, Outcome
from ..tally import transition_name
from .loading import explained
from .packed.graph import PackedGraph, tuples_in
from .packed.layout import CannotPackError
from .packed.steps import KnownSteps
from .sameness import tested_with_is
from .walk import CRASH, Walk, watched_moves

MAX_STATES = 200_000
DEEP_STATES = 3_000_000
_STATES_BETWEEN_REPORTS = 1024

# It is told how many states were found, and how many of them explored.
Progress = Callable[[int, int], None]


class Exploration:
    """A step is not followed if it breaks an invariant, or takes a field out of its `values`.

    A search of a type's samples can show no more for being long, so there `limit` counts steps.
    With `plain`, every step is taken for real, on whole records. The result is the same.
    """

    def __init__(
        self,
        declared: Declared,
        limit: int = MAX_STATES,
        start: Any = None,
        *,
        plain: bool = False,
        progress: Progress | None = None,
    ) -> None:
        self.declared = declared
        # Why a step may have other results than the one that was seen. `chance.py` finds that.
        self.unrepeatable: list[str] = []
        self.starts = declared.starts if start is None else [start]
        self._bounds = {
            name: type_of(values) or frozenset(values) for name, values in declared.values.items()
        }
        self._limit, self._progress = limit, progress
        self._open_fields = {name for name, each in declared.values.items() if is_sampled(each)}
        self._has_sampled_starts = start is None and bool(self._open_fields - declared.start.keys())
        self._watch = FactWatch(declared.inputs, declared.facts)
        # A remembered step takes the fields that it does not write to be within their values.
        self._is_plain = plain or self._starts_out_of_bounds()
        self._tuples = tuples_in(declared, self.starts[0]) if self.starts else {}
        self._explore()
        while self._watch.learn():
            self._explore()

    @property
    def never_followed(self) -> list[str]:
        """The transitions that left the listed values whenever they changed anything."""
        never = self._dropped - self._followed
        named = [
            transition_name(table.name, edge.source, edge.event, edge.target)
            for table in self.declared.tables
            for edge in table.edges
            if id(edge) in never
        ]
        return named + [event for event in self.declared.guards if event in never]

    @cached_property
    def tested_with_is(self) -> list[str]:
        return tested_with_is(self.declared)

    @property
    def is_doubtful(self) -> bool:
        """Whether a step may do something other than what the search saw it do."""
        return bool(self.unrepeatable or self.tested_with_is)

    @property
    def is_of_samples(self) -> bool:
        """Whether it tried only some of a type's values: as starts or inputs, or by stopping."""
        has_stopped = bool(self._open_fields) and not self.is_complete
        return self._has_sampled_starts or bool(self.sampled_events) or has_stopped

    @property
    def is_exhaustive(self) -> bool:
        """Whether it came to an end, and also has a right to speak of every transition."""
        has_gaps = self.never_followed or self.is_doubtful or self.is_of_samples
        return self.is_complete and not has_gaps

    def walk_to(self, state: int, last: list[int], independent: Sequence[Rule] = ()) -> Walk:
        """Walk there again, to have the story of whatever fails."""
        first, steps = self.graph.path(state)
        walk = Walk(self.declared, self.starts[first], independent=independent)
        walk.begin()
        for step in steps + last:
            walk.take(self.moves[step])
        return walk

    def _explore(self) -> None:
        """Search from the start, until a step reads a fact that is not being tried for it."""
        self.moves = watched_moves(self._watch)
        self.inputs = self._watch.by_event
        self.sampled_events = {
            event for event, among in self.inputs.items() if any(map(is_sampled, among.values()))
        }
        while not self._is_plain:
            try:
                packed = PackedGraph(self.declared, len(self.moves), self._tuples)
                self._grow(packed, KnownSteps(self.declared, packed, self.moves, self._take).expand)
                return
            except CannotPackError:  # Perhaps only because a tuple has changed its length.
                self._is_plain, self._tuples = not self._tuples, {}
        self._grow(Graph(self.declared.key), self._expand)

    def _grow(self, graph: Graph[Any], expand: Callable[[int], Any]) -> None:
        self.graph = graph
        self.failures: dict[str, Finding] = {}
        self.out_of_bounds: set[str] = set()
        # Each has edges by their `id`, and events of no machine by their names.
        self.taken: set[int | str] = set()
        self._dropped: set[int | str] = set()  # Of steps that left the listed values.
        self._followed: set[int | str] = set()  # Of steps that led to another state.
        for number, record in enumerate(self.starts):
            graph.reach(record)
            self._record_failure(number, [])
        steps_each = len(self.moves) if self._open_fields or self.sampled_events else 0
        limit, missed, progress = self._limit, self._watch.missed, self._progress

        def should_stop(number: int) -> bool:
            found = len(graph)
            if progress and not number % _STATES_BETWEEN_REPORTS:
                progress(found, number)
            return found > limit or number * steps_each > limit or bool(missed)

        # From a start that is already wrong, every later failure would be the same one again.
        self.is_complete = not self.failures and graph.grow(expand, should_stop)

    def _expand(self, number: int) -> list[Outcome]:
        before = self.graph.states[number]
        return [self._take(number, before, step) for step in range(len(self.moves))]

    def _take(self, number: int, before: Any, step: int, doubted: Sequence[Rule] = ()) -> Outcome:
        """`doubted` has the invariants that were just seen to be false after this step."""
        declared, (event, inputs) = self.declared, self.moves[step]
        try:
            moved = declared.move(before, event, inputs)
            if isinstance(moved, Refusal):
                return moved.guard or event
            after, edges = moved
            broken = declared.broken(before, event, inputs, after) or doubted
            beyond = self._beyond(after) if self._bounds else None
            outcome = None if broken or beyond else self.graph.reach(after, (number, step))[0]
        except (DeclarationError, CannotPackError):
            raise
        except Exception as error:
            # Some faults only a search meets, such as a field that cannot be hashed.
            self._record_failure(number, [step], fallback=explained(error))
            return None
        taken: list[int | str] = [id(edge) for _, edge in edges] or [event]
        self.taken.update(taken)
        if outcome is not None and outcome != number:
            self._followed.update(taken)
        if beyond:
            self.out_of_bounds.update(beyond)
            self._dropped.update(taken)
        if broken and any(rule.name not in self.failures for rule in broken):
            self._record_failure(number, [step])
            self._record_unrepeated(number, step, broken)
        return outcome

    def _beyond(self, record: Any) -> list[str]:
        return [
            name for name, values in self._bounds.items() if getattr(record, name) not in values
        ]

    def _starts_out_of_bounds(self) -> bool:
        return any(map(self._beyond, self.starts))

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

    def _record_unrepeated(self, state: int, step: int, broken: Sequence[Rule]) -> None:
        """An invariant that broke is violated, also if it held on the walk to have its story."""
        for rule in broken:
            if rule.name not in self.failures:
                way = ", ".join(
                    str(self.moves[each]) for each in [*self.graph.path(state)[1], step]
                )
                got = f"it was false after {way}, but not when the same steps were taken again"
                self.failures[rule.name] = Finding(rule.name, rule.words or rule.name, got, ())
