"""Compiles a python-statemachine class into a table.

The library keeps one mutable object per record and does not say which guard refused. A table is
shared, pure and safe between threads, and its denial names the guards.
"""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from attrs import frozen
from statemachine import StateChart
from statemachine.callbacks import CallbackSpec
from statemachine.transition import Transition

from .compat.supported import require_flat
from .guard import Guard, failing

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


Binder = Callable[[Transition, str, CallbackSpec], Guard[Any]]


def _plain_function(transition: Transition, event: str, condition: CallbackSpec) -> Guard[Any]:
    return Guard.of(condition.func, bool(condition.expected_value))


class Table(Generic[S, F]):
    """By default guards are functions of `facts`, and a denial has every one that said no.

    Guards written for the library need another `bind`, and may count on `short_circuit`: it does
    not call a guard after an earlier one has said no. Validators never run, so only a caller that
    answers for them itself may `allow_validators`.
    """

    def __init__(
        self,
        name: str,
        machine: type[StateChart[Any]],
        bind: Binder = _plain_function,
        short_circuit: bool = False,
        allow_validators: bool = False,
    ) -> None:
        require_flat(machine, allow_validators)
        self.name = name
        self.machine = machine
        self.words = " ".join((machine.__doc__ or "").split())
        self.short_circuit = short_circuit
        self.states: tuple[S, ...] = tuple(state.value for state in machine.states)
        self.initial: S = next(state.value for state in machine.states if state.initial)
        self.final = frozenset(state.value for state in machine.states if state.final)
        self.load(
            tuple(
                Edge(
                    state.value,
                    event,
                    (transition.target or state).value,
                    tuple(bind(transition, event, condition) for condition in transition.cond),
                )
                for state in machine.states
                for transition in state.transitions
                for event in [str(each.id) for each in transition.events]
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
        # For each event, the guards that stand on all of its edges.
        self._shared: dict[str, tuple[Guard[F], ...]] = {}
        for edge in edges:
            shared = self._shared.get(edge.event, edge.guards)
            self._shared[edge.event] = tuple(guard for guard in shared if guard in edge.guards)

    def step(self, state: S, event: str, facts: F) -> Edge[S, F] | Denial[F]:
        """The first edge whose guards all hold, as the library would choose."""
        choices = self._choices[state, event]
        if not choices:
            return Denial(False, () if self.short_circuit else failing(self._shared[event], facts))
        failed: tuple[Guard[F], ...] = ()
        for edge in choices:
            objections = failing(edge.guards, facts, self.short_circuit)
            if not objections:
                return edge
            failed += objections
        return Denial(True, failed)
