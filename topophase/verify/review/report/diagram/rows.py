"""Places boxes side by side, with room for the arrows between them."""

from attrs import evolve

from .arrows import Arrow
from .routing import (
    DOWN,
    LANE_HEIGHT,
    UP,
    assign_lanes,
    route_in_lanes,
    route_straight,
    straight_arrows,
)
from .shapes import Box, Row, text_width

_BOX_GAP = 26
_LEFT_MARGIN = 30
_RIGHT_MARGIN = 14
_MAX_WIDTH = 960


def row_of(unplaced: list[Box], arrows: list[Arrow], has_entry: bool) -> Row:
    straight = straight_arrows(arrows)
    boxes = _placed(unplaced, make_room_for=arrows)
    if boxes[-1].right + _BOX_GAP > _MAX_WIDTH:
        # Close up the row, and put every label in a lane.
        straight = []
        boxes = _placed(unplaced, make_room_for=[])

    curved = [arrow for arrow in arrows if arrow not in straight]
    above = assign_lanes([arrow for arrow in curved if arrow.source <= arrow.target], boxes)
    below = assign_lanes([arrow for arrow in curved if arrow.source > arrow.target], boxes)
    straight_lines, straight_labels = route_straight(straight, boxes)
    upper_lines, upper_labels = route_in_lanes(above, boxes, UP)
    lower_lines, lower_labels = route_in_lanes(below, boxes, DOWN)
    labels = straight_labels + upper_labels + lower_labels

    half_height = max(box.height for box in boxes) / 2
    middle = _room_for(above) + half_height
    label_lefts = [label.x - label.width / 2 for label in labels]
    label_rights = [label.x + label.width / 2 for label in labels]
    indent = max(0, 4 - min(label_lefts, default=4))
    return Row(
        width=indent + max([boxes[-1].right, *label_rights]) + _RIGHT_MARGIN,
        height=middle + half_height + _room_for(below),
        indent=indent,
        middle=middle,
        boxes=boxes,
        lines=straight_lines + upper_lines + lower_lines,
        labels=labels,
        has_entry=has_entry,
    )


def _room_for(lanes: dict[Arrow, int]) -> int:
    """The last lane may have a label on its far side."""
    return LANE_HEIGHT * max(lanes.values()) + 21 if lanes else 10


def _placed(unplaced: list[Box], make_room_for: list[Arrow]) -> list[Box]:
    """Far enough apart for the labels of these arrows between neighbours."""
    boxes = []
    left = float(_LEFT_MARGIN)
    for position, box in enumerate(unplaced):
        boxes.append(evolve(box, left=left))
        to_or_from_next = [each for each in make_room_for if each.ends == (position, position + 1)]
        widest_label = max((text_width(arrow.label) for arrow in to_or_from_next), default=0)
        left += box.width + _BOX_GAP + widest_label
    return boxes
