"""Finds the header among the first lines of a table.

A header names the content: "text", say. So may a title above it, or a cell of the data. The lines
around it tell which it is. One sign that it is data gives a warning, and two an error.
"""

import csv
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..models.errors import InvalidInput
from .foreign import NoHeader
from .headings import Vocabulary, plain

LINES_NEEDED = 70  # Those that can be the header, and some rows to compare it with.
LONGEST_LINE = 20_000

_TITLE_LINES = 50  # How far down the header is looked for.
_DELIMITERS = ",;\t|"
_DIGITS = re.compile(r"\d+")
_YEAR = re.compile(r"(19|20)\d\d")
_ONE_WORD = re.compile(r"[A-Za-z_/-]{1,20}")


class Header(NamedTuple):
    """`offset` is how many lines come before it."""

    offset: int
    delimiter: str
    cells: list[str]


class HeaderFinder:
    """`lines` are the first of the file `name`, and start on its line `first_line`."""

    def __init__(
        self, lines: Sequence[str], name: str, first_line: int, vocabulary: Vocabulary
    ) -> None:
        self._lines = lines
        self._name = name
        self._first_line = first_line
        self._vocabulary = vocabulary

    def names_content(self) -> bool:
        """Whether any line could be the header."""
        return any(map(self._candidate, range(min(len(self._lines), _TITLE_LINES))))

    def find(self, warn: Callable[[str], None]) -> Header:
        offsets = range(min(len(self._lines), _TITLE_LINES))
        candidates = [found for offset in offsets if (found := self._candidate(offset))]
        if not candidates:
            raise self._no_header()
        header, *later = candidates
        header = next((each for each in later if self._is_title(header, of=each)), header)
        self._refuse_title(header)
        self._check_is_no_data(header, warn)
        if above := [each for each in range(header.offset) if self._may_be_a_row(each, header)]:
            warn(
                f"{self._place(header)}: this was read as the header, and the lines above it were "
                f"left out, though line {self._first_line + above[0]} may be a row"
            )
        return header

    def _candidate(self, offset: int) -> Header | None:
        """The line as a header, with the delimiter that gives most cells, if it names content."""
        readings = [Header(offset, each, self._cells(offset, each)) for each in _DELIMITERS]
        content = self._vocabulary.content
        fitting = [each for each in readings if not content.isdisjoint(map(plain, each.cells))]
        return max(fitting, key=lambda each: len(each.cells), default=None)

    def _is_title(self, line: Header, of: Header) -> bool:
        """Whether a later line is wider than this one, and more of a header."""
        if self._count_known(line.cells) > 1 or len(_filled(of.cells)) <= len(_filled(line.cells)):
            return False
        if self._count_known(of.cells) > 1:
            return not self._repeats_a_form(of)
        return len(_filled(line.cells)) == 1 and self._starts_a_table(of.offset, of.delimiter)

    def _refuse_title(self, header: Header) -> None:
        """One name alone is a title if another header follows, even one that names no content."""
        following = self._offsets_below(header.offset)
        if len(_filled(header.cells)) > 1 or not following:
            return
        offset = following[0]
        other = self._candidate(offset)
        is_other_name = other and _names(other.cells) != _names(header.cells)
        if (other and is_other_name and len(_filled(other.cells)) == 1) or any(
            self._starts_a_table(offset, delimiter) for delimiter in _DELIMITERS
        ):
            raise InvalidInput(
                f"{self._place(header)}: this could be the header, or a title above a header on "
                f"line {self._first_line + offset}. If it is a title, name the column of text with "
                "--column content=NAME; if not, add an id column"
            )

    def _check_is_no_data(self, header: Header, warn: Callable[[str], None]) -> None:
        name = header.cells[self._content_column(header)]
        doubt = (
            f"{self._place(header)}: this is the first line to name the content, as {name[:40]!r}"
        )
        advice = "Give the table a header, and name its column of text with --column content=NAME"
        if self._is_data(header):
            raise InvalidInput(
                f"{doubt}, but it looks like a row of data. {advice}. If this is the header, name "
                "its column so, and delete any lines above it"
            )
        if not self._is_plainly_a_header(header) and self._has_values(header):
            warn(f"{doubt}, so it was read as the header. Is it a row of data? {advice}")

    def _is_data(self, header: Header) -> bool:
        rows_above = sum(self._is_as_wide(offset, header) for offset in self._just_above(header))
        if self._is_plainly_a_header(header):
            return rows_above > 0 and self._has_values(header)
        if len(header.cells) == 1:
            # One line above is most likely a title. More are a header and its rows.
            return len(self._just_above(header)) > 1
        return rows_above + self._repeats_a_form(header) + bool(self._categories(header)) > 1

    def _has_values(self, header: Header) -> bool:
        """Whether the line has what a row would have, and a header seldom does."""
        if len(header.cells) == 1:
            return False
        categories = self._categories(header)
        has_sentence = any(len(cell.split()) > 2 for cell in header.cells)
        recurs = header.cells[self._content_column(header)] in categories
        return recurs or (has_sentence and bool(categories)) or self._repeats_a_form(header)

    def _may_be_a_row(self, offset: int, header: Header) -> bool:
        """Whether a line has something in the column of text, or is a list of cells."""
        if not self._has_text(offset) or self._lines[offset].startswith("sep="):
            return False
        if any(self._cells(offset, header.delimiter)[self._content_column(header) :]):
            return True
        return any(
            len(_filled(self._cells(offset, each))) > 1 and not self._is_prose(offset, each)
            for each in _DELIMITERS
        )

    def _is_plainly_a_header(self, header: Header) -> bool:
        """A cell of data may well say "text", but hardly "content", or two such names."""
        name = plain(header.cells[self._content_column(header)])
        is_chosen = name in self._vocabulary.chosen
        return is_chosen or name == "content" or self._count_known(header.cells) > 1

    def _repeats_a_form(self, header: Header) -> bool:
        """Whether a cell is like its neighbours in the column but for its digits, as ids are."""
        neighbours = [*self._just_above(header)[-1:], *self._offsets_below(header.offset)[:1]]
        return any(
            _DIGITS.search(cell) and form(cell) == form(other) and not _YEAR.fullmatch(cell)
            for offset in neighbours
            for cell, other in zip(
                header.cells, self._cells(offset, header.delimiter), strict=False
            )
        )

    def _categories(self, header: Header) -> list[str]:
        """The cells below "text", if each is one word, as "image" and "video" would be."""
        column = self._content_column(header)
        rows = [self._cells(each, header.delimiter) for each in self._offsets_below(header.offset)]
        words = [row[column] for row in rows if len(row) > column and row != header.cells]
        return words if all(map(_ONE_WORD.fullmatch, words)) else []

    def _starts_a_table(self, offset: int, delimiter: str) -> bool:
        """Whether this line has short names, and the next has as many cells."""
        names = _filled(self._cells(offset, delimiter))
        below = self._offsets_below(offset)
        if len(names) < 2 or not below or any(len(name.split()) > 3 for name in names):
            return False
        if len(self._cells(below[0], delimiter)) < len(names):
            return False
        if self._count_known(names) > 1:
            return True
        return not self._is_prose(offset, delimiter) and not any(map(str.isdigit, names))

    def _is_as_wide(self, offset: int, header: Header) -> bool:
        """A title such as "Notes, January" is no row, unless the table has such spaces too."""
        delimiter = header.delimiter
        if self._is_prose(offset, delimiter) and not self._is_prose(header.offset, delimiter):
            return False
        return len(_filled(self._cells(offset, delimiter))) >= max(2, len(_filled(header.cells)))

    def _is_prose(self, offset: int, delimiter: str) -> bool:
        return f"{delimiter} " in self._lines[offset]

    def _just_above(self, header: Header) -> range:
        """The lines between the last empty one and the header. Excel's `sep=;` counts as empty."""
        start = header.offset
        while start and self._has_text(start - 1) and not self._lines[start - 1].startswith("sep="):
            start -= 1
        return range(start, header.offset)

    def _offsets_below(self, offset: int) -> list[int]:
        return [each for each in range(offset + 1, len(self._lines)) if self._has_text(each)]

    def _has_text(self, offset: int) -> bool:
        return bool(self._lines[offset].strip(f'{_DELIMITERS} "\n'))

    def _content_column(self, header: Header) -> int:
        return [plain(cell) in self._vocabulary.content for cell in header.cells].index(True)

    def _count_known(self, cells: Sequence[str]) -> int:
        return len(_names(cells) & self._vocabulary.known)

    def _cells(self, offset: int, delimiter: str) -> list[str]:
        reader = csv.reader([self._lines[offset]], delimiter=delimiter, skipinitialspace=True)
        return [cell.strip() for cell in next(reader, [])]

    def _place(self, header: Header) -> str:
        return f"{self._name}:{self._first_line + header.offset}"

    def _no_header(self) -> InvalidInput:
        message = f"{self._name}:1: {self._vocabulary.advice}"
        readings = (self._cells(n, each) for n in range(len(self._lines)) for each in _DELIMITERS)
        # The best guess at what was meant as the header.
        if fullest := max(readings, key=lambda cells: len(_filled(cells)), default=None):
            seen = ", ".join(repr(cell[:30]) for cell in fullest[:12])
            message += f" The first row has {seen}. If that is data, add a header above it."
        return NoHeader(message)


def form(cell: str) -> str:
    """What the ids, or the dates, of one column have in common: "n12" and "n7" both give "n0"."""
    return _DIGITS.sub("0", cell.strip())


def _filled(cells: Sequence[str]) -> list[str]:
    return [cell for cell in cells if cell]


def _names(cells: Sequence[str]) -> set[str]:
    return {plain(cell) for cell in cells if cell}
