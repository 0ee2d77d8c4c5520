"""The states and transitions that a class declares, read without running any of its code."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import combinations
from typing import Any, NamedTuple

from statemachine import State, StateChart
from statemachine.callbacks import CallbackGroup, CallbackSpec
from statemachine.transition import Transition

from ...fsm import DeclarationError, source
from ..tally import transition_name

EVENTLESS = "(no event)"
_ANY_EVENT = "any_other_event"  # What is sent to try a transition on `*`.
_RAISED_BY_LIBRARY = ("done.state.", "done.invoke.", "error.execution.", "error.communication.")
# The library adds the dotted spelling of each of these, and that is the one it raises.
_ALIASES = ("done_state_", "done_invoke_", "error_execution_", "error_communication_")


class Edge(NamedTuple):
    """A transition, on one of its events."""

    source: str
    event: str
    target: str
    transition: Transition
    number: int  # Its place in `Chart.edges`.


class Chart:
    def __init__(self, machine: type[StateChart[Any]]) -> None:
        self.machine = machine
        self.name = machine.__name__
        self.states: list[State] = list(_descendants(getattr(machine, "states", ())))
        if not self.states:
            raise DeclarationError(f"{self.name} has no states")
        ids = Counter(state.id for state in self.states)
        # By each state's value. Two regions may each have a state with the same id.
        self.names = {s.value: s.id if ids[s.id] == 1 else str(s.value) for s in self.states}
        self.transitions = [
            transition
            for state in self.states
            for transition in state.transitions
            if not transition.initial and not state.is_history
        ]
        self.edges: list[Edge] = []
        self._edges: dict[int, list[Edge]] = {}  # By the `id` of their transition.
        for transition in self.transitions:
            self._add_edges(transition)
        events = dict.fromkeys(_sendable(e.event) for e in self.edges if e.event != EVENTLESS)
        # Any event at all has the library look again at transitions that need none.
        self.events = list(events) or [_ANY_EVENT]
        self._taking: dict[str | None, set[Any]] = {}
        self._sources: dict[str, set[str]] = {}
        self.order_matters = any(_compete(*pair) for pair in combinations(self.transitions, 2))

    def sent_by_callers(self) -> list[str]:
        return [each for each in self.events if not f"{each}.".startswith(_RAISED_BY_LIBRARY)]

    def states_taking(self, event: str | None) -> set[Any]:
        """The values of the states that have a transition on it, or are inside one that has."""
        if event not in self._taking:
            sources = [each.source for each in self.transitions if each.events.match(event)]
            self._taking[event and str(event)] = {state.value for state in _descendants(sources)}
        return self._taking[event]

    def sources_of(self, event: str) -> set[str]:
        """The names of the states in which sending it can have the library try a transition."""
        if event not in self._sources:
            values = self.states_taking(event) | self.states_taking(None)
            self._sources[event] = {self.names[value] for value in values}
        return self._sources[event]

    def edges_taken(self, transition: Transition, event: str | None) -> list[Edge]:
        """None, if it is the transition of another machine or into a first state."""
        edges = self._edges.get(id(transition), [])
        if len(edges) < 2:
            return edges
        matching = {str(each) for each in transition.events if each.match(event or "")}
        return [edge for edge in edges if edge.event in matching]

    def edge_name(self, edge: Edge) -> str:
        return transition_name(self.name, edge.source, edge.event, edge.target)

    def targets(self, transition: Transition) -> str:
        states = transition.targets or [transition.source]
        return " and ".join(self.names[state.value] for state in states)

    def callback_specs(self) -> list[CallbackSpec]:
        return [spec for _, spec in self.placed_specs()]

    def placed_specs(self) -> Iterator[tuple[str, CallbackSpec]]:
        """Guards too, and each name that the library would look for by convention."""
        # Not from `machine.prepare`, since a `System`'s machine may have an event of that name.
        preparing = self.machine._specs.grouper(CallbackGroup.PREPARE)  # noqa: SLF001
        yield from (("prepare", spec) for spec in preparing)
        for state in self.states:
            name = self.names[state.value]
            for spec in (*state.enter, *state.exit, *state.invoke):
                yield f"{spec.group.name.lower()} {name}", spec
            for each in state.transitions:
                place = f"{each.event or EVENTLESS} from {name} to {self.targets(each)}"
                for spec in (*each.validators, *each.cond, *each.before, *each.on, *each.after):
                    yield f"{spec.group.name.lower()} {place}", spec

    def _add_edges(self, transition: Transition) -> None:
        events = [str(each) for each in transition.events]
        named = [each for each in events if not f"{each}_".startswith(_ALIASES)]
        start, end = self.names[transition.source.value], self.targets(transition)
        for event in named or events or [EVENTLESS]:
            self.edges.append(Edge(start, event, end, transition, len(self.edges)))
            self._edges.setdefault(id(transition), []).append(self.edges[-1])


# A `make` that loads its chart from a file has a new class each time.
chart_of: Callable[[Any], Chart] = lru_cache(maxsize=64)(Chart)


def callback_name(spec: CallbackSpec) -> str:
    if isinstance(spec.func, str):
        return spec.func
    is_lambda = spec.attr_name == "<lambda>"
    return (
        source.name_of(spec.func) if is_lambda else getattr(spec.func, "__name__", spec.attr_name)
    )


def is_weighted(spec: CallbackSpec) -> bool:
    return getattr(spec.func, "__module__", None) == "statemachine.contrib.weighted"


def _descendants(states: Any) -> Iterator[State]:
    for state in states:
        yield state
        yield from _descendants([*state.states, *state.history])


def _sendable(pattern: str) -> str:
    return _ANY_EVENT if pattern == "*" else pattern.removesuffix("*").removesuffix(".")


def _compete(one: Transition, other: Transition) -> bool:
    """Whether one event can take both. The library then goes by which state was entered first."""
    first, second = ([each.source, *each.source.ancestors()] for each in (one, other))
    shared = next((state for state in first if state in second), None)
    if shared is None or one.source is other.source:
        return False
    is_inside = shared is one.source or shared is other.source
    if not (any(state.parallel for state in first + second) if is_inside else shared.parallel):
        return False
    if one.is_eventless or other.is_eventless:
        return bool(one.is_eventless and other.is_eventless)
    return any(
        a.match(_sendable(str(event)))
        for a, b in ((one, other), (other, one))
        for event in b.events
    )
