"""One mutant for dropping, and one for negating, each guard in each place where it stands."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from unittest import mock

from attrs import evolve

from ....fsm.guard import Guard
from ....fsm.memory.machines import MACHINES
from ....fsm.table import Table
from ....invariants.preconditions import PRECONDITIONS
from .faults import Mutant

Guards = tuple[Guard[Any], ...]


def _drop(guards: Guards, chosen: Guard[Any]) -> Guards:
    return tuple(guard for guard in guards if guard != chosen)


def _negate(guards: Guards, chosen: Guard[Any]) -> Guards:
    return tuple(evolve(g, expected=not g.expected) if g == chosen else g for g in guards)


@contextmanager
def _on_event(
    table: Table[Any, Any], event: str, change: Callable[[Guards], Guards]
) -> Iterator[None]:
    """For a while, change the guards on every edge of this event."""
    edges = table.edges
    table.load(tuple(evolve(e, guards=change(e.guards)) if e.event == event else e for e in edges))
    try:
        yield
    finally:
        table.load(edges)


def guard_mutants() -> Iterator[Mutant]:
    for verb, change in (("drop", _drop), ("negate", _negate)):
        for table in MACHINES:
            places = dict.fromkeys((e.event, guard) for e in table.edges for guard in e.guards)
            for event, guard in places:
                plant = partial(_on_event, table, event, partial(change, chosen=guard))
                yield Mutant(f"{verb} {guard.name} on {event}", plant)
        for precondition in PRECONDITIONS:
            for guard in precondition.guards:
                swap = partial(
                    mock.patch.object, precondition, "guards", change(precondition.guards, guard)
                )
                yield Mutant(f"{verb} {guard.name} on {precondition.name}", swap)
