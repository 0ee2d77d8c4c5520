"""CSV as spreadsheets save it: any common delimiter, with titles and empty rows about."""

import csv
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, zip_longest

from ..models.errors import InvalidInput
from .source import Source

_DELIMITERS = ",;\t|"
_TITLE_LINES = 50  # How far down the header is looked for.
_LONGEST_HEADER = 20_000


def rows(
    source: Source, is_header: Callable[[Sequence[str]], bool], advice: str
) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row's place, and its cells by heading.

    The header is the first line whose cells `is_header` accepts. If there is none, the error
    gives `advice`.
    """
    header, delimiter = _find_header(source, is_header, advice)
    named = [heading.casefold() for heading in header if heading]
    headings = [heading or f"column {number}" for number, heading in enumerate(header, 1)]
    for place, cells in _records(source, delimiter):
        trimmed = [cell.strip(" \t\n\ufeff\x1a").casefold() for cell in cells]
        filled = [cell for cell in trimmed if cell]
        if not filled or filled == named:  # Joining two files repeats the header.
            continue
        if any(trimmed[len(header) :]):
            raise InvalidInput(
                f"{place}: this row has {len(cells)} cells and the header has {len(header)}; "
                f"put a cell that holds {delimiter!r} in double quotes"
            )
        yield place, dict(zip_longest(headings, cells[: len(header)], fillvalue=""))


def _find_header(
    source: Source, is_header: Callable[[Sequence[str]], bool], advice: str
) -> tuple[list[str], str]:
    """Read up to the end of the header. Returns its cells, and the delimiter that gives most."""
    fullest: list[str] = []  # The best guess at what was meant as the header.
    for number, line in enumerate(islice(source.lines(), _TITLE_LINES), source.line):
        if len(line) > _LONGEST_HEADER:
            break
        cells_by = {delimiter: _cells(line, delimiter) for delimiter in _DELIMITERS}
        fitting = [delimiter for delimiter, cells in cells_by.items() if is_header(cells)]
        if fitting:
            delimiter = max(fitting, key=lambda each: len(cells_by[each]))
            _refuse_repeats(cells_by[delimiter], f"{source.name}:{number}")
            return cells_by[delimiter], delimiter
        fullest = max(fullest, *cells_by.values(), key=_count_filled)
    message = f"{source.name}:1: {advice}"
    if fullest:
        seen = ", ".join(repr(cell[:30]) for cell in fullest[:12])
        message += f" The first row has {seen}."
    raise InvalidInput(message)


def _cells(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _count_filled(cells: list[str]) -> int:
    return len([cell for cell in cells if cell])


def _refuse_repeats(header: list[str], place: str) -> None:
    counts = Counter(heading.casefold() for heading in header if heading)
    for heading, count in counts.items():
        if count > 1:
            raise InvalidInput(f"{place}: two columns are named {heading[:40]!r}")


def _records(source: Source, delimiter: str) -> Iterator[tuple[str, list[str]]]:
    """The place and cells of each record, which a quoted cell can stretch over many lines."""
    record_size = 0

    def lines_within_limit() -> Iterator[str]:
        nonlocal record_size
        for line in source.lines():
            record_size += len(line)
            if record_size > source.limit:
                raise csv.Error("too long")
            yield line

    reader = csv.reader(
        lines_within_limit(), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    while True:
        place = source.place
        record_size = 0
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
        yield place, cells
