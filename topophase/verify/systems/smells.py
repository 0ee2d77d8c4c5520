"""What breaks no invariant, but is probably a mistake."""

from collections.abc import Iterator
from typing import Any

from ...fsm.compat.proxy import GuardInput
from ...fsm.guard import Guard
from ..findings import Json
from ..tally import transition_name
from ..values import fields, shown
from .search import Search


def smells(search: Search) -> Json:
    declared = search.declared
    unreached = [
        transition_name(table.name, edge.source, edge.event, edge.target)
        for table in declared.tables
        for edge in table.edges
        if id(edge) not in search.taken
    ]
    return {
        "dead_ends": dead_ends(search),
        "unreachable_transitions": unreached,
        "idle_guards": list(_idle_guards(search)),
    }


def dead_ends(search: Search) -> list[str]:
    """Nothing can change, and yet a machine is not in a final state. One for each mix of states."""
    tables = search.declared.tables
    found: dict[tuple[Any, ...], str] = {}
    for number, outcomes in enumerate(search.graph.outcomes):
        record = search.graph.states[number]
        states = tuple(getattr(record, table.name) for table in tables)
        is_over = all(state in table.final for state, table in zip(states, tables, strict=True))
        is_stuck = all(isinstance(each, str) or each == number for each in outcomes)
        if is_stuck and not is_over and states not in found:
            way = ", ".join(str(search.moves[step]) for step in search.graph.path(number)[1])
            found[states] = f"{shown(fields(record))}, {f'after {way}' if way else 'at the start'}"
    return list(found.values())


def _idle_guards(search: Search) -> Iterator[str]:
    """A guard matters if, in some reachable state, it is the only one on its edge to say no."""
    for table in search.declared.tables:
        idle = {(edge.event, guard.label): None for edge in table.edges for guard in edge.guards}
        for record in search.graph.states:
            here = [edge for edge in table.edges if edge.source == getattr(record, table.name)]
            for edge in here:
                if not any((edge.event, guard.label) in idle for guard in edge.guards):
                    continue
                for move in (move for move in search.moves if move.event == edge.event):
                    against = [g for g in edge.guards if not _passes(g, (record, move.inputs))]
                    # A guard also matters by keeping a later one from raising.
                    if against and (
                        len(against) == 1 or _passes(against[1], (record, move.inputs)) is None
                    ):
                        idle.pop((edge.event, against[0].label), None)
            if not idle:
                break
        yield from (f"{table.name}: {label} on {event}" for event, label in idle)


def _passes(guard: Guard[GuardInput], guard_input: GuardInput) -> bool | None:
    try:
        return bool(guard.test(guard_input)) == guard.expected
    except Exception:
        return None
