"""The rows of a log, one at a time.

`files.csv_rows.rows` also looks in every row for sentences that a comma has cut, which takes longer
than checking the event. A log is written by a program, so here its rows just have to be even.
"""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from decimal import Decimal
from typing import Any

from ...files import csv_rows, json_rows
from ...files.csv_extras import ExtraLines
from ...files.csv_quotes import QuoteCheck
from ...files.doubts import Doubts
from ...files.headings import Vocabulary, plain
from ...files.json_stream import without_repeats
from ...files.source import Source
from ...models.errors import InvalidInput, at
from .names import letters

# The line on which a row starts, the names of its columns, and its cells.
Row = tuple[int, tuple[str, ...], Sequence[Any]]

# A float would round an amount of money before its declared type is known.
_DECODER = json.JSONDecoder(object_pairs_hook=without_repeats, parse_float=Decimal)
_BLANKS = " \t\n\ufeff\x1a"


def rows(source: Source, needed: Collection[str], warn: Callable[[str], None]) -> Iterator[Row]:
    """`needed` are columns that the log must have, by which a table's header is found."""
    first = source.peek()
    if not first:
        return iter(())
    name = source.name.casefold()
    is_json = first in "{[" or name.endswith((".json", ".jsonl", ".ndjson"))
    if not is_json or name.endswith((".csv", ".tsv")):
        return _table(source, needed, warn)
    return _json_list(source) if first == "[" else _json_lines(source)


def _table(source: Source, needed: Collection[str], warn: Callable[[str], None]) -> Iterator[Row]:
    names = frozenset([*map(plain, needed), *map(letters, needed)])
    advice = f"found no header with the columns {' and '.join(map(repr, needed))}."
    vocabulary = Vocabulary(names, names, names, advice)
    delimiter, records = csv_rows.from_header_on(source, vocabulary, warn)
    header = next(records)
    headings = tuple(csv_rows.headings_of(header))
    width, doubts = len(headings), Doubts()
    extras = ExtraLines(header.place, header.cells, vocabulary, doubts)
    quotes = QuoteCheck(header.lines[0], delimiter, width, doubts)
    # How a second header or a rule starts. Only such lines need the slower look.
    odd_starts = {"", *(heading.casefold().strip("-:") for heading in headings)}
    last_named = max(column for column, cell in enumerate(header.cells) if cell.strip())
    usual_length = 0
    for place, lines, cells in records:
        if not any(cells):
            continue
        start = cells[0].strip(_BLANKS + '-:"').casefold()
        if start in odd_starts and not extras.is_row(place, cells):
            continue
        quotes.check(place, lines, cells)
        if len(cells) < width:
            cells += [""] * (width - len(cells))
        # Some programs end every row with a delimiter. One row that is longer has been cut.
        usual_length = usual_length or len(cells)
        if len(cells) != usual_length or "".join(cells[last_named + 1 :]).strip():
            raise InvalidInput(
                f"{place}: the rows up to here do not all fit the header's {last_named + 1} "
                f"columns; put a cell that holds {delimiter!r} in double quotes, and give every "
                "column a heading"
            )
        yield _line_of(place), headings, cells
    for message in doubts.warnings():
        warn(message)


def _json_lines(source: Source) -> Iterator[Row]:
    for number, line in enumerate(source.lines(), source.line):
        if not (text := line.strip(_BLANKS)):
            continue
        try:
            value = _DECODER.decode(text)
        except (ValueError, ArithmeticError, RecursionError):
            with at(f"{source.name}:{number}"):  # The slower parser says what is wrong.
                value = json_rows.parse(text, "; each line must be one whole JSON object")
        yield _object(source, number, value)


def _json_list(source: Source) -> Iterator[Row]:
    for item in json_rows.items(source, lists=(), is_row=lambda _: True):
        yield _object(source, _line_of(item.place), item.value)


def _object(source: Source, line: int, value: object) -> Row:
    if not isinstance(value, dict):
        raise InvalidInput(f"{source.name}:{line}: each event must be a JSON object")
    return line, tuple(value), list(value.values())


def _line_of(place: str) -> int:
    return int(place.rpartition(":")[2])
