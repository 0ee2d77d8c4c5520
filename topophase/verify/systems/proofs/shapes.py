"""A record without its whole numbers. The solver takes one such shape at a time."""

from collections.abc import Callable, Collection, Hashable, Mapping
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from attrs import field, frozen

from ....fsm import records
from ..packed.layout import CannotPackError, Layout


class Hole(NamedTuple):
    """The place of a whole number, such as `total` or `balances[0]`."""

    name: str


@frozen
class Fixed:
    key: Hashable
    value: Any = field(eq=False)


@frozen(cache_hash=True)
class Shape:
    """A record or a tuple. Each of its parts is a `Hole`, a `Fixed` or a `Shape`."""

    kind: type
    parts: tuple[Any, ...]
    holes: tuple[str, ...] = field(eq=False)

    def filled(self, numbers: Mapping[str, Any]) -> Any:
        values = [filled(part, numbers) for part in self.parts]
        return tuple(values) if self.kind is tuple else layout_of(self.kind).make(self.kind, values)

    def by_field(self) -> dict[str, Any]:
        return dict(zip(records.fields_of(self.kind), self.parts, strict=True))


def filled(part: Any, numbers: Mapping[str, Any]) -> Any:
    if isinstance(part, Shape):
        return part.filled(numbers)
    return numbers[part.name] if isinstance(part, Hole) else part.value


def fixed(value: Any) -> Fixed:
    return Fixed(records.identity(value), value)


layout_of: Callable[[Any], Layout] = cache(lambda kind: Layout(kind, {}))


def split(
    record: Any, open_fields: Collection[str], settle: Callable[[Any], Any] = lambda value: value
) -> tuple[Shape, dict[str, Any]]:
    """The shape, and the number in each hole. Raises `CannotPackError` if it has no shape.

    Only the whole numbers in `open_fields` leave holes, and any `Unknown` that `settle` gives.
    """
    numbers: dict[str, Any] = {}

    def part(value: Any, name: str, is_open: bool) -> Any:
        if type(value) is not tuple and not records.is_record(type(value)):
            value = settle(value)
        if isinstance(value, Unknown) or (is_open and type(value) is int):
            numbers[name] = value.term if isinstance(value, Unknown) else value
            return Hole(name)
        before, inside = len(numbers), {}
        if type(value) is tuple:
            inside = {f"{name}[{index}]": each for index, each in enumerate(value)}
        elif records.is_record(type(value)):
            with suppress(CannotPackError):
                layout_of(type(value)).require_only_fields(value)
                inside = {f"{name}.{key}": each for key, each in records.values_of(value).items()}
        if not inside:
            return fixed(settle(value))
        parts = tuple(part(each, place, is_open) for place, each in inside.items())
        shape = Shape(type(value), parts, tuple(numbers)[before:])
        return shape if shape.holes else fixed(shape.filled({}))

    layout_of(type(record)).require_only_fields(record)
    values = records.values_of(record)
    parts = tuple(part(value, name, name in open_fields) for name, value in values.items())
    return Shape(type(record), parts, tuple(numbers)), numbers


@frozen
class Unknown:
    """A whole number that is given by a term of the solver's."""

    term: Any
