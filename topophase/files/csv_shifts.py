"""Notices a comma that was meant as text, and that has pushed a row's cells to the right.

A row with more filled cells than the header is plainly wrong. If its last cells were empty or left
off, there are only two signs: the row is longer than others, or one comma in it has a space after
it, as in a sentence. Either may just be how the file is written, which only the whole file shows.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..models.errors import InvalidInput

_REST_OF_A_NUMBER = re.compile(r"\d{3} \w")  # As in "costs 1,200 euros".
_ENOUGH_FOR_A_HABIT = 3


class _Suspect(NamedTuple):
    """A cell that may be the rest of the cell before it."""

    column: int
    is_sentence: bool  # It reads as more of the content.


class ShiftCheck:
    """For a table whose header is written as `header`, has `width` cells, and names the content.

    Call `see` for each row, and then `finish`.
    """

    def __init__(self, header: str, delimiter: str, width: int, content_column: int) -> None:
        self._delimiter = delimiter
        self._width = width
        self._content_column = content_column
        self._spaces_matter = delimiter != "\t" and f"{delimiter} " not in header
        self._quoted_cell = re.compile(rf'(?<![^{re.escape(delimiter)}]) *+"(?:[^"]++|"")*+"')
        self._rows = 0
        self._rows_with_quoted_commas = 0
        self._first_by_length: dict[int, str] = {}  # The place of a row with that many cells.
        self._shortest_with_room: int | None = None  # Of the rows whose last column is empty.
        self._spaced: Counter[int] = Counter()  # By column: the cells that start with a space.
        self._suspects: dict[_Suspect, str] = {}  # The place of the first of each sort.

    def see(self, place: str, text: str, cells: Sequence[str]) -> None:
        """`cells` are what `text` was read as."""
        if any(cell.strip() for cell in cells[self._width :]):
            raise self._too_many_cells(place, len(cells))
        self._rows += 1
        self._first_by_length.setdefault(len(cells), place)
        if len(cells) < self._width or not cells[self._width - 1].strip():
            length = max(len(cells), self._width)
            self._shortest_with_room = min(length, self._shortest_with_room or length)
        if any(self._delimiter in cell for cell in cells):
            self._rows_with_quoted_commas += 1
        if self._spaces_matter:
            written = self._quoted_cell.sub('"', text) if '"' in text else text
            for suspect in self._suspects_in(written.rstrip("\n").split(self._delimiter)):
                self._suspects.setdefault(suspect, place)

    def finish(self, warn: Callable[[str], None]) -> None:
        is_even = self._first_by_length.keys() == {self._width}
        # Then a program wrote it, and a space at the start of a cell is most likely just that.
        is_careful = is_even and self._rows_with_quoted_commas >= _ENOUGH_FOR_A_HABIT
        for (column, is_sentence), place in self._suspects.items():
            message = (
                f"{place}: cell {column + 1} looks like the rest of cell {column}, cut off at a "
                f"{self._delimiter!r}. If it is, put the whole text in double quotes; if not, put "
                f"cell {column + 1} in quotes"
            )
            is_habit = self._spaced[column] == self._rows >= _ENOUGH_FOR_A_HABIT
            if (is_sentence or not is_even) and not (is_habit or is_careful):
                raise InvalidInput(message)
            if is_sentence or not is_habit:
                warn(message)
        longest = max(self._first_by_length, default=0)
        if self._shortest_with_room and longest > self._shortest_with_room:
            raise self._too_many_cells(self._first_by_length[longest], longest)

    def _suspects_in(self, cells: Sequence[str]) -> list[_Suspect]:
        """`cells` are as they were written, with a lone quote for each that was quoted."""
        filled = [column for column, cell in enumerate(cells) if column and cell.strip()]
        spaced = [column for column in filled if cells[column].startswith(" ")]
        self._spaced.update(spaced)
        if len(spaced) == len(filled) > 1:
            return []  # Whoever typed this row puts a space after every comma.
        suspects = []
        after_content = self._content_column + 1
        if (
            after_content in filled
            and cells[self._content_column][-1:].isdigit()
            and _REST_OF_A_NUMBER.match(cells[after_content])
        ):
            suspects.append(_Suspect(after_content, is_sentence=False))
        for column in spaced:
            before = cells[column - 1]
            if column == after_content and before != '"':
                goes_on = column < filled[-1] or len(cells[column].split()) > 2
                suspects.append(_Suspect(column, is_sentence=goes_on))
            elif any(map(str.isalpha, before)):  # A number or a quoted cell is whole.
                suspects.append(_Suspect(column, is_sentence=False))
        return suspects

    def _too_many_cells(self, place: str, count: int) -> InvalidInput:
        return InvalidInput(
            f"{place}: this row has {count} cells and the header has {self._width}; put a cell "
            f"that holds {self._delimiter!r} in double quotes, or delete the cells that are over"
        )
