"""Lays out a machine's diagram, for `templates/diagram.svg.jinja` to draw. Lengths are in pixels.

The states stand in one row, and are known by their position in it. An arrow to the next state is
straight. Any other leaves the row and runs along a horizontal lane: above the row if it leads
forward or loops, and below if it leads back. Lane 1 is the nearest.
"""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from attrs import frozen

from ...findings import Json

Mark = Literal["permitted", "refused", "changed"]  # How an edge differs from the old spec's.
EdgeKey = tuple[str, str, str]

_CHARACTER_WIDTH = 7.6  # In the diagram's monospaced font.
_BOX_HEIGHT = 38
_MIN_BOX_WIDTH = 84
_BOX_PADDING = 26
_BOX_GAP = 26
_LEFT_MARGIN = 30
_LANE_HEIGHT = 33
_CORNER_RADIUS = 9
_PORT_SPACING = 10
_MAX_ROW_WIDTH = 960
_UP, _DOWN = -1, 1
_SIGNS = {None: "", "permitted": "+ ", "refused": "\N{MINUS SIGN} ", "changed": "~ "}


@frozen
class Box:
    """A state."""

    name: str
    left: float
    width: float
    is_final: bool
    is_removed: bool

    @property
    def centre(self) -> float:
        return self.left + self.width / 2

    @property
    def right(self) -> float:
        return self.left + self.width


@frozen
class Line:
    path: str  # SVG path data.
    tooltip: str
    mark: Mark | None


@frozen
class Label:
    text: str
    x: float
    y: float
    mark: Mark | None


@frozen
class Diagram:
    name: str
    width: float
    height: int
    row_top: int
    row_height: int
    boxes: list[Box]  # The initial state is first.
    lines: list[Line]
    labels: list[Label]
    entry_end: int  # Where the arrow into the initial state stops.


class _Arrow(NamedTuple):
    """All the edges from one state to another that have the same mark."""

    source: int
    target: int
    label: str
    mark: Mark | None
    tooltip: str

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


class _Stretch(NamedTuple):
    """A part of a lane that is taken."""

    lane: int
    left: float
    right: float


def edge_key(event: str, source: Any, target: Any) -> EdgeKey:
    """States are given as text, since one may be a list, which cannot be hashed."""
    return event, str(source), str(target)


def lay_out(
    name: str, machine: Json, marks: Mapping[EdgeKey, Mark], removed: list[Json]
) -> Diagram:
    """`removed` are edges that only the old spec has. They are drawn too, with their states."""
    edges = [*machine["transitions"], *removed]
    states = _states_in_order(machine, edges)
    arrows = _arrows(states, edges, marks)

    straight = _straight_arrows(arrows)
    boxes = _boxes(machine, states, make_room_for=arrows)
    if boxes[-1].right + _BOX_GAP > _MAX_ROW_WIDTH:
        # Close up the row, and put every label in a lane.
        straight = []
        boxes = _boxes(machine, states, make_room_for=[])

    curved = [arrow for arrow in arrows if arrow not in straight]
    above = _assign_lanes([arrow for arrow in curved if arrow.source <= arrow.target], boxes)
    below = _assign_lanes([arrow for arrow in curved if arrow.source > arrow.target], boxes)
    row_top = _LANE_HEIGHT * max(above.values(), default=0) + 20
    row_bottom = row_top + _BOX_HEIGHT

    straight_lines, straight_labels = _route_straight(straight, boxes, row_top + _BOX_HEIGHT / 2)
    upper_lines, upper_labels = _route_in_lanes(above, boxes, row_top, _UP)
    lower_lines, lower_labels = _route_in_lanes(below, boxes, row_bottom, _DOWN)
    return Diagram(
        name=name,
        width=boxes[-1].right + 14,
        height=row_bottom + _LANE_HEIGHT * max(below.values(), default=0) + 22,
        row_top=row_top,
        row_height=_BOX_HEIGHT,
        boxes=boxes,
        lines=straight_lines + upper_lines + lower_lines,
        labels=straight_labels + upper_labels + lower_labels,
        entry_end=_LEFT_MARGIN - 2,
    )


def _states_in_order(machine: Json, edges: list[Json]) -> list[Any]:
    """The initial state, the others as declared, and then any that only a removed edge has."""
    mentioned = [machine["initial"], *machine["states"]]
    for edge in edges:
        mentioned += [edge["from"], edge["to"]]
    distinct = {str(state): state for state in mentioned}
    return list(distinct.values())


def _arrows(states: list[Any], edges: list[Json], marks: Mapping[EdgeKey, Mark]) -> list[_Arrow]:
    groups: dict[tuple[int, int, Mark | None], list[Json]] = {}
    for edge in edges:
        source = states.index(edge["from"])
        target = states.index(edge["to"])
        mark = marks.get(edge_key(edge["event"], edge["from"], edge["to"]))
        groups.setdefault((source, target, mark), []).append(edge)
    arrows = []
    for (source, target, mark), group in groups.items():
        events = dict.fromkeys(edge["event"] for edge in group)
        label = _SIGNS[mark] + ", ".join(events)
        tooltip = "\n".join(_event_and_guards(edge) for edge in group)
        arrows.append(_Arrow(source, target, label, mark, tooltip))
    return arrows


def _event_and_guards(edge: Json) -> str:
    words = [edge["event"]]
    for keyword in ("if", "unless"):
        if keyword in edge:
            words += [keyword, ", ".join(edge[keyword])]
    return " ".join(words)


def _straight_arrows(arrows: list[_Arrow]) -> list[_Arrow]:
    """There is room for one between each state and the next, and the first declared gets it."""
    by_source = {}
    for arrow in reversed(arrows):
        if arrow.target == arrow.source + 1:
            by_source[arrow.source] = arrow
    return list(by_source.values())


