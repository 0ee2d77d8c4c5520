"""Notices quotes that were meant as text, and that have joined several rows into one.

A program that writes cells without quoting them can leave a `"` at the start of one cell and at the
end of a later one. That is valid CSV, for one long cell. What gives it away is that each line
would be a whole row if the quotes were ordinary characters.
"""

import re
from collections.abc import Sequence

from ..models.errors import InvalidInput
from .csv_header import form

_NUMBER_WITH_COMMAS = re.compile(r"(?<![\d:/-])\d{1,3}(,\d{3})+(?![\d,:/-])")


class QuoteCheck:
    """For a table whose header is written as `header`, and has `width` cells."""

    def __init__(self, header: str, delimiter: str, width: int) -> None:
        self._delimiter = delimiter
        self._width = width
        # Whatever quoted the header knows how to quote.
        self._is_trusted = width == 1 or header.lstrip().startswith('"')
        # In a sentence, a comma has a space or the end of the line after it.
        is_ever_prose = delimiter != "\t" and f"{delimiter} " not in header
        self._between = re.compile(re.escape(delimiter) + (r'(?!\s|"?$)' if is_ever_prose else ""))

    def check(self, place: str, lines: Sequence[str], cells: Sequence[str]) -> None:
        """`cells` are what `lines`, one record, was read as."""
        if self._is_trusted or '"' not in lines[0]:
            return
        if len(lines) > 1 and self._are_rows(lines):
            joined = f"{len(lines)} lines that each look like a row"
        elif len(lines) == 1 and len(cells) < self._width == len(self._split(lines[0])):
            joined = "what look like several cells"
        else:
            return
        raise InvalidInput(
            f"{place}: a pair of quotes joins {joined}. If they are part of the text, put each "
            'such cell in quotes, and write its own " as "". If it is one cell, put the names in '
            "the header in quotes to say so"
        )

    def _are_rows(self, lines: Sequence[str]) -> bool:
        first, *others = (self._split(line) for line in lines if line.strip())
        key = "" if '"' in first[0] else first[0]  # Often an id or a date.
        are_rows = [self._is_row(cells, key, len(first)) for cells in others]
        # One row among many may have a fault of its own.
        return are_rows[-1] and 2 * sum(are_rows) > len(are_rows)

    def _is_row(self, cells: Sequence[str], key: str, first_width: int) -> bool:
        if _has_digit(key) and len(cells) > 1 and form(cells[0]) == form(key):
            return True
        if _has_digit(key) and cells[0] and not _has_digit(cells[0]):
            return False
        return min(len(cells), first_width) >= self._width

    def _split(self, line: str) -> list[str]:
        """The cells that the line would have if quotes meant nothing."""
        text = line.rstrip("\n")
        if self._delimiter == ",":
            text = _NUMBER_WITH_COMMAS.sub("0", text)
        cells = self._between.split(text)
        if len(cells) > 1 and cells[-1].endswith(self._delimiter):
            cells.append("")  # After other cells, a final comma stands before an empty one.
        return cells


def _has_digit(text: str) -> bool:
    return re.search(r"\d", text) is not None
