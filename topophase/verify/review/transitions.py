"""Works out what an event does from a spec alone, by the cases that it lists for each guard."""

from typing import Any

from ..findings import Json
from .cases import Case, covers

REFUSED = ("refused",)  # JSON has no tuples, so this is not the name of any state.
NO_MACHINE = ""  # Stands for the machine's name where an event is the name of a precondition.


def edges(spec: Json, machine: str, source: Any, event: str) -> list[Json]:
    """The edges that an event can take from a state, in the order in which they are tried.

    A precondition is read as a machine with one state, `None`, and one edge.
    """
    if machine in spec["machines"]:
        every_edge = spec["machines"][machine]["transitions"]
        return [edge for edge in every_edge if edge["from"] == source and edge["event"] == event]
    if machine == NO_MACHINE and event in spec["gates"]:
        return [{"to": None, **spec["gates"][event]}]
    return []


def outcome(spec: Json, choices: list[Json], chosen: Json) -> Any:
    """Where the first edge leads whose guards hold for the `chosen` values, or else `REFUSED`."""
    guards = spec["guards"]
    for edge in choices:
        required = [covers(guards[name]["accepts"], chosen) for name in edge.get("if", [])]
        forbidden = [covers(guards[name]["accepts"], chosen) for name in edge.get("unless", [])]
        if all(required) and not any(forbidden):
            return edge["to"]
    return REFUSED


def guard_names(choices: list[Json]) -> list[str]:
    """The guards on these edges, once each."""
    names = []
    for edge in choices:
        names += edge.get("if", [])
        names += edge.get("unless", [])
    return list(dict.fromkeys(names))


def truth_tables(spec: Json, choices: list[Json]) -> list[list[Case] | None]:
    """The cases of each guard on these edges; `None` for one that had too many to list."""
    return [spec["guards"][name]["accepts"] for name in guard_names(choices)]


def variables_in(tables: list[list[Case] | None]) -> set[str] | None:
    """The variables that these truth tables depend on, or `None` if a table is missing."""
    names: set[str] = set()
    for cases in tables:
        if cases is None:
            return None
        for case in cases:
            names.update(case)
    return names
