"""JSON of any size, parsed by ijson, with the values that `json.loads` would give.

ijson is fed text, and answers with events such as `("start_map", None)` and `("string", "x")`. It
does not say where an event came from, so it is fed no more than a line at a time.

All leniency is in this file. ijson's C parser differs from `json.loads`: it refuses NaN and
Infinity, and turns half a surrogate pair into "?". And people leave strays between rows: a trailing
comma, a byte-order mark, ^Z. So ijson only sees text that matches `_ORDINARY`. Any other token is
sorted by `_SPECIAL`, and ijson is fed a stand-in for it, to check that it belongs where it is.
"""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple, TypeAlias

import ijson

from ..models.errors import InvalidInput
from .source import BLANK, Source

Event: TypeAlias = tuple[str, Any]

TOO_DEEP = "this is nested too deeply, or a number in it is too long"
_LONGEST_PIECE = 4096
# Sizes are only known to the nearest piece, so a row that is about at the limit is let through.
_MARGIN = 1 << 16

_ORDINARY = re.compile(
    r"""(?: [ \t\n:{}\[\]]+
          | " [^"\\\ud800-\udfff]*+ (?: \\(?!u[dD]). [^"\\\ud800-\udfff]*+ )* "  # no surrogates
          | , (?= [ \t\n]* [-"{\[\w] )                                           # not trailing
          | (?: -?[0-9.]{1,100} | true | false | null ) (?= [ \t\n,}\]] )        # no exponent
        )+""",
    re.VERBOSE,
)
_OPEN_STRING = r'"[^"\\]*+(?:\\.[^"\\]*+)*+'
_WORD = r"[-+.\w]++"
_SPECIAL = re.compile(
    rf"""  (?P<scalar>          {_OPEN_STRING}" | {_WORD}(?=.) )
         | (?P<unfinished>      (?: {_OPEN_STRING}\\? | {_WORD} | ,{BLANK}*+ ) \Z )
         | (?P<comma_in_list>   , (?= {BLANK}*+ \] ) )
         | (?P<comma_in_object> , (?= {BLANK}*+ \}} ) )
         | (?P<blank>           {BLANK} )
         | (?P<other>           . )""",
    re.VERBOSE | re.DOTALL,
)
# The stand-in for each kind of stray, and what an error calls it.
_STRAYS = {
    "comma_in_list": (",null", "a trailing comma"),
    "comma_in_object": (',"":null', "a trailing comma"),
    "blank": ("", "an invisible character"),
}
_LINE = re.compile(r".*\n|.+")


