"""Gathers a machine's transitions into arrows, and gives each arrow to one row.

An arrow joins two boxes of a row. If a transition starts or ends further in, its label says where.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ....findings import Json
from .nesting import EdgeKey, Nesting, edge_key
from .shapes import Mark

_SIGNS = {None: "", "permitted": "+ ", "refused": "\N{MINUS SIGN} ", "changed": "~ "}


class Arrow(NamedTuple):
    """All the edges from one box to another that have the same mark."""

    source: int  # Its position in the row.
    target: int
    label: str
    mark: Mark | None
    tooltip: str
    numbers: tuple[int, ...]

    @property
    def ends(self) -> tuple[int, int]:
        """The left one, and the right one."""
        return min(self.source, self.target), max(self.source, self.target)

    @property
    def length(self) -> int:
        return abs(self.target - self.source)

    @property
    def bundle(self) -> tuple[Any, ...]:
        """Arrows that differ only in where they start are drawn as one, as for `from_.any()`."""
        is_loop = self.source == self.target
        return self.target, self.label, self.mark, is_loop


class _Edge(NamedTuple):
    number: int
    label: str
    tooltip: str


def arrows_by_row(
    nesting: Nesting, edges: list[Json], marks: Mapping[EdgeKey, Mark]
) -> dict[str | None, list[Arrow]]:
    """A row is known by the state that holds it, and the outermost by `None`."""
    groups: dict[tuple[str | None, str, str, Mark | None], list[_Edge]] = {}
    for number, edge in enumerate(edges):
        key = edge_key(edge["event"], edge["from"], edge["to"])
        _, source, target = key
        parent, source_box, target_box = nesting.meeting(source, target)
        further_in = []
        if source != source_box:
            further_in.append(f"from {edge['from']}")
        if target != target_box:
            further_in.append(f"to {edge['to']}")
        label = f"{edge['event']} ({' '.join(further_in)})" if further_in else edge["event"]
        group = groups.setdefault((parent, source_box, target_box, marks.get(key)), [])
        group.append(_Edge(number, label, _event_and_guards(edge)))

    arrows: dict[str | None, list[Arrow]] = {}
    for (parent, source_box, target_box, mark), group in groups.items():
        row = nesting.inside(parent)
        arrow = Arrow(
            source=row.index(source_box),
            target=row.index(target_box),
            label=_SIGNS[mark] + ", ".join(dict.fromkeys(each.label for each in group)),
            mark=mark,
            tooltip="\n".join(each.tooltip for each in group),
            numbers=tuple(each.number for each in group),
        )
        arrows.setdefault(parent, []).append(arrow)
    return arrows


def _event_and_guards(edge: Json) -> str:
    words = [edge["event"]]
    for keyword in ("if", "unless"):
        if keyword in edge:
            words += [keyword, ", ".join(edge[keyword])]
    return " ".join(words)
