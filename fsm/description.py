"""A compiled machine as plain data, for tables, diagrams and spec files."""

from typing import Any

from .guard import Gate, Guard
from .table import Table


def describe_guard(guard: Guard[Any]) -> dict[str, Any]:
    return {
        "name": guard.name,
        "words": guard.words,
        "expected": guard.expected,
        "invariant": guard.invariant,
    }


def describe_machine(table: Table[Any, Any]) -> dict[str, Any]:
    edges = sorted(table.edges, key=lambda edge: table.events.index(edge.event))
    return {
        "name": table.name,
        "words": table.words,
        "states": [str(state) for state in table.states],
        "initial": str(table.initial),
        "transitions": [
            {
                "event": edge.event,
                "source": str(edge.source),
                "target": str(edge.target),
                "guards": [describe_guard(guard) for guard in edge.guards],
            }
            for edge in edges
        ],
    }


def describe_gate(gate: Gate[Any]) -> dict[str, Any]:
    return {"name": gate.name, "guards": [describe_guard(guard) for guard in gate.guards]}
