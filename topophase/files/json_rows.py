"""The rows of a JSON file: one on each line, one after another, or inside a list.

The list may be in a wrapper, an object such as `{"id": "chat", "messages": [...]}`. A wrapper that
fits the limit for a row is read to its end first, so that keys after its rows apply to them too.
A larger one is streamed.
"""

import json
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain
from typing import IO, Any, NamedTuple, TypeAlias

from ..models.errors import InvalidInput, at
from .json_stream import TOO_DEEP, Event, JSONStream, without_repeats
from .source import Source

# What a wrapper can hold beside its rows is bounded too.
_MOST_KEYS = 1000
_LONGEST_BESIDE = 10_000
MAX_LARGE = 256 << 20  # Characters, in an object that has one of the keys in `Shapes.large`.
_DECODER = json.JSONDecoder(object_pairs_hook=without_repeats)


class Item(NamedTuple):
    """`around` is the object whose list, `list_key`, held this value at `position`, from 1."""

    place: str
    value: Any
    around: dict[str, Any] | None = None
    position: int = 0
    list_key: str = ""


class Shapes(NamedTuple):
    """What the caller knows of objects that other programs write.

    Attributes:
        is_whole: Whether an object is one value, though it has a list that would make it a wrapper.
        is_wrapper: Whether an object that is no row, and no other wrapper, has rows under `lists`.
        lists: The keys of those lists. An object that is too large to ask about is a wrapper.
        large: An object with one of these keys may be over the limit for a row.
    """

    is_whole: Callable[[dict[str, Any]], bool] = lambda _: False
    is_wrapper: Callable[[dict[str, Any]], bool] = lambda _: False
    lists: Collection[str] = ()
    large: Collection[str] = ()


_NO_SHAPES = Shapes()
# A key of an object, its value, and the line of the key.
_Member: TypeAlias = tuple[str, Any, int]


def items(
    source: Source,
    lists: Collection[str],
    is_row: Callable[[list[str]], bool],
    shapes: Shapes = _NO_SHAPES,
) -> Iterator[Item]:
    """Every row in the rest of `source`.

    An object with a list under one of the keys in `lists` is a wrapper, and the rows are in that
    list, unless `is_row` says from the object's keys that it is a row itself.
    """
    if not source.peek():
        return
    stream = JSONStream(source)
    for first in _outer_values(stream):
        if first[0] == "start_map":
            yield from _row_or_wrapper(stream, lists, is_row, shapes)
        else:
            yield Item(stream.place, stream.value(first))


def _outer_values(stream: JSONStream) -> Iterator[Event]:
    """The first event of each value at the top of the file, or in a list that is."""
    for event in stream.events:
        if event[0] == "start_array":
            yield from stream.elements()
        else:
            yield event


def _row_or_wrapper(
    stream: JSONStream, lists: Collection[str], is_row: Callable[[list[str]], bool], shapes: Shapes
) -> Iterator[Item]:
    """The rows that the object which has just started stands for."""
    source, place, start = stream.source, stream.place, stream.position
    usual_limit = source.limit
    parts = _parts(stream, (*lists, *shapes.lists), shapes.large)
    held = []
    stream.row_line = start.line
    for part in parts:
        held.append(part)
        if stream.is_over_limit(start):
            stream.row_line = None
            keys = {each.list_key for each in held if isinstance(each, Item)}
            streamed = shapes.lists if keys and keys.isdisjoint(lists) else lists
            yield from _unwrap(source, start.line, chain(held, parts), {}, streamed)
            source.limit = usual_limit
            return
    whole = stream.as_object(_pairs(held))
    stream.row_line, source.limit = None, usual_limit

    with_rows = [key for key in lists if isinstance(whole.get(key), list)]
    if not with_rows:
        with_rows = [key for key in shapes.lists if isinstance(whole.get(key), list)]
        if with_rows and not shapes.is_wrapper(whole):
            with_rows = []
    if with_rows and not is_row(list(whole)) and not shapes.is_whole(whole):
        around = {key: value for key, value in whole.items() if key not in with_rows}
        yield from _unwrap(source, start.line, held, around, with_rows)
    else:
        yield Item(place, whole)


