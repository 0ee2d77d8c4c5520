"""Notices quotes that were meant as text, and that have joined several rows into one.

A program that writes cells without quoting them can leave a `"` at the start of one cell and at the
end of a later one. That is valid CSV, for one long cell. What gives it away is that each line
would be a whole row if the quotes were ordinary characters. A proper cell can look so by chance,
so the file is refused only where chance is a poor explanation.
"""

import re
from collections.abc import Sequence

from ..models.errors import InvalidInput
from .csv_header import form
from .doubts import Doubts

_NUMBER_WITH_COMMAS = re.compile(r"(?<![\d:/-])\d{1,3}(,\d{3})+(?![\d,:/-])")
_ADVICE = 'If they are part of the text, put each such cell in quotes, and write its own " as ""'


class QuoteCheck:
    """For a table whose header is written as `header`, and has `width` cells."""

    def __init__(self, header: str, delimiter: str, width: int, doubts: Doubts) -> None:
        self._delimiter = delimiter
        self._width = width
        self._doubts = doubts
        self._is_header_quoted = header.lstrip().startswith('"')
        is_spaced = delimiter != "\t" and f"{delimiter} " in header
        # With two columns, or a space after each comma, a line of prose can be as wide as a row.
        self._is_width_telling = width > 2 and not is_spaced
        # In a sentence, a comma has a space or the end of the line after it.
        is_ever_prose = delimiter != "\t" and not is_spaced
        self._between = re.compile(re.escape(delimiter) + (r"(?!\s|$)" if is_ever_prose else ""))

    def check(self, place: str, lines: Sequence[str], cells: Sequence[str]) -> None:
        """`cells` are what `lines`, one record, was read as."""
        if self._width == 1 or '"' not in lines[0]:
            return
        if self._is_header_quoted and any(f'"{self._delimiter}"' in line for line in lines):
            return  # Whatever wrote this quotes every cell.
        first, *others = (self._split(line) for line in lines if line.strip())
        if others:
            is_sure = self._are_rows(first, others)
            is_possible = self._ends_as_a_row(first, others[-1], len(cells))
            joined = f"{len(lines)} lines that each look like a row"
        else:
            is_sure = is_possible = len(cells) < self._width == len(first)
            joined = "what look like several cells"
        if is_sure and not self._is_header_quoted:
            raise InvalidInput(
                f"{place}: a pair of quotes joins {joined}. {_ADVICE}. If it is one cell, put the "
                "names in the header in quotes to say so"
            )
        if is_sure or is_possible:
            doubt = f"a pair of quotes made one cell of what may be several, or rows. {_ADVICE}"
            self._doubts.add(place, doubt)

    def _are_rows(self, first: Sequence[str], others: Sequence[Sequence[str]]) -> bool:
        are_rows = [self._is_row(first, cells) for cells in others]
        # One row among many may have a fault of its own.
        return are_rows[-1] and 2 * sum(are_rows) > len(are_rows)

    def _is_row(self, first: Sequence[str], cells: Sequence[str]) -> bool:
        key = _key(first)
        if key and len(cells) > 1 and form(cells[0]) == form(key):
            return True
        is_indented = bool(first[0]) and not cells[0]
        if is_indented or _lacks_key(first, cells):
            return False
        if first[-1].startswith('"'):
            return False  # A proper last cell starts just so, whatever its later lines have.
        return self._is_width_telling and min(len(cells), len(first)) >= self._width

    def _ends_as_a_row(self, first: Sequence[str], last: Sequence[str], count: int) -> bool:
        """Whether the last line alone has as many cells as the whole record, which has `count`."""
        if _lacks_key(first, last):
            return False
        # A quote that opens the first cell leaves no other cells to be missing from the last line.
        fewest = min(len(first), len(last)) if first[0].startswith('"') else len(last)
        return fewest >= max(2, min(count, self._width))

    def _split(self, line: str) -> list[str]:
        """The cells that the line would have if quotes meant nothing."""
        text = line.rstrip("\n")
        if self._delimiter == ",":
            text = _NUMBER_WITH_COMMAS.sub("0", text)
        cells = self._between.split(text)
        if len(cells) > 1 and cells[-1].endswith(self._delimiter):
            cells.append("")  # After other cells, a final comma stands before an empty one.
        return cells


def _key(first: Sequence[str]) -> str:
    """The id or date with which a record starts, if it does."""
    return first[0] if '"' not in first[0] and _has_digit(first[0]) else ""


def _lacks_key(first: Sequence[str], cells: Sequence[str]) -> bool:
    return bool(_key(first) and cells[0]) and not _has_digit(cells[0])


def _has_digit(text: str) -> bool:
    return re.search(r"\d", text) is not None
