"""JSON, a value at a time: one on each line, one after another, or inside one large list."""

import json
from collections.abc import Callable, Collection, Iterator
from typing import IO, Any, NamedTuple

from ..models.errors import InvalidInput, at
from .source import Source

_LONGEST_TOKEN = 12  # A buffer can end this far into `-Infinity` or a pair of escapes.
_MOST_KEYS, _LONGEST_BESIDE = 1000, 10_000
_TOO_DEEP = "this is nested too deeply, or a number in it is too long"


class Item(NamedTuple):
    """`around` is the object whose list held this value, and `position` counts from 1 in it."""

    place: str
    value: Any
    around: dict[str, Any] | None = None
    position: int = 0


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found and key != "#":
            raise InvalidInput(f"the key {key[:40]!r} is given twice")
        found[key] = value
    return found


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats)


def json_lines(file: IO[bytes], name: str, max_bytes: int = 256 << 20) -> Iterator[tuple[str, Any]]:
    """Each line's place and value, for files that are held whole."""
    source = Source(file, name)
    source.limit = max_bytes
    for number, text in enumerate(source.lines(), 1):
        if source.bytes_read > max_bytes:
            raise InvalidInput(f"{name}: a tape can have at most {max_bytes >> 20} MiB; split it")
        if text := text.lstrip("\ufeff").strip().rstrip("\x1a"):
            with at(place := f"{name}:{number}"):
                value = parse(_one_object(text), "; each line must be one whole JSON object")
            yield place, value


def _one_object(text: str) -> str:
    if text.startswith(("#", "//", "```")):
        raise InvalidInput('this is not JSON; a comment is written {"#": "like this"}')
    if text.startswith("["):
        raise InvalidInput("this starts a JSON array; write one JSON object on each line")
    return text


def parse(text: str, advice: str = "") -> Any:
    try:
        value = _DECODER.decode(text)
        json.dumps(value, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise InvalidInput("a \\u escape is half of a surrogate pair") from None
    except json.JSONDecodeError as error:
        raise InvalidInput(f"{_complaint(error)} at column {error.colno}{advice}") from None
    except InvalidInput:
        raise
    except (RecursionError, ValueError):
        raise InvalidInput(_TOO_DEEP) from None
    return value


def items(
    source: Source, lists: Collection[str], is_row: Callable[[list[str]], bool]
) -> Iterator[Item]:
    """Every row. An object that is none stands for a list that it has under a key in `lists`."""
    while first := source.peek():
        for place in _elements(source, "]") if first == "[" else [source.place]:
            yield from _item(source, place, lists, is_row)


def _item(
    source: Source, place: str, lists: Collection[str], is_row: Callable[[list[str]], bool]
) -> Iterator[Item]:
    value, end = _look(source)
    if end is None and source.peek() == "{":
        yield from _unwrapped(source, {}, lists)
    elif end is None:
        raise source.too_long()
    elif (
        isinstance(value, dict)
        and any(isinstance(value.get(key), list) for key in lists)
        and not is_row([*value])
    ):
        yield from _unwrapped(source, {k: v for k, v in value.items() if k not in lists}, lists)
    else:
        source.take(end)
        yield Item(place, value)


def _unwrapped(source: Source, around: dict[str, Any], lists: Collection[str]) -> Iterator[Item]:
    """Walks the object's text, so that each row has its own line and need not fit beside others."""
    too_long, has_rows = source.too_long(), False
    for number, place in enumerate(_elements(source, "}")):
        key = _value(source)
        if not isinstance(key, str) or source.peek() != ":":
            raise InvalidInput(f"{place}: this is not JSON: expected a key and a colon")
        source.take(source.start + 1)
        if key in lists and source.peek() == "[":
            has_rows = True
            for position, inner in enumerate(_elements(source, "]"), 1):
                yield Item(inner, _value(source), around, position)
        elif number > _MOST_KEYS:
            raise too_long
        elif has_rows and key not in around:
            raise InvalidInput(f"{place}: in so large an object, put {key[:40]!r} before the rows")
        else:
            value = _value(source)
            around.setdefault(key, value if len(str(value)) < _LONGEST_BESIDE else "")
    if not has_rows:
        raise too_long


def _elements(source: Source, closer: str) -> Iterator[str]:
    """Stops at the start of each element of a list or object, for the caller to take it."""
    opened = source.line
    source.take(source.start + 1)
    while (following := source.peek()) != closer:
        if following:
            yield source.place
            following = source.peek()
        if following == ",":
            source.take(source.start + 1)
        elif following != closer:
            raise InvalidInput(
                f"{source.place}: expected a comma, or the {closer} for what line {opened} opens"
            )
    source.take(source.start + 1)


def _value(source: Source) -> Any:
    value, end = _look(source)
    if end is None:
        raise source.too_long()
    source.take(end)
    return value


def _look(source: Source) -> tuple[Any, int | None]:
    """The next value and where it ends, or no end if it is past the limit."""
    source.peek()
    while True:
        try:
            value, end = _DECODER.raw_decode(source.text, source.start)
        except json.JSONDecodeError as error:
            near_end = error.pos >= len(source.text) - _LONGEST_TOKEN
            is_cut = near_end or error.msg.startswith("Unterminated")
            if is_cut and source.is_full:
                return None, None
            if not (is_cut and source.more()):
                line = source.line + source.text.count("\n", source.start, error.pos)
                where = f"line {line}, column" if line != source.line else "column"
                cause = f"{_complaint(error)} at {where} {error.colno}"
                raise InvalidInput(f"{source.place}: this is not JSON: {cause}") from None
        except (RecursionError, ValueError) as error:
            cause = str(error) if isinstance(error, InvalidInput) else _TOO_DEEP
            raise InvalidInput(f"{source.place}: {cause}") from None
        else:
            # A number could go on in the part that is not yet read.
            may_go_on = isinstance(value, int | float) and end >= len(source.text) - _LONGEST_TOKEN
            if not (may_go_on and source.more()):
                return value, end


def _complaint(error: json.JSONDecodeError) -> str:
    return error.msg.removesuffix(" at")
