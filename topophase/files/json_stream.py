"""JSON of any size, parsed by ijson, with the values that `json.loads` would give.

ijson is fed text, and answers with events such as `("start_map", None)` and `("string", "x")`. It
does not say where an event came from, so it is fed no more than a line at a time.

ijson takes only strict JSON, and people's files have a little more. `_mended` is all the leniency.
"""

import json
import os
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple, TypeAlias

import ijson
from attrs import define

from ..models.errors import InvalidInput
from .source import BLANK, Source

Event: TypeAlias = tuple[str, Any]

TOO_DEEP = "this is nested too deeply, or a number in it is too long"
# Sizes are only known to the nearest block, so a row that is about at the limit is let through.
_MARGIN = 1 << 17

# What ijson reads just as `json.loads` does. It refuses NaN and Infinity, can fail badly on a long
# number, and turns half a surrogate pair into "?".
_ORDINARY = rf"""
      [ \t\n:{{}}\[\]]++
    | " (?: [^"\\\n\ud800-\udfff]++ | \\(?!u[dD]). )*+ "
    | (?: [-.0-9]{{1,100}}+ (?: [eE][-+]?[0-9]{{1,3}} )? | true | false | null ) (?= [ \t\n,}}\]] )
    | , (?! {BLANK}*+ (?: \] | \Z ) )
"""
_OPEN_STRING = r'" (?: [^"\\\n]++ | \\. )*+'
_WORD = r"[-+.\w]++"
_TOKEN = re.compile(
    rf"""  (?P<ordinary>   (?: {_ORDINARY} )++ )
         | (?P<unfinished> (?: {_OPEN_STRING} \\? | {_WORD} | , {BLANK}*+ ) \Z )
         | (?P<unclosed>   {_OPEN_STRING} \\? \n )
         | (?P<unusual>    {_OPEN_STRING} " | {_WORD} )
         | (?P<last_comma> , )
         | (?P<stray>      {BLANK} )""",
    re.VERBOSE,
)
# Starts a string that carries an unusual value past ijson. It is random, so no user's does.
_VERBATIM = os.urandom(16).hex()
# What follows a comma before `]`, so that ijson still checks that a value came before the comma.
_NO_ELEMENT = ("string", _VERBATIM)
_LINE = re.compile(r".*\n|.+")


class Position(NamedTuple):
    """`offset` counts characters, and is at the end of the text that was last fed to ijson."""

    line: int
    offset: int


@define
class _OpenList:
    line: int
    items: int = 0  # How many have started.