def _text_width(text: str) -> float:
    return _CHARACTER_WIDTH * len(text)


def _boxes(machine: Json, states: list[Any], make_room_for: list[_Arrow]) -> list[Box]:
    """Place the states, far enough apart for the labels of these arrows between neighbours."""
    boxes = []
    left = float(_LEFT_MARGIN)
    for position, state in enumerate(states):
        box = Box(
            name=str(state),
            left=left,
            width=max(_MIN_BOX_WIDTH, _text_width(str(state)) + _BOX_PADDING),
            is_final=state in machine["final"],
            is_removed=state not in machine["states"],
        )
        boxes.append(box)
        to_or_from_next = [each for each in make_room_for if each.ends == (position, position + 1)]
        widest_label = max((_text_width(arrow.label) for arrow in to_or_from_next), default=0)
        left = box.right + _BOX_GAP + widest_label
    return boxes


def _assign_lanes(arrows: list[_Arrow], boxes: list[Box]) -> dict[_Arrow, int]:
    """Shorter arrows go nearer. Only those of one bundle share a lane where they overlap."""
    bundles: dict[tuple[Any, ...], list[_Arrow]] = {}  # Each from its shortest to its longest.
    for arrow in sorted(arrows, key=lambda each: each.length):
        bundles.setdefault(arrow.bundle, []).append(arrow)
    taken: list[_Stretch] = []
    lanes: dict[_Arrow, int] = {}
    for bundle in sorted(bundles.values(), key=lambda each: each[-1].length):
        left, right = _extent(shortest=bundle[0], longest=bundle[-1], boxes=boxes)
        in_the_way = [each.lane for each in taken if each.left < right and left < each.right]
        lane = max(in_the_way, default=0) + 1
        taken.append(_Stretch(lane, left, right))
        for arrow in bundle:
            lanes[arrow] = lane
    return lanes


def _extent(shortest: _Arrow, longest: _Arrow, boxes: list[Box]) -> tuple[float, float]:
    """How far left and right a bundle reaches: its longest arrow, and the label on its shortest."""
    first, last = longest.ends
    label_centre = (boxes[shortest.source].centre + boxes[shortest.target].centre) / 2
    half_label = _text_width(shortest.label) / 2
    left = min(boxes[first].centre + 10, label_centre - half_label - 4)
    right = max(boxes[last].centre - 10, label_centre + half_label + 4)
    return left, right


def _route_straight(
    arrows: list[_Arrow], boxes: list[Box], y: float
) -> tuple[list[Line], list[Label]]:
    lines = []
    labels = []
    for arrow in arrows:
        start = boxes[arrow.source].right
        end = boxes[arrow.target].left
        lines.append(Line(f"M{start},{y} H{end - 2}", arrow.tooltip, arrow.mark))
        labels.append(Label(arrow.label, (start + end) / 2, y - 13, arrow.mark))
    return lines, labels


def _route_in_lanes(
    lanes: dict[_Arrow, int], boxes: list[Box], row_y: int, direction: int
) -> tuple[list[Line], list[Label]]:
    """Route the arrows on one side of the row. `row_y` is the boxes' border on that side."""
    lines = []
    labels = []
    labelled_bundles = set()
    for arrow, lane in lanes.items():
        if arrow.source == arrow.target:
            start = boxes[arrow.source].centre - 9
            end = boxes[arrow.source].centre + 9
        else:
            start = _port(arrow.source, arrow.target, lane, lanes, boxes)
            end = _port(arrow.target, arrow.source, lane, lanes, boxes)
        lane_y = row_y + direction * lane * _LANE_HEIGHT
        lines.append(Line(_path_by_lane(start, end, row_y, lane_y), arrow.tooltip, arrow.mark))

        if arrow.bundle not in labelled_bundles:
            labelled_bundles.add(arrow.bundle)
            would_hide_line = _text_width(arrow.label) + 20 > abs(end - start)
            label_y = lane_y + direction * 11 if would_hide_line else lane_y
            labels.append(Label(arrow.label, (start + end) / 2, label_y, arrow.mark))
    return lines, labels


def _port(state: int, other: int, lane: int, lanes: dict[_Arrow, int], boxes: list[Box]) -> float:
    """The x at which an arrow between `state` and `other` meets the box of `state`.

    That is on the half of the box which faces `other`. Further lanes come in nearer the centre,
    so that the arrows do not cross.
    """
    if other > state:
        side = 1
        on_this_side = [each for each in lanes if each.ends[0] == state and each.length > 0]
    else:
        side = -1
        on_this_side = [each for each in lanes if each.ends[1] == state and each.length > 0]
    lanes_used = sorted({lanes[each] for each in on_this_side})
    half_width = boxes[state].width / 2
    spacing = min(_PORT_SPACING, (half_width - 22) / len(lanes_used))
    from_centre = half_width - _PORT_SPACING - lanes_used.index(lane) * spacing
    return boxes[state].centre + side * from_centre


def _path_by_lane(start: float, end: float, row_y: float, lane_y: float) -> str:
    """Out from the row, along the lane and back, with rounded corners."""
    corner_x = min(_CORNER_RADIUS, abs(end - start) / 2)
    if end <= start:
        corner_x = -corner_x
    corner_y = _CORNER_RADIUS if lane_y > row_y else -_CORNER_RADIUS
    return (
        f"M{start},{row_y} V{lane_y - corner_y} "
        f"Q{start},{lane_y} {start + corner_x},{lane_y} "
        f"H{end - corner_x} "
        f"Q{end},{lane_y} {end},{lane_y - corner_y} "
        f"V{row_y + corner_y / 4}"
    )
