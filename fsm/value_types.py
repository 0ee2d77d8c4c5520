"""A range that is given as a type, such as `Annotated[int, Ge(1)]`, and not as a list."""

import math
import typing
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from types import NoneType, UnionType
from typing import Any, Self

from attrs import frozen

from . import records, source
from .guard import DeclarationError

# The types that a range may have: for each, an ordinary value, and a small difference.
_KINDS: dict[type, tuple[Any, Any]] = {
    int: (0, 1),
    float: (0.0, 0.5),
    Decimal: (Decimal(0), Decimal("0.01")),
    date: (date(2000, 1, 1), timedelta(days=1)),
    datetime: (datetime.fromisoformat("2000-01-01"), timedelta(seconds=1)),
    timedelta: (timedelta(0), timedelta(seconds=1)),
    str: ("", None),
}
_FEW = 12  # A type with no more values than this is searched in full.
_SIGNS = {"ge": ">=", "gt": ">", "le": "<=", "lt": "<"}
_TESTS: dict[str, Callable[[Any, Any], Any]] = {
    "ge": lambda value, limit: value >= limit,
    "gt": lambda value, limit: value > limit,
    "le": lambda value, limit: value <= limit,
    "lt": lambda value, limit: value < limit,
    "multiple_of": lambda value, step: value % step == 0,
    "min_length": lambda value, length: len(value) >= length,
    "max_length": lambda value, length: len(value) <= length,
    "func": lambda value, test: test(value),
}


@frozen
class ValueType:
    """Each of `limits` is named as annotated-types names its attribute: `("ge", 1)`."""

    kind: type
    limits: tuple[tuple[str, Any], ...]
    allows_none: bool

    def __contains__(self, value: Any) -> bool:
        if value is None:
            return self.allows_none
        # An effect may well leave a whole number in a field of floats.
        is_like = type(value) is self.kind or (type(value) is int and self.kind in (float, Decimal))
        return is_like and self.allows(value)

    def allows(self, value: Any) -> bool:
        """Whether a value of the right kind is within the limits."""
        return all(_TESTS[name](value, limit) for name, limit in self.limits)

    def given(self, *names: str) -> list[Any]:
        return [limit for name, limit in self.limits if name in names]

    @property
    def lowest(self) -> Any:
        """No value is lower, though this one may be excluded too. `None` if there is no bound."""
        return max(self.given("ge", "gt"), default=None)

    @property
    def highest(self) -> Any:
        return min(self.given("le", "lt"), default=None)

    def __str__(self) -> str:
        said = [self.kind.__name__, *(_limit_in_words(*each) for each in self.limits)]
        return "any " + ", ".join(said) + (", or None" if self.allows_none else "")

    def near(self, value: Any) -> list[Any]:
        """The values of this type that are at `value`, or just beside it."""
        if self.kind is str:
            return [value] if value in self else []
        step = max(self.given("multiple_of"), default=_KINDS[self.kind][1])
        if self.kind is int:
            value, step = math.floor(value), max(1, int(step))
        elif self.kind in (float, Decimal):
            value, step = self.kind(str(value)), self.kind(str(step))
        if self.given("multiple_of"):
            value -= value % step
        found = []
        for distance in (0, 1, -1):
            with suppress(OverflowError):  # Such as past `date.max`.
                found.append(value + distance * step)
        return [each for each in found if each in self]

    def every_value(self) -> list[Any] | None:
        """`None` unless there are only a few."""
        low, high = self.lowest, self.highest
        if self.kind is not int or low is None or high is None or high - low > _FEW:
            return None
        return [n for n in [*range(math.floor(low), math.ceil(high) + 1), None] if n in self]

    def at_bounds(self) -> list[Any]:
        """A few values: those at each bound, and at zero."""
        found: list[Any]
        if self.kind is str:
            lengths = [0, 1, *self.given("min_length", "max_length")]
            found = [letter * n for n in lengths for letter in "aA1" if letter * n in self]
            found = records.distinct(found, len)
        else:
            bounds = [each for each in (self.lowest, self.highest) if each is not None]
            is_dated = self.kind in (date, datetime) and bounds
            marks = bounds if is_dated else [*bounds, _KINDS[self.kind][0]]
            if len(bounds) == 2 and self.kind in (float, Decimal):
                marks = [*marks, (bounds[0] + bounds[1]) / 2]
            found = [each for mark in marks for each in self.near(mark)]
            if not found and self.kind is int:  # A predicate may allow few.
                around = range(math.floor(marks[0]) - 1000, math.floor(marks[0]) + 1000)
                found = sorted((n for n in around if n in self), key=abs)[:2]
        return records.distinct(found + [None] * self.allows_none)


