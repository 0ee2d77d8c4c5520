"""Writes states and steps as the script reads them.

Whatever may repeat is kept once, in the list `pool`, and is referred to by its place there. Below,
a name with `@` is such a reference. Users' names are never keys, and their values are always text.

    view     [[@field, ...], @active]
    field    [name, its value as shown, its entry in a tape's `expect` or null]
    active   [[machine, [state, ...]], ...], by their places in the spec; a `Many` has one state
             for each instance
    outcome  {"call", "inputs": [[name, value], ...], "edges": [[machine, transition], ...],
              "refusal", "crash", "broken", "tape"}, without the keys that would be empty
"""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from ....findings import Json
from ....values import plain
from ...runnable import Transition
from ..diagram import edge_key, state_key
from .tapes import expectation

Active = Mapping[str, list[Any]]


def compact(value: Any) -> str:
    """JSON that is safe inside a <script> element, which only a `<` could end."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")


class Pool:
    def __init__(self) -> None:
        self.items: list[Any] = []
        self.size = 0  # In the page, in bytes.
        self._places: dict[str, int] = {}

    def add(self, item: Any) -> int:
        text = compact(item)
        if text not in self._places:
            self._places[text] = len(self.items)
            self.items.append(item)
            self.size += len(text) + 1
        return self._places[text]


class Tables:
    """For the machines of one spec."""

    def __init__(self, spec: Json, pool: Pool) -> None:
        self._pool = pool
        self._machines = {name: number for number, name in enumerate(spec["machines"])}
        self._states = {
            (name, state_key(state)): number
            for name, machine in spec["machines"].items()
            for number, state in enumerate(machine["states"])
        }
        self._edges = {
            (name, edge_key(edge["event"], edge["from"], edge["to"])): number
            for name, machine in spec["machines"].items()
            for number, edge in enumerate(machine["transitions"])
        }

    def view(self, fields: Json, active: Active) -> list[Any]:
        """What the page shows of a state."""
        entries = [
            self._pool.add([name, repr(value), expectation(name, value)])
            for name, value in plain(fields).items()
        ]
        places = [
            [self._machines[name], [self._states.get((name, state_key(each))) for each in states]]
            for name, states in active.items()
            if name in self._machines
        ]
        return [entries, self._pool.add(places)]

    def outcome(self, transitions: Iterable[Transition], **parts: Any) -> int:
        keys = [(machine, edge_key(*edge)) for machine, *edge in transitions]
        edges = [[self._machines[key[0]], self._edges[key]] for key in keys if key in self._edges]
        whole = parts | {"edges": edges}
        return self._pool.add({name: part for name, part in whole.items() if part})
