"""Gives a cell the type that was declared for it. What could mean two values is never guessed."""

import json
import math
import re
from collections.abc import Iterator
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import lru_cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

import msgspec

from ...files.dates import read_time
from ...fsm.value_types import type_of
from ...models.errors import InvalidInput
from ..values import plain
from .names import Names

ABSENT: Any = object()  # What a cell gives if it has no value.

# How pandas, R, spreadsheets and databases write a missing value.
_NULLS = frozenset(["null", "none", "\\n"])
_MISSING = _NULLS | {"", "nan", "nat", "na", "<na>", "n/a", "#n/a", "-"}
_BOOLEANS = {
    **dict.fromkeys(["true", "t", "yes", "y", "1", "1.0"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0", "0.0"], False),
}
_NUMBER = re.compile(r"[-+]?(\d{1,100}(\.\d{0,100})?|\.\d{1,100})([eE][-+]?\d{1,3})?", re.ASCII)
# Most cells. They can mean only one thing, so they go straight to their type.
_PLAIN_NUMBER = {
    int: re.compile(r"-?[0-9]{1,18}"),
    **dict.fromkeys([float, Decimal], re.compile(r"-?[0-9]{1,18}(\.[0-9]{1,2})?")),
}
_RATIO = re.compile(r"-?[0-9]{1,100}/[1-9][0-9]{0,100}")
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE)
# For each decimal mark, a number that has it, perhaps with its thousands set apart.
_WITH_MARK = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([,' \xa0\u202f]\d{3})+(\.\d+)?", re.ASCII),
    ",": re.compile(r"[-+]?(\d+|[1-9]\d{0,2}([.' \xa0\u202f]\d{3})+)(,\d+)?", re.ASCII),
}
_FRACTION_OR_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", re.ASCII)
_LONGEST_REMEMBERED = 50


class Declaration(NamedTuple):
    """What is known of the type of a field, argument or fact.

    Attributes:
        values: Some that it can have.
        is_listed: Whether the user listed those. If not, they are just its default.
    """

    values: tuple[Any, ...]
    annotation: Any = Any
    is_listed: bool = True


class Converter:
    """Reads the cells of the value called `name`. `dates` says how to read 01/02/2026.

    `unlisted` is the first text that was none of the listed values. It may be one, misspelt.
    """

    def __init__(self, name: str, declaration: Declaration, dates: str | None = None) -> None:
        self._name = name
        self._dates = dates
        self._listed = declaration.values
        self._is_listed = declaration.is_listed and not type_of(declaration.values)
        self.unlisted: str | None = None
        # Where 0 and Decimal("0.5") are both listed, the 0 is an amount too. Anything can be text.
        listed_types = sorted(map(type, self._listed), key=lambda each: each is not Decimal)
        types = dict.fromkeys([*_alternatives(declaration.annotation), *listed_types])
        self._takes_none = NoneType in types
        self._types = sorted((t for t in types if t is not NoneType), key=lambda t: t is str)
        self._is_number = len(self._types) == 1 and self._types[0] in _PLAIN_NUMBER
        self._has_decimal_comma = False
        self._has_doubtful_point = False
        self._remembered = lru_cache(maxsize=1024)(self._from_text)

    def __call__(self, cell: Any) -> Any:
        """The value of a cell of CSV or a value of JSON, or `ABSENT`. Raises `InvalidInput`."""
        if isinstance(cell, str):
            is_short = len(cell) <= _LONGEST_REMEMBERED
            return self._remembered(cell) if is_short else self._from_text(cell)
        if cell is None or (isinstance(cell, float) and math.isnan(cell)):
            return None if self._takes_none else ABSENT
        if not self._types:
            return float(cell) if isinstance(cell, Decimal) else cell
        if type(cell) is self._types[0] and isinstance(cell, int):
            return cell
        return self._typed(cell, _as_text(cell))

    def _from_text(self, cell: str) -> Any:
        text = cell.strip()
        if self._is_number and _PLAIN_NUMBER[self._types[0]].fullmatch(text):
            return self._types[0](text)
        if text.casefold() in _MISSING:
            for value in self._listed:
                if plain(value) == text:
                    return value
            # "NA" is a country, and an enum may have a member NONE.
            if text and (value := self._as_word(text)) is not ABSENT:
                return value
            return None if self._takes_none else ABSENT
        if str in self._types and text in self._listed:
            return self._listed[self._listed.index(text)]
        return self._typed(text, text) if self._types else text

    def _as_word(self, text: str) -> Any:
        for kind in self._types:
            if kind is str and not (self._takes_none and text.casefold() in _NULLS):
                return text
            if isinstance(kind, type) and issubclass(kind, Enum):
                return _member(kind, text)
        return ABSENT

    def _typed(self, cell: Any, text: str) -> Any:
        for kind in self._types:
            if (value := self._as(kind, cell, text)) is not ABSENT:
                return value
        expected = " or ".join(map(_described, self._types))
        message = f"{self._name} is {text[:40]!r}, which is not {expected}"
        if int in self._types and _NUMBER.fullmatch(text):
            message += "; if it can have a fraction, declare it with a float or a Decimal"
        raise InvalidInput(message)

    def _as(self, kind: Any, cell: Any, text: str) -> Any:
        """The cell as one type, or `ABSENT` if it is none of that type's values."""
        if kind is str:
            if isinstance(cell, list | dict):
                return ABSENT
            if self._is_listed and self.unlisted is None and text not in self._listed:
                self.unlisted = text[:40]
            return text
        if kind is bool:
            return _BOOLEANS.get(text.casefold(), ABSENT)
        if kind is Fraction and _RATIO.fullmatch(text):
            return Fraction(text)
        if kind in (int, float, Decimal, Fraction):
            return self._number(kind, text, is_json_number=not isinstance(cell, str))
        if kind in (datetime, date):
            time = read_time(self._name, text, self._dates)
            return time if kind is datetime else time.date()
        if isinstance(kind, type) and issubclass(kind, Enum):
            return _member(kind, text)
        for value in self._listed:
            if type(value) is (get_origin(kind) or kind) and plain(value) in (cell, text):
                return value
        try:
            written = json.loads(text) if text.startswith(("[", "{")) else cell
            return msgspec.convert(written, kind, strict=False)
        except (ValueError, TypeError, RecursionError, msgspec.ValidationError):
            return ABSENT

    def _number(self, kind: type, text: str, is_json_number: bool) -> Any:
        if kind in (float, Decimal) and _INFINITY.fullmatch(text):
            return kind(text)
        if not is_json_number:
            text = self._with_point(text, is_whole=kind is int and len(self._types) == 1)
        if not _NUMBER.fullmatch(text):
            return ABSENT
        number = Decimal(text)
        if kind is int and number != number.to_integral_value():
            return ABSENT
        return kind(number)

    def _with_point(self, text: str, is_whole: bool) -> str:
        """A number as Python writes it: "1.234,50" and "1,234.50" both give "1234.50"."""
        if _FRACTION_OR_THOUSANDS.fullmatch(text):
            if "," in text or is_whole or self._has_decimal_comma:
                raise InvalidInput(
                    f"{self._name} is {text!r}, which could have a fraction or be in thousands; "
                    "write numbers with a decimal point and no other separator"
                )
            self._has_doubtful_point = True
        if _NUMBER.fullmatch(text):
            return text
        for mark, pattern in _WITH_MARK.items():
            if pattern.fullmatch(text):
                if mark == "," and self._has_doubtful_point:
                    raise InvalidInput(
                        f"{self._name} is {text!r}, so the point in an earlier value may have "
                        "marked thousands; write numbers with a decimal point and no other "
                        "separator"
                    )
                self._has_decimal_comma |= mark == ","
                return re.sub(rf"[^-+\d{mark}]", "", text).replace(",", ".")
        return text


def _alternatives(annotation: Any) -> Iterator[Any]:
    """The types that an annotation allows."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        for each in arguments:
            yield from _alternatives(each)
    elif origin is Annotated:
        yield from _alternatives(arguments[0])
    elif origin is Literal:
        yield from map(type, arguments)
    elif hasattr(annotation, "__supertype__"):  # A NewType.
        yield from _alternatives(annotation.__supertype__)
    elif annotation not in (Any, object):
        yield annotation


def _as_text(cell: Any) -> str:
    if isinstance(cell, bool | list | dict):
        return json.dumps(cell, default=float)
    return str(cell)


def _member(kind: type[Enum], text: str) -> Any:
    """By its value or, spelt loosely, by its name."""
    for member in kind:
        if text in (str(member.value), f"{member.value}.0"):
            return member
    members = {str(member.value): member for member in kind if isinstance(member.value, str)}
    members |= kind.__members__
    written = text.removeprefix(f"{kind.__name__}.")
    # A name and a value that are spelt alike are no two meanings, so the names are asked alone.
    for names in (kind.__members__, members):
        if name := Names(f"members of {kind.__name__}", names).match(written):
            return members[name]
    return ABSENT


def _described(kind: Any) -> str:
    if isinstance(kind, type) and issubclass(kind, Enum):
        return f"one of {', '.join(str(plain(member)) for member in kind)}"
    words = {bool: "true or false", int: "a whole number", str: "text"}
    if kind in (float, Decimal, Fraction):
        return "a number"
    return words.get(kind, f"a {getattr(kind, '__name__', kind)}")