class JSONStream:
    """The JSON values in the rest of `source`, to be taken as events or whole.

    `line` is the line of the latest event. An error names the line on which the value at hand
    starts, or `row_line` while the caller has set that.
    """

    def __init__(self, source: Source) -> None:
        self.source = source
        self.line = source.line
        self.row_line: int | None = None
        self.events = self._events()
        self._offset = 0
        self._value_start: Position | None = None  # While `value` builds a list or an object.
        self._open_lists: list[_OpenList] = []  # Those that `elements` is in, outermost first.

    @property
    def position(self) -> Position:
        return Position(self.line, self._offset)

    @property
    def place(self) -> str:
        return f"{self.source.name}:{self.line}"

    @property
    def is_in_list(self) -> bool:
        return bool(self._open_lists)

    def elements(self) -> Iterator[Event]:
        """Once a list has started, each element's first event. The caller takes the rest."""
        opened = _OpenList(self.line)
        self._open_lists.append(opened)
        for event in self.events:
            if event[0] == "end_array":
                break
            if event != _NO_ELEMENT:
                opened.items += 1
                yield event
        self._open_lists.pop()

    def keys(self) -> Iterator[str]:
        """Once an object has started, each key. The caller takes the value that follows it."""
        for kind, given in self.events:
            if kind == "end_map":
                break
            key = self._scalar(given)
            if not isinstance(key, str):
                raise self._syntax_error("a key must be a string")
            yield key

    def value(self, first: Event) -> Any:
        """The whole value that starts with this event. It must fit the limit for a row."""
        self._value_start = self.position
        try:
            return self._build(first)
        except RecursionError:
            raise self._error(TOO_DEEP) from None
        finally:
            self._value_start = None

    def as_object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        """`without_repeats`, with an error that names the place."""
        try:
            return without_repeats(pairs)
        except InvalidInput as error:
            raise self._error(str(error)) from None

    def is_over_limit(self, start: Position) -> bool:
        """Whether the text since `start` is too much for one row."""
        return self._offset - start.offset > self.source.limit + _MARGIN

    def _build(self, first: Event) -> Any:
        # ijson's own `ObjectBuilder` takes repeated keys, and any depth.
        kind, value = first
        if kind == "start_map":
            pairs = []
            for key in self.keys():
                pairs.append((key, self._build(next(self.events))))
            return self.as_object(pairs)
        if kind == "start_array":
            elements = []
            while (event := next(self.events))[0] != "end_array":
                elements.append(self._build(event))
            return elements
        return self._scalar(value)

    def _scalar(self, value: Any) -> Any:
        if type(value) is str and value.startswith(_VERBATIM):
            try:
                return json.loads(value.removeprefix(_VERBATIM))
            except json.JSONDecodeError as error:
                raise self._syntax_error(error.msg.removesuffix(" at")) from None
            except ValueError:
                raise self._error(TOO_DEEP) from None
        # With its option `use_float`, ijson would refuse integers beyond 64 bits.
        return float(value) if type(value) is Decimal else value

    def _events(self) -> Iterator[Event]:
        """Nothing is fed before it is needed, so the position is that of the latest event."""
        parsed = ijson.sendable_list()
        parser = ijson.basic_parse_coro(parsed, multiple_values=True)
        try:
            for line in self._lines():
                if self._value_start and self.is_over_limit(self._value_start):
                    raise self.source.too_long(self._value_start.line)
                parser.send(line.encode())
                yield from parsed
                parsed.clear()
                self.line += line.count("\n")
            parser.close()
            yield from parsed
        except ijson.JSONError as error:
            yield from parsed  # The rows before a mistake are still rows.
            raise self._syntax_error(_complaint(error)) from None

    def _lines(self) -> Iterator[str]:
        """The mended text, in lines and parts of long lines."""
        unfinished = ""  # The start of a token that the last block cut in two.
        while True:
            # Doubling what is held, up to the limit, keeps the time for one long string linear.
            room = self.source.limit - len(unfinished)
            block = self.source.read(at_least=min(len(unfinished), room))
            if not block:
                break
            text, unfinished = _mended(unfinished + block)
            for line in _LINE.findall(text):
                self._offset += len(line)
                yield line
            if len(unfinished) > self.source.limit + _MARGIN:
                raise self.source.too_long((self._value_start or self.position).line)

        if unfinished.startswith('"'):  # After a whole value, ijson would let this pass.
            raise self._syntax_error("the file ends inside a string")
        if unfinished.startswith(","):
            yield ","  # For ijson to refuse.
        else:
            last_word, _ = _mended(unfinished + " ")
            yield last_word

    def _syntax_error(self, complaint: str) -> InvalidInput:
        cause = f"this is not JSON: {complaint}, on line {self.line}"
        # In a file that is all one line, counting is the only way to name the row.
        if items := [f"item {each.items:,}" for each in reversed(self._open_lists) if each.items]:
            cause += f", in or after {' of '.join(items)}"
        if self._open_lists:
            cause += f", before the ] for what line {self._open_lists[-1].line} opens"
        return self._error(cause)

    def _error(self, cause: str) -> InvalidInput:
        start = self._value_start or self.position
        return InvalidInput(f"{self.source.name}:{self.row_line or start.line}: {cause}")


def _mended(text: str) -> tuple[str, str]:
    """A block of text as strict JSON, and its end, if only the next block can say what that is.

    A stray byte-order mark or ^Z becomes a space. A value that ijson would not read as `json.loads`
    does is wrapped in a string, for `JSONStream._scalar` to unwrap. A comma before `]` gets an
    empty wrapper after it, which a list of rows passes over, and which is an error inside a row.
    """
    unfinished = ""

    def mend(match: re.Match[str]) -> str:
        nonlocal unfinished
        kind, token = match.lastgroup, match[0]
        if kind in ("ordinary", "unclosed"):  # ijson refuses a string that its line does not close.
            return token
        if kind == "unfinished":
            unfinished = token
            return ""
        if kind == "last_comma":
            return f',"{_VERBATIM}"'
        return " " if kind == "stray" else json.dumps(_VERBATIM + token)

    return _TOKEN.sub(mend, text), unfinished


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An object from its members. Only "#", the key of a comment, can be given twice."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found and key != "#":
            raise InvalidInput(f"the key {key[:40]!r} is given twice")
        found[key] = value
    return found


def _complaint(error: Exception) -> str:
    """The cause alone, from a message like "parse error: premature EOF" and lines of the text."""
    message = error.args[0]
    if isinstance(message, bytes):  # The text that it quotes was cut in the middle of a character.
        message = message.decode(errors="replace")
    first_line = str(message).partition("\n")[0]
    return re.sub(r"^(parse|lexical) error: ", "", first_line).rstrip(".")[:80]