class Samples(tuple[Any, ...]):
    """A few values of a type, which stand for it wherever a range has to be gone through."""

    type: ValueType

    def __new__(cls, values: Iterable[Any], of: ValueType) -> Self:
        samples = super().__new__(cls, values)
        samples.type = of
        return samples

    def __getnewargs__(self) -> tuple[Any, ...]:
        return tuple(self), self.type


def type_of(values: tuple[Any, ...]) -> ValueType | None:
    """`None` if they were listed."""
    return values.type if isinstance(values, Samples) else None


def is_sampled(values: tuple[Any, ...]) -> bool:
    """Whether they are only some of a type's values."""
    return isinstance(values, Samples) and values.type.every_value() is None


def is_type(given: Any) -> bool:
    if isinstance(given, type):
        return not isinstance(given, Iterable)  # An enum lists its members.
    is_alias = hasattr(given, "__value__") or isinstance(given, typing.NewType)
    return is_alias or typing.get_origin(given) is not None


def values_of_type(place: str, annotation: Any) -> tuple[Any, ...]:
    """`Samples`, unless the type names each of its values, as `bool` and `Literal` do."""
    notes: list[Any] = []
    bases = list(_bases(annotation, notes))
    limits = tuple(each for note in notes for each in _limits(place, note))
    kinds = [base for base in bases if _named_values(base) is None]
    if not kinds and not limits:
        return tuple(value for base in bases for value in _named_values(base) or ())
    if len(kinds) != 1 or kinds[0] not in _KINDS or set(bases) - {kinds[0], NoneType}:
        names = ", ".join(kind.__name__ for kind in _KINDS)
        raise DeclarationError(f"{place} must list values, or be one of the types {names}")
    found = ValueType(kinds[0], limits, NoneType in bases)
    try:
        samples = found.every_value() or found.at_bounds()
    except (TypeError, ArithmeticError, ValueError) as error:
        raise DeclarationError(f"{place} has a limit that does not fit its type: {error}") from None
    if not any(each is not None for each in samples):
        raise DeclarationError(f"{place} is {found}, and no such value was found; list some")
    return Samples(samples, found)


def _bases(annotation: Any, notes: list[Any]) -> Iterator[Any]:
    """The alternatives of a union. Whatever is said of them in `Annotated` is added to `notes`."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Annotated:
        notes += arguments[1:]
        yield from _bases(arguments[0], notes)
    elif origin in (typing.Union, UnionType):
        yield from (base for each in arguments for base in _bases(each, notes))
    elif isinstance(annotation, typing.NewType):
        yield from _bases(annotation.__supertype__, notes)
    elif origin is None and hasattr(annotation, "__value__"):  # From a `type` statement.
        yield from _bases(annotation.__value__, notes)
    else:
        yield annotation


def _named_values(base: Any) -> tuple[Any, ...] | None:
    if typing.get_origin(base) is typing.Literal:
        return typing.get_args(base)
    if isinstance(base, type) and issubclass(base, Enum):
        return tuple(base)
    return (False, True) if base is bool else (None,) if base is NoneType else None


def _limits(place: str, note: Any) -> Iterator[tuple[str, Any]]:
    """To pass over a limit that is not understood would try values that cannot occur."""
    import annotated_types as types  # Only a program that uses it pays for the import.

    known = (types.Ge, types.Gt, types.Le, types.Lt, types.MultipleOf, types.MinLen, types.MaxLen)
    if isinstance(note, (*known, types.Predicate)):
        yield from ((name, getattr(note, name)) for name in _TESTS if hasattr(note, name))
    elif isinstance(note, types.GroupedMetadata):
        yield from (limit for each in note for limit in _limits(place, each))
    elif type(note).__name__ == "FieldInfo":  # pydantic's `Field(ge=1)`.
        yield from (limit for each in note.metadata for limit in _limits(place, each))
    elif not (note is None or isinstance(note, str | types.Unit | types.DocInfo)):
        raise DeclarationError(
            f"{place} is annotated with {note!r}. Use Ge, Gt, Le, Lt, Interval, MultipleOf, Len "
            "or Predicate from annotated_types."
        )


def _limit_in_words(name: str, limit: Any) -> str:
    if name == "func":
        return f"such that {source.name_of(limit)}"
    if name == "multiple_of":
        return f"a multiple of {limit}"
    if name in _SIGNS:
        return f"{_SIGNS[name]} {limit}"
    return f"length {'>=' if name == 'min_length' else '<='} {limit}"
