"""Routes the arrows between the boxes of one row.

An arrow to the next box is straight. Any other leaves the row and runs along a horizontal lane:
above the row if it leads forward or loops, and below if it leads back. Lane 1 is the nearest.
"""

from typing import Any, NamedTuple

from .arrows import Arrow
from .shapes import Box, Label, Line, text_width

LANE_HEIGHT = 33
UP, DOWN = -1, 1
_CORNER_RADIUS = 9
_PORT_SPACING = 10


class _Stretch(NamedTuple):
    """A part of a lane that is taken."""

    lane: int
    left: float
    right: float


def straight_arrows(arrows: list[Arrow]) -> list[Arrow]:
    """There is room for one between each state and the next, and the first declared gets it."""
    by_source = {}
    for arrow in reversed(arrows):
        if arrow.target == arrow.source + 1:
            by_source[arrow.source] = arrow
    return list(by_source.values())


def assign_lanes(arrows: list[Arrow], boxes: list[Box]) -> dict[Arrow, int]:
    """Shorter arrows go nearer. Only those of one bundle share a lane where they overlap."""
    bundles: dict[tuple[Any, ...], list[Arrow]] = {}  # Each from its shortest to its longest.
    for arrow in sorted(arrows, key=lambda each: each.length):
        bundles.setdefault(arrow.bundle, []).append(arrow)
    taken: list[_Stretch] = []
    lanes: dict[Arrow, int] = {}
    for bundle in sorted(bundles.values(), key=lambda each: each[-1].length):
        left, right = _extent(shortest=bundle[0], longest=bundle[-1], boxes=boxes)
        in_the_way = [each.lane for each in taken if each.left < right and left < each.right]
        lane = max(in_the_way, default=0) + 1
        taken.append(_Stretch(lane, left, right))
        for arrow in bundle:
            lanes[arrow] = lane
    return lanes


def _extent(shortest: Arrow, longest: Arrow, boxes: list[Box]) -> tuple[float, float]:
    """How far left and right a bundle reaches: its longest arrow, and the label on its shortest."""
    first, last = longest.ends
    # An arrow runs between the sides that face each other, which in a large box are off centre.
    label_centre = (boxes[shortest.ends[0]].right + boxes[shortest.ends[1]].left) / 2
    half_label = text_width(shortest.label) / 2 + _PORT_SPACING / 2
    left = min(boxes[first].centre + 10, label_centre - half_label - 4)
    right = max(boxes[last].centre - 10, label_centre + half_label + 4)
    return left, right


def route_straight(arrows: list[Arrow], boxes: list[Box]) -> tuple[list[Line], list[Label]]:
    lines = []
    labels = []
    for arrow in arrows:
        start = boxes[arrow.source].right
        end = boxes[arrow.target].left
        lines.append(Line(f"M{start},0 H{end - 2}", arrow.tooltip, arrow.mark, arrow.numbers))
        labels.append(Label(arrow.label, (start + end) / 2, -13, arrow.mark, arrow.numbers))
    return lines, labels


def route_in_lanes(
    lanes: dict[Arrow, int], boxes: list[Box], direction: int
) -> tuple[list[Line], list[Label]]:
    """Route the arrows on one side of the row, in lanes that clear its tallest box."""
    clearance = max(box.height for box in boxes) / 2
    lines = []
    labels = []
    labelled_bundles = set()
    for arrow, lane in lanes.items():
        source, target = boxes[arrow.source], boxes[arrow.target]
        if arrow.source == arrow.target:
            start, end = source.centre - 9, source.centre + 9
        else:
            start = _port(arrow.source, arrow.target, lane, lanes, boxes)
            end = _port(arrow.target, arrow.source, lane, lanes, boxes)
        lane_y = direction * (clearance + lane * LANE_HEIGHT)
        start_y, end_y = direction * source.height / 2, direction * target.height / 2
        path = _path_by_lane((start, start_y), (end, end_y), lane_y)
        lines.append(Line(path, arrow.tooltip, arrow.mark, arrow.numbers))

        if arrow.bundle not in labelled_bundles:
            labelled_bundles.add(arrow.bundle)
            would_hide_line = text_width(arrow.label) + 20 > abs(end - start)
            label_y = lane_y + direction * 11 if would_hide_line else lane_y
            bundle = [each for each in lanes if each.bundle == arrow.bundle]
            numbers = tuple(number for each in bundle for number in each.numbers)
            labels.append(Label(arrow.label, (start + end) / 2, label_y, arrow.mark, numbers))
    return lines, labels


def _port(state: int, other: int, lane: int, lanes: dict[Arrow, int], boxes: list[Box]) -> float:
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
    return round(boxes[state].centre + side * from_centre, 1)


def _path_by_lane(start: tuple[float, float], end: tuple[float, float], lane_y: float) -> str:
    """Out from one box, along the lane and back to another, with rounded corners."""
    (start_x, start_y), (end_x, end_y) = start, end
    corner_x = min(_CORNER_RADIUS, abs(end_x - start_x) / 2)
    if end_x <= start_x:
        corner_x = -corner_x
    corner_y = _CORNER_RADIUS if lane_y > 0 else -_CORNER_RADIUS
    return (
        f"M{start_x:g},{start_y} V{lane_y - corner_y} "
        f"Q{start_x:g},{lane_y} {start_x + corner_x:g},{lane_y} "
        f"H{end_x - corner_x:g} "
        f"Q{end_x:g},{lane_y} {end_x:g},{lane_y - corner_y} "
        f"V{end_y + corner_y / 4}"
    )