def _parts(
    stream: JSONStream, lists: Collection[str], large: Collection[str]
) -> Iterator[_Member | Item]:
    """An object's members. A list under a key in `lists` comes empty, and its elements follow."""
    for key in stream.keys():  # noqa: SIM118
        line = stream.line
        if key in large:
            stream.source.limit = max(stream.source.limit, MAX_LARGE)
        if key == "op" and not stream.is_in_list:
            # A tape's line. To parse it as far as the limit would take seconds.
            stream.source.check_line()
        first = next(stream.events)
        if key in lists and first[0] == "start_array":
            yield key, [], line
            for position, element in enumerate(stream.elements(), 1):
                yield Item(stream.place, stream.value(element), None, position, key)
        else:
            yield key, stream.value(first), line


def _pairs(parts: list[_Member | Item]) -> list[tuple[str, Any]]:
    """The keys and values of an object, with the elements put back in their lists."""
    pairs: list[tuple[str, Any]] = []
    for part in parts:
        if isinstance(part, Item):
            _, latest_list = pairs[-1]
            latest_list.append(part.value)
        else:
            key, value, _ = part
            pairs.append((key, value))
    return pairs


def _unwrap(
    source: Source,
    first_line: int,
    parts: Iterable[_Member | Item],
    around: dict[str, Any],
    lists: Collection[str],
) -> Iterator[Item]:
    """A wrapper's rows. `around` has the keys that are known already, and gains the others."""
    has_rows = False
    keys_before = 0
    for part in parts:
        if isinstance(part, Item):
            if part.list_key in lists:
                yield part._replace(around=around)
            continue
        key, value, line = part
        if key in lists and isinstance(value, list):
            has_rows = True
        elif keys_before > _MOST_KEYS:
            raise source.too_long(first_line)
        elif key not in around:
            if has_rows:
                advice = f"in so large an object, put {key[:40]!r} before the rows"
                raise InvalidInput(f"{source.name}:{line}: {advice}")
            # In a wrapper that streams, nothing else bounds what is kept beside the rows.
            around[key] = value if len(str(value)) < _LONGEST_BESIDE else ""
        keys_before += 1
    if not has_rows:
        raise source.too_long(first_line)


def json_lines(file: IO[bytes], name: str, max_bytes: int = 256 << 20) -> Iterator[tuple[str, Any]]:
    """Each line's place and value, for files that are held whole.

    A line has the limit of any row, since its value can take many times its size in memory.
    """
    source = Source(file, name)
    for number, line in enumerate(source.lines(), 1):
        if source.bytes_read > max_bytes:
            raise InvalidInput(f"{name}: a tape can have at most {max_bytes >> 20} MiB; split it")
        text = line.lstrip("\ufeff").strip().rstrip("\x1a")
        if not text:
            continue
        place = f"{name}:{number}"
        with at(place):
            if text.startswith(("#", "//", "```")):
                raise InvalidInput('this is not JSON; a comment is written {"#": "like this"}')
            if text.startswith("["):
                raise InvalidInput("this starts a JSON array; write one JSON object on each line")
            value = parse(text, "; each line must be one whole JSON object")
        yield place, value


def parse(text: str, advice: str = "") -> Any:
    """The one JSON value in `text`. The message of a syntax error ends with `advice`."""
    try:
        value = _DECODER.decode(text)
        json.dumps(value, ensure_ascii=False).encode()  # Fails on half a surrogate pair.
    except UnicodeEncodeError:
        raise InvalidInput("a \\u escape is half of a surrogate pair") from None
    except json.JSONDecodeError as error:
        complaint = error.msg.removesuffix(" at")
        raise InvalidInput(f"{complaint} at column {error.colno}{advice}") from None
    except InvalidInput:
        raise  # A repeated key. It is a ValueError too, and must keep its own message.
    except (RecursionError, ValueError):
        raise InvalidInput(TOO_DEEP) from None
    return value
