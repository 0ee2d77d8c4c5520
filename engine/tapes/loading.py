"""Reads a tape as editors and shells really save it."""

import codecs
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from ...models.errors import InvalidInput
from .lines import Line, parse_line

MAX_BYTES = 256 * 1024 * 1024
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_tape(file: IO[bytes], name: str) -> list[Line]:
    """Every line is checked before any is played, so a typo cannot leave a tape half done."""
    lines = []
    for place, value in json_lines(file, name):
        with _at(place):
            line = parse_line(value, place)
        lines += [line] if line else []
    if not lines:
        raise InvalidInput(f"{name}: the tape has no operations")
    _check_batches(lines)
    return lines


def json_lines(file: IO[bytes], name: str) -> Iterator[tuple[str, Any]]:
    """Each line's place and value."""
    for number, text in enumerate(_decoded(file, name), 1):
        # A mark in the middle is left by joining two files.
        if text := text.lstrip("\ufeff").rstrip("\x1a").strip():
            with _at(place := f"{name}:{number}"):
                value = _json(text)
            yield place, value


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput(f"{place}: {error}") from None


def _decoded(file: IO[bytes], name: str) -> list[str]:
    data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InvalidInput(f"{name}: a tape can have at most {MAX_BYTES >> 20} MiB; split it")
    encoding = next((each for mark, each in _MARKS if data.startswith(mark)), "utf-8")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        number = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise InvalidInput(f"{name}:{number}: this is not {encoding.upper()} text") from None
    if "\0" in text[:4]:
        raise InvalidInput(f"{name}:1: this looks like UTF-16 or binary data; save it as UTF-8")
    # Not `splitlines`: it also breaks at characters that may stand inside a JSON string.
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")


def _json(text: str) -> Any:
    if text.startswith(("#", "//", "```")):
        raise InvalidInput('this is not JSON; a comment is written {"#": "like this"}')
    if text.startswith("["):
        raise InvalidInput("this starts a JSON array; write one JSON object on each line")
    try:
        value = json.loads(text, object_pairs_hook=_without_repeats)
        json.dumps(value, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise InvalidInput("a \\u escape is half of a surrogate pair") from None
    except json.JSONDecodeError as error:
        raise InvalidInput(
            f"{error.msg.removesuffix(' at')} at column {error.colno}; "
            "each line must be one whole JSON object"
        ) from None
    except InvalidInput:
        raise
    except (RecursionError, ValueError):
        raise InvalidInput("the line is nested too deeply, or a number in it is too long") from None
    return value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found and key != "#":
            raise InvalidInput(f"the key {key[:40]!r} is given twice")
        found[key] = value
    return found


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
