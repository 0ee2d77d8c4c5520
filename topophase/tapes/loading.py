"""Reads a whole tape."""

from typing import IO

from ..files.json_rows import json_lines
from ..models.errors import InvalidInput, at
from .lines import Line, parse_line


def read_tape(file: IO[bytes], name: str) -> list[Line]:
    """Every line is checked before any is played, so a typo cannot leave a tape half done."""
    lines = []
    for place, value in json_lines(file, name):
        with at(place):
            line = parse_line(value, place)
        lines += [line] if line else []
    if not lines:
        raise InvalidInput(f"{name}: the tape has no operations")
    _check_batches(lines)
    return lines


def _check_batches(lines: list[Line]) -> None:
    opened: list[Line] = []
    for line in lines:
        if line.op == "batch":
            opened.append(line)
        elif line.op == "restart":
            opened.clear()
        elif line.op in ("commit", "rollback") and not opened:
            raise InvalidInput(f"{line.place}: there is no batch to {line.op}")
        elif line.op in ("commit", "rollback"):
            opened.pop()
    if opened:
        raise InvalidInput(f"{opened[-1].place}: this batch has no commit or rollback")
