"""What a diagram is made of. Lengths are in pixels.

Within a row, x runs from its left edge and y from the line through the middle of its boxes.
A `number` is a state's or a transition's place in the spec, by which the page's script finds it.
"""

from typing import Literal

from attrs import frozen

Mark = Literal["permitted", "refused", "changed"]  # How an edge differs from the old spec's.
Kind = Literal["plain", "final", "history", "compound", "parallel"]

_CHARACTER_WIDTH = 7.6  # In the diagram's monospaced font.


def text_width(text: str) -> int:
    return round(_CHARACTER_WIDTH * len(text))


@frozen
class Box:
    """A state."""

    name: str
    number: int | None  # `None` if only the old spec has it.
    kind: Kind
    width: float
    height: float
    regions: tuple["Region", ...] = ()
    left: float = 0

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
    numbers: tuple[int, ...]


@frozen
class Label:
    text: str
    x: float
    y: float
    mark: Mark | None
    numbers: tuple[int, ...]

    @property
    def width(self) -> int:
        """With a little room on each side, in which its line is hidden."""
        return text_width(self.text) + 6


@frozen
class Row:
    """States that have the same parent, and the arrows between them."""

    width: float
    height: float
    indent: float  # Room for a label that reaches past the left edge.
    middle: float  # From its top.
    boxes: list[Box]
    lines: list[Line]
    labels: list[Label]
    has_entry: bool  # Whether the first box is an initial state.


@frozen
class Region:
    """A row inside a box. A compound state has one, and a parallel state has one for each part."""

    name: str | None  # Only a part of a parallel state has one.
    number: int | None
    top: float  # From the top of the box.
    row_top: float
    row: Row


@frozen
class Diagram:
    name: str
    instances: int | None  # Of a `Many`.
    row: Row

    @property
    def width(self) -> float:
        return self.row.width

    @property
    def height(self) -> float:
        return self.row.height
