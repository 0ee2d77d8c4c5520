"""What breaks no invariant, but is probably a mistake."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from ...fsm.compat.proxy import GuardInput
from ...fsm.guard import Guard
from ...fsm.placed import MachineTable
from ..findings import Json
from ..tally import transition_name
from ..values import fields, shown
from .search import Search

_Guards = tuple[Guard[GuardInput], ...]


def smells(search: Search) -> Json:
    declared = search.declared
    unreached = [
        transition_name(table.name, edge.source, edge.event, edge.target)
        for table in declared.tables
        for edge in table.edges
        if id(edge) not in search.taken
    ]
    unreached += [event for event in declared.guards if event not in search.taken]
    return {
        "dead_ends": dead_ends(search),
        "unreachable_transitions": unreached,
        "idle_guards": list(_idle_guards(search)),
    }


def dead_ends(search: Search) -> list[str]:
    """Nothing can change, and yet a machine is not in a final state. One for each mix of states."""
    tables = search.declared.tables
    found: dict[tuple[Any, ...], str] = {}
    for number in search.graph.stuck():
        record = search.graph.states[number]
        # Which instance of a `Many` is in which state makes no other kind of dead end.
        mix = tuple(frozenset(table.states_in(record)) for table in tables)
        is_over = all(states <= table.final for states, table in zip(mix, tables, strict=True))
        if not is_over and mix not in found:
            way = ", ".join(str(search.moves[step]) for step in search.graph.path(number)[1])
            found[mix] = f"{shown(fields(record))}, {f'after {way}' if way else 'at the start'}"
    return list(found.values())


def _idle_guards(search: Search) -> Iterator[str]:
    """A guard matters if, in some reachable state, it is the only one on its edge to say no."""
    places: list[tuple[MachineTable | None, Any, str, _Guards]] = [
        (table, edge.source, edge.event, edge.guards)
        for table in search.declared.tables
        for edge in table.edges
    ]
    places += [(None, None, event, guards) for event, guards in search.declared.guards.items()]
    matters: dict[str, bool] = {}
    for table, source, event, guards in places:
        inputs = [move.inputs for move in search.moves if move.event == event]
        for guard in guards:
            name = f"{table.name}: " if table else ""
            name += f"{guard.label} on {event}"
            tests = (partial(_decides, table, source, guards, guard, each) for each in inputs)
            by_state = zip(*map(search.graph.answers, tests), strict=True)
            matters[name] = matters.get(name) or any(map(any, by_state))
    return (name for name in matters if not matters[name])


def _decides(
    table: MachineTable | None,
    source: Any,
    guards: _Guards,
    guard: Guard[GuardInput],
    inputs: dict[str, Any],
    record: Any,
) -> bool:
    if table and table.state_for(record, inputs) != source:
        return False
    against = [each for each in guards if not _passes(each, (record, inputs))]
    if not against or against[0].label != guard.label:
        return False
    # A guard also matters by keeping a later one from raising.
    return len(against) == 1 or _passes(against[1], (record, inputs)) is None


def _passes(guard: Guard[GuardInput], guard_input: GuardInput) -> bool | None:
    try:
        return bool(guard.test(guard_input)) == guard.expected
    except Exception:
        return None
