"""Lays out a machine's diagram, for `templates/diagram.svg.jinja` to draw.

The states stand in one row. A state that has others inside it is a larger box with a row of its
own, or with one row below another if it is parallel. So the layout goes from the inside out.

`nesting` says what is inside what, and `arrows` gives each transition to a row. `rows` places a
row's boxes, and `routing` its arrows. The result is made of `shapes`.
"""

from collections.abc import Mapping

from ....findings import Json
from .arrows import arrows_by_row
from .nesting import EdgeKey, Nesting, edge_key, state_key
from .rows import row_of
from .shapes import Box, Diagram, Kind, Mark, Region, Row, text_width

__all__ = ["Diagram", "EdgeKey", "Mark", "edge_key", "lay_out", "state_key"]

_BOX_HEIGHT = 38
_MANY_BOX_HEIGHT = 54  # It has a second line, for the instances that are there.
_MIN_BOX_WIDTH = 84
_BOX_PADDING = 26
_TITLE_HEIGHT = 28
_REGION_TITLE_HEIGHT = 24
_INSET = 10  # Of a row inside a box. The template has the same.


def lay_out(
    name: str, machine: Json, marks: Mapping[EdgeKey, Mark], removed: list[Json]
) -> Diagram:
    """`removed` are edges that only the old spec has. They are drawn too, with their states."""
    return Diagram(name, machine.get("instances"), _Layout(machine, marks, removed).row_in(None))


class _Layout:
    def __init__(self, machine: Json, marks: Mapping[EdgeKey, Mark], removed: list[Json]) -> None:
        self._nesting = Nesting(machine, removed)
        self._arrows = arrows_by_row(self._nesting, [*machine["transitions"], *removed], marks)
        self._numbers = {state_key(state): number for number, state in enumerate(machine["states"])}
        self._final = set(map(state_key, machine["final"]))
        self._box_height = _MANY_BOX_HEIGHT if machine.get("instances") else _BOX_HEIGHT

    def row_in(self, parent: str | None) -> Row:
        boxes = [self._box(state) for state in self._nesting.inside(parent)]
        has_entry = self._nesting.first_in(parent) is not None
        return row_of(boxes, self._arrows.get(parent, []), has_entry)

    def _box(self, state: str) -> Box:
        name, number = self._nesting.names[state], self._numbers.get(state)
        kind = self._nesting.kind(state)
        shape: Kind
        if kind is None:
            shape = "final" if state in self._final else "plain"
            return Box(name, number, shape, _width_for(name), self._box_height)
        if kind.endswith("history"):
            name = f"H* {name}" if kind == "deep history" else f"H {name}"
            return Box(name, number, "history", _width_for(name), self._box_height)

        if kind == "parallel":
            regions = self._regions(state)
            name += " (parallel)"
        else:
            regions = [Region(None, None, _TITLE_HEIGHT, _TITLE_HEIGHT, self.row_in(state))]
        titles = [name, *(region.name or "" for region in regions)]
        width = max(*map(_width_for, titles), *(each.row.width + 2 * _INSET for each in regions))
        height = regions[-1].row_top + regions[-1].row.height + 4
        shape = "parallel" if kind == "parallel" else "compound"
        return Box(name, number, shape, width, height, tuple(regions))

    def _regions(self, parallel: str) -> list[Region]:
        regions = []
        top = float(_TITLE_HEIGHT)
        for part in self._nesting.inside(parallel):
            if self._nesting.kind(part) == "compound":
                name, row_top = self._nesting.names[part], top + _REGION_TITLE_HEIGHT
                region = Region(name, self._numbers[part], top, row_top, self.row_in(part))
            else:
                region = Region(None, None, top, top, row_of([self._box(part)], [], False))
            regions.append(region)
            top = region.row_top + region.row.height
        return regions


def _width_for(text: str) -> float:
    return max(_MIN_BOX_WIDTH, text_width(text) + _BOX_PADDING)
