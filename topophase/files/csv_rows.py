"""CSV as spreadsheets save it: any common delimiter, with titles and empty rows about."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from ..models.errors import InvalidInput
from .source import Source

_DELIMITERS = ",;\t|"
_TITLE_LINES = 50
_LONGEST_HEADER = 20_000


def rows(
    source: Source, is_header: Callable[[Sequence[str]], bool], advice: str
) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row's place, and its cells by heading. The header is the first line that looks it."""
    lines = source.lines()
    top: list[str] = []
    for number, line in enumerate(islice(lines, _TITLE_LINES), source.line):
        if len(line) > _LONGEST_HEADER:
            break
        splits = [(_cells(line, delimiter), delimiter) for delimiter in _DELIMITERS]
        if fitting := [split for split in splits if is_header(split[0])]:
            header, delimiter = max(fitting, key=lambda split: len(split[0]))
            yield from _body(source, lines, number, header, delimiter)
            return
        top = max([top, *(cells for cells, _ in splits)], key=lambda cells: sum(map(bool, cells)))
    seen = ", ".join(repr(cell[:30]) for cell in top[:12])
    raise InvalidInput(f"{source.name}:1: {advice}" + f" The first row has {seen}." * bool(top))


def _cells(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _body(
    source: Source, lines: Iterable[str], header_line: int, header: list[str], delimiter: str
) -> Iterator[tuple[str, dict[str, str]]]:
    named = [heading.casefold() for heading in header if heading]
    if len(set(named)) < len(named):
        twice = next(heading for heading in named if named.count(heading) > 1)
        raise InvalidInput(f"{source.name}:{header_line}: two columns are named {twice[:40]!r}")
    records = _records(source, lines, delimiter)
    for place, cells in records:
        filled = [cell.strip(" \t\n\ufeff\x1a").casefold() for cell in cells]
        # Joining two files repeats the header.
        if any(filled) and [cell for cell in filled if cell] != named:
            if any(filled[len(header) :]):
                raise InvalidInput(
                    f"{place}: this row has {len(cells)} cells and the header has {len(header)}; "
                    f"put a cell that holds {delimiter!r} in double quotes"
                )
            headings = (heading or f"column {n}" for n, heading in enumerate(header, 1))
            yield place, dict(zip(headings, [*cells, *[""] * len(header)], strict=False))


def _records(
    source: Source, lines: Iterable[str], delimiter: str
) -> Iterator[tuple[str, list[str]]]:
    size = 0

    def counted() -> Iterator[str]:
        nonlocal size
        for line in lines:
            if (size := size + len(line)) > source.limit:
                raise csv.Error("too long")
            yield line

    reader = csv.reader(counted(), delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        place, size = source.place, 0
        usual = csv.field_size_limit(source.limit)  # A setting of the whole process.
        try:
            cells = next(reader, None)
        except csv.Error:
            raise InvalidInput(
                f'{place}: a quoted cell is not closed properly; inside quotes, write " as ""'
            ) from None
        finally:
            csv.field_size_limit(usual)
        if cells is None:
            return
        yield place, cells
