"""CSV as spreadsheets save it: any common delimiter, with titles and empty rows about."""

import csv
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from ..models.errors import InvalidInput
from .csv_extras import ExtraLines
from .csv_header import LINES_NEEDED, LONGEST_LINE, HeaderFinder
from .csv_quotes import QuoteCheck
from .csv_shifts import ShiftCheck
from .doubts import Doubts
from .headings import Vocabulary, plain
from .source import Source

_PAST_THE_HEADINGS = (
    "this row has a value after the last heading, so its cells may have shifted. If so, put the "
    "cell that was cut in double quotes; if not, give that column a heading"
)


class _Record(NamedTuple):
    """A quoted cell can stretch one record over many lines."""

    place: str
    lines: list[str]
    cells: list[str]


class _Start(NamedTuple):
    """The lines in which the header is looked for, the number of the first, and those after."""

    head: list[str]
    line: int
    rest: Iterator[str]

    def finder(self, source: Source, vocabulary: Vocabulary) -> HeaderFinder:
        return HeaderFinder(self.head, source.name, self.line, vocabulary)


def rows(
    source: Source,
    vocabulary: Vocabulary,
    warn: Callable[[str], None] = lambda _: None,
    otherwise: Vocabulary | None = None,
) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row's place, and its cells by heading.

    Some faults show only against the rest of the file, so an error may come after its row.
    `otherwise` is the vocabulary for a table whose header is not known by the first.
    """
    start = _start(source)
    if otherwise and not start.finder(source, vocabulary).names_content():
        vocabulary = otherwise
    delimiter, records = _from_header_on(source, start, vocabulary, warn)
    header = next(records)
    headings = headings_of(header)
    content_column = [plain(name) in vocabulary.content for name in headings].index(True)
    last_named = max(column for column, cell in enumerate(header.cells) if cell.strip())
    doubts = Doubts()
    extras = ExtraLines(header.place, header.cells, vocabulary, doubts)
    quotes = QuoteCheck(header.lines[0], delimiter, len(headings), doubts)
    shifts = ShiftCheck(header.lines[0], delimiter, len(headings), content_column)
    for place, lines, cells in records:
        if not extras.is_row(place, cells):
            continue
        quotes.check(place, lines, cells)
        shifts.see(place, "".join(lines), cells)
        if any(cell.strip() for cell in cells[last_named + 1 :]):
            doubts.add(place, _PAST_THE_HEADINGS)
        yield place, dict(zip_longest(headings, cells[: len(headings)], fillvalue=""))
    shifts.finish(warn)
    for message in doubts.warnings():
        warn(message)


def from_header_on(
    source: Source, vocabulary: Vocabulary, warn: Callable[[str], None]
) -> tuple[str, Iterator[_Record]]:
    """The delimiter, and the records, of which the header is the first."""
    return _from_header_on(source, _start(source), vocabulary, warn)


def _start(source: Source) -> _Start:
    first_line = source.line
    # Windows' `copy` ends a file with ^Z.
    lines = (line.rstrip("\x1a") for line in source.lines())
    head, too_long = [], []
    for line in islice(lines, LINES_NEEDED):
        if len(line) > LONGEST_LINE:
            too_long.append(line)
            break
        head.append(line)
    return _Start(head, first_line, chain(too_long, lines))


def _from_header_on(
    source: Source, start: _Start, vocabulary: Vocabulary, warn: Callable[[str], None]
) -> tuple[str, Iterator[_Record]]:
    offset, delimiter, _ = start.finder(source, vocabulary).find(warn)
    lines = chain(start.head[offset:], start.rest)
    return delimiter, _records(source, lines, start.line + offset, delimiter)


def headings_of(header: _Record) -> list[str]:
    headings = [cell.strip() or f"column {number}" for number, cell in enumerate(header.cells, 1)]
    for heading, count in Counter(map(str.casefold, headings)).items():
        if count > 1:
            raise InvalidInput(f"{header.place}: two columns are named {heading[:40]!r}")
    return headings


def _records(
    source: Source, lines: Iterable[str], number: int, delimiter: str
) -> Iterator[_Record]:
    """The records in `lines`, which start on the line `number` of `source`."""
    taken: list[str] = []
    record_size = 0

    def lines_within_limit() -> Iterator[str]:
        nonlocal record_size
        for line in lines:
            taken.append(line)
            record_size += len(line)
            if record_size > source.limit:
                raise csv.Error("too long")
            yield line

    reader = csv.reader(
        lines_within_limit(), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    while True:
        place = f"{source.name}:{number + reader.line_num}"
        taken, record_size = [], 0
        # The limit is a setting of the whole process, so it is put back after each record.
        usual_limit = csv.field_size_limit(source.limit)
        try:
            cells = next(reader, None)
        except csv.Error:
            raise InvalidInput(
                f'{place}: a quoted cell is not closed properly; inside quotes, write " as ""'
            ) from None
        finally:
            csv.field_size_limit(usual_limit)
        if cells is None:
            return
        yield _Record(place, taken, cells)
