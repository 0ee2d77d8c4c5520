"""Notices a comma that was meant as text, and that has pushed a row's cells to the right.

A row with more filled cells than the header is plainly wrong. If its last cells were empty or left
off, there are only two signs: the row is longer than others, or one comma in it has a space after
it, as in a sentence. Either may just be how the file is written, which only the whole file shows.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ..models.errors import InvalidInput

_REST_OF_A_NUMBER = re.compile(r"\d{3} \w")  # As in "costs 1,200 euros".
_ENOUGH_FOR_A_HABIT = 3


class _Suspect(NamedTuple):
    place: str
    column: int
    is_sentence: bool  # The cell reads as more of the content.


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
        self._first_by_length: dict[int, str] = {}
        self._shortest_with_room: int | None = None  # Of the rows whose last column is empty.
        self._quotes_its_delimiters = False
        self._spaced: Counter[int] = Counter()  # By column: the cells that start with a space.
        self._suspects: dict[tuple[int, bool], _Suspect] = {}  # The first of each sort.

    def see(self, place: str, text: str, cells: Sequence[str]) -> None:
        """`cells` are what `text` was read as."""
        if any(cell.strip() for cell in cells[self._width :]):
            raise self._too_many_cells(place, len(cells))
        self._rows += 1
        self._first_by_length.setdefault(len(cells), place)
        if len(cells) < self._width or not cells[self._width - 1].strip():
            length = max(len(cells), self._width)
            self._shortest_with_room = min(length, self._shortest_with_room or length)
        if '"' in text:
            self._quotes_its_delimiters |= any(self._delimiter in cell for cell in cells)
            text = self._quoted_cell.sub('"', text)
        if self._spaces_matter:
            self._look_at_spaces(place, text.rstrip("\n").split(self._delimiter))

    def finish(self) -> None:
        is_even = self._first_by_length.keys() == {self._width}
        for place, column, is_sentence in self._suspects.values():
            if self._spaced[column] == self._rows >= _ENOUGH_FOR_A_HABIT:
                continue
            if not is_even or (is_sentence and not self._quotes_its_delimiters):
                raise InvalidInput(
                    f"{place}: cell {column + 1} looks like the rest of cell {column}, cut off at "
                    f"a {self._delimiter!r}. If it is, put the whole text in double quotes; if "
                    f"not, put cell {column + 1} in quotes"
                )
        longest = max(self._first_by_length, default=0)
        if self._shortest_with_room and longest > self._shortest_with_room:
            raise self._too_many_cells(self._first_by_length[longest], longest)

    def _look_at_spaces(self, place: str, cells: Sequence[str]) -> None:
        """`cells` are as they were written, with a lone quote for each that was quoted."""
        filled = [column for column, cell in enumerate(cells) if column and cell.strip()]
        spaced = [column for column in filled if cells[column].startswith(" ")]
        self._spaced.update(spaced)
        if len(spaced) == len(filled) > 1:
            return  # Whoever typed this row puts a space after every comma.
        after_content = self._content_column + 1
        if (
            after_content in filled
            and cells[self._content_column][-1:].isdigit()
            and _REST_OF_A_NUMBER.match(cells[after_content])
        ):
            self._suspect(place, after_content, is_sentence=False)
        for column in spaced:
            if not any(map(str.isalpha, cells[column - 1])) and column != after_content:
                continue  # An id, a number or a quoted cell is whole.
            if cells[column - 1] != '"':
                goes_on = column < filled[-1] or len(cells[column].split()) > 2
                self._suspect(place, column, is_sentence=column == after_content and goes_on)

    def _suspect(self, place: str, column: int, is_sentence: bool) -> None:
        self._suspects.setdefault((column, is_sentence), _Suspect(place, column, is_sentence))

    def _too_many_cells(self, place: str, count: int) -> InvalidInput:
        return InvalidInput(
            f"{place}: this row has {count} cells and the header has {self._width}; put a cell "
            f"that holds {self._delimiter!r} in double quotes, or delete the cells that are over"
        )
