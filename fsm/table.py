"""Compiles a python-statemachine class into a table.

The library keeps one mutable object per record and does not say which guard refused. A table is
shared, pure and safe between threads, and its denial names the guards.
"""

import inspect
from typing import Any, Generic, TypeVar

from attrs import frozen
from statemachine import StateChart
from statemachine.transition import Transition

from .guard import DeclarationError, Guard, failing

S = TypeVar("S")
F = TypeVar("F")


@frozen
class Edge(Generic[S, F]):
    source: S
    event: str
    target: S
    guards: tuple[Guard[F], ...]


@frozen
class Denial(Generic[F]):
    """Why a step was not taken. With no edge, `guards` are those all the event's edges share."""

    has_edge: bool
    guards: tuple[Guard[F], ...]


class Table(Generic[S, F]):
    def __init__(self, name: str, machine: type[StateChart[Any]]) -> None:
        self.name = name
        self.machine = machine
        self.words = " ".join((inspect.getdoc(machine) or "").split())
        for state in machine.states:
            if state.states:
                raise DeclarationError(f"{name}: state {state.id} is nested; flatten the machine")
        self.states: tuple[S, ...] = tuple(state.value for state in machine.states)
        self.initial: S = next(state.value for state in machine.states if state.initial)
        self.load(
            tuple(
                edge
                for state in machine.states
                for transition in state.transitions
                for edge in _edges(name, transition)
            )
        )

    def load(self, edges: tuple[Edge[S, F], ...]) -> None:
        """Index these edges for `step`."""
        self.edges = edges
        self.events = tuple(dict.fromkeys(edge.event for edge in edges))
        self._choices = {
            (state, event): tuple(e for e in edges if (e.source, e.event) == (state, event))
            for state in self.states
            for event in self.events
        }
        self._shared: dict[str, tuple[Guard[F], ...]] = {}
        for edge in edges:
            shared = self._shared.get(edge.event, edge.guards)
            self._shared[edge.event] = tuple(guard for guard in shared if guard in edge.guards)

    def step(self, state: S, event: str, facts: F) -> Edge[S, F] | Denial[F]:
        """The first edge whose guards all hold, as the library would choose."""
        choices = self._choices[state, event]
        if not choices:
            return Denial(False, failing(self._shared[event], facts))
        failed: tuple[Guard[F], ...] = ()
        for edge in choices:
            objections = failing(edge.guards, facts)
            if not objections:
                return edge
            failed += objections
        return Denial(True, failed)


def _edges(machine: str, transition: Transition) -> list[Edge[Any, Any]]:
    place = f"{machine}: a transition from {transition.source.id}"
    if transition.is_eventless:
        raise DeclarationError(f"{place} has no event and would fire by itself; give it a name")
    if list(transition.validators):
        raise DeclarationError(f"{place} has validators; write them as `cond` guards")
    guards = []
    for condition in transition.cond:
        if not inspect.isfunction(condition.func):
            raise DeclarationError(f"{place} has guard {condition}; pass a function of `facts`")
        guards.append(Guard.of(condition.func, bool(condition.expected_value)))
    target = transition.target or transition.source
    return [
        Edge(transition.source.value, str(event.id), target.value, tuple(guards))
        for event in transition.events
    ]