class Position(NamedTuple):
    """`offset` counts characters, and is at the end of the piece that was last fed to ijson."""

    line: int
    offset: int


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
        self._column = 0
        self._value_start: Position | None = None  # While `value` builds a list or an object.
        self._list_line: int | None = None  # While `elements` is in a list.
        self._last_stray: tuple[Position, str] | None = None
        self._parsed: list[Event] = ijson.sendable_list()
        # By name, since ijson's other backends accept and refuse different text.
        backend = ijson.get_backend("yajl2_c")
        self._ijson = backend.basic_parse_coro(self._parsed, multiple_values=True)

    @property
    def position(self) -> Position:
        return Position(self.line, self._offset)

    @property
    def place(self) -> str:
        return f"{self.source.name}:{self.line}"

    def elements(self) -> Iterator[Event]:
        """Once a list has started, each element's first event. The caller takes the rest."""
        outer_line = self._list_line
        self._list_line = self.line
        for event in self.events:
            if event[0] == "end_array":
                break
            yield event
        self._list_line = outer_line

    def keys(self) -> Iterator[str]:
        """Once an object has started, each key. The caller takes the value that follows it."""
        for kind, key in self.events:
            if kind == "end_map":
                break
            yield key

    def value(self, first: Event) -> Any:
        """The whole value that starts with this event. It must fit the limit and have no strays."""
        if first[0] not in ("start_map", "start_array"):
            return self._build(first)
        self._value_start = start = self.position
        try:
            value = self._build(first)
        except RecursionError:
            raise self._error(TOO_DEEP) from None
        self.refuse_strays(start)
        self._value_start = None
        return value

    def as_object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        """`without_repeats`, with an error that names the place."""
        try:
            return without_repeats(pairs)
        except InvalidInput as error:
            raise self._error(str(error)) from None

    def is_over_limit(self, start: Position) -> bool:
        """Whether the text since `start` is too much for one row."""
        return self._offset - start.offset > self.source.limit + _MARGIN

    def refuse_strays(self, start: Position) -> None:
        """Raise if there has been a stray since `start`."""
        if self._last_stray is not None:
            position, description = self._last_stray
            if position.offset > start.offset:
                raise self._error(f"this is not JSON: {description} on line {position.line}")

    def _build(self, first: Event) -> Any:
        # ijson's own `ObjectBuilder` is slower, and takes repeated keys and any depth.
        kind, value = first
        if kind == "start_map":
            pairs = []
            for kind, key in self.events:
                if kind == "end_map":
                    break
                pairs.append((key, self._build(next(self.events))))
            return self.as_object(pairs)
        if kind == "start_array":
            elements = []
            for event in self.events:
                if event[0] == "end_array":
                    break
                elements.append(self._build(event))
            return elements
        # With its option `use_float`, ijson would refuse integers beyond 64 bits.
        return float(value) if type(value) is Decimal else value

    def _events(self) -> Iterator[Event]:
        """Nothing is fed before it is needed, so the position is that of the latest event."""
        try:
            for kind, text in self._pieces():
                self._offset += len(text)
                if self._value_start and self.is_over_limit(self._value_start):
                    raise self.source.too_long(self._value_start.line)
                if kind == "scalar":
                    yield self._scalar(text)
                    self._column += len(text)
                elif kind in _STRAYS:
                    stand_in, description = _STRAYS[kind]
                    self._last_stray = (self.position, description)
                    self._feed_stand_in(stand_in)
                    self._column += len(text)
                else:
                    yield from self._feed(text)
            self._ijson.close()
        except ijson.JSONError as error:
            raise self._syntax_error(_complaint(error)) from None

    def _pieces(self) -> Iterator[tuple[str, str]]:
        """`_split` for the whole file. A token that a block leaves unfinished joins the next."""
        unfinished = ""
        # Reading as much again as is held keeps the time for one long token linear.
        while block := self.source.read(min(len(unfinished), self.source.limit - len(unfinished))):
            text = unfinished + block
            unfinished = ""
            for kind, piece in _split(text):
                if len(piece) > self.source.limit + _MARGIN:
                    raise self.source.too_long(self.line)
                if kind == "unfinished":
                    unfinished = piece
                else:
                    yield kind, piece
        # The end of the file finishes it, if anything does.
        if unfinished.startswith(","):
            yield "other", unfinished
        elif unfinished:
            yield "scalar", unfinished

    def _feed(self, text: str) -> Iterator[Event]:
        """Yield the events of each line of `text` while `self.line` is that line."""
        for line in _LINE.findall(text):
            try:
                # The space tells ijson that a number at the end of the piece is whole.
                self._ijson.send(line.encode(errors="replace") + b" ")
            except ijson.JSONError:
                yield from self._parsed  # The rows before a mistake are still rows.
                raise
            yield from self._parsed
            self._parsed.clear()
            if line[-1] == "\n":
                self.line += 1
                self._column = 0
            else:
                self._column += len(line)

    def _feed_stand_in(self, stand_in: str) -> list[Event]:
        """The events for text that is not in the file, which are not passed on."""
        self._ijson.send(f"{stand_in} ".encode())
        events = self._parsed.copy()
        self._parsed.clear()
        return events

    def _scalar(self, token: str) -> Event:
        """The event for a string, number or word that `json.loads` must read."""
        # Only a string can be a key.
        [(kind, _)] = self._feed_stand_in('""' if token.startswith('"') else "null")
        try:
            return kind, json.loads(token)
        except json.JSONDecodeError as error:
            raise self._syntax_error(error.msg.removesuffix(" at")) from None
        except ValueError:
            raise self._error(TOO_DEEP) from None

    def _syntax_error(self, complaint: str) -> InvalidInput:
        cause = f"this is not JSON: {complaint}, on line {self.line}"
        if self._column:
            cause += f", after column {self._column}"
        if self._list_line and not self._value_start:
            cause += f", before the ] for what line {self._list_line} opens"
        return self._error(cause)

    def _error(self, cause: str) -> InvalidInput:
        start = self._value_start or self.position
        return InvalidInput(f"{self.source.name}:{self.row_line or start.line}: {cause}")


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An object from its members. Only "#", the key of a comment, can be given twice."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found and key != "#":
            raise InvalidInput(f"the key {key[:40]!r} is given twice")
        found[key] = value
    return found


def _split(text: str) -> Iterator[tuple[str, str]]:
    """Cut between tokens. Each piece comes after its kind: "ordinary", or a name in `_SPECIAL`."""
    start = 0
    while start < len(text):
        match = _ORDINARY.match(text, start, start + _LONGEST_PIECE) or _SPECIAL.match(text, start)
        assert match, "`_SPECIAL` matches any character"
        yield match.lastgroup or "ordinary", match[0]
        start = match.end()


def _complaint(error: Exception) -> str:
    """The cause alone, from a message like "parse error: premature EOF" and lines of the text."""
    message = error.args[0]
    if isinstance(message, bytes):  # The text that it quotes was cut in the middle of a character.
        message = message.decode(errors="replace")
    first_line = str(message).partition("\n")[0]
    return re.sub(r"^(parse|lexical) error: ", "", first_line).rstrip(".")[:80]
