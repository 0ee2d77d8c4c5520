"""Reads, makes and compares records: attrs classes, dataclasses, pydantic models and named tuples.

Nothing else needs to know which of the four a user chose. pydantic is never imported, since a
program that has such a model has loaded it already.
"""

import dataclasses
import sys
from collections.abc import Callable, Hashable, Iterable, Mapping
from decimal import Decimal
from enum import Enum
from functools import cache, cached_property, partial
from operator import attrgetter
from typing import Any, NamedTuple

import attrs
from attrs import NOTHING, Factory


class Field(NamedTuple):
    name: str  # Of the attribute.
    alias: str  # What the constructor calls it, such as `tries` for `_tries`.
    type: Any  # Its annotation, which may be text, or `None`.
    default: Any  # `NOTHING` if it has none, and a `Factory` if one is made for each record.
    init: bool = True


def is_attrs(kind: type) -> bool:
    return attrs.has(kind)


def is_pydantic(kind: type) -> bool:
    pydantic = sys.modules.get("pydantic.main")
    return pydantic is not None and issubclass(kind, pydantic.BaseModel)


def _is_named_tuple(kind: type) -> bool:
    return issubclass(kind, tuple) and hasattr(kind, "_fields")


def is_record(kind: type) -> bool:
    """Whether the class is of one of the four kinds, frozen or not."""
    return (
        is_attrs(kind)
        or dataclasses.is_dataclass(kind)
        or is_pydantic(kind)
        or _is_named_tuple(kind)
    )


def how_to_freeze(kind: Any) -> str | None:
    """`None` if the class is frozen already."""
    if is_attrs(kind):
        is_frozen = kind.__setattr__.__name__ == "_frozen_setattrs"
        return None if is_frozen else "decorate it with @attrs.frozen"
    if dataclasses.is_dataclass(kind):
        is_frozen = kind.__dataclass_params__.frozen  # type: ignore[union-attr]
        return None if is_frozen else "decorate it with @dataclass(frozen=True)"
    if is_pydantic(kind) and not kind.model_config.get("frozen"):
        return "give it model_config = ConfigDict(frozen=True)"
    return None


@cache
def fields_of(kind: Any) -> dict[str, Field]:
    if is_attrs(kind):
        found = [Field(f.name, f.alias, f.type, f.default, f.init) for f in attrs.fields(kind)]
    elif dataclasses.is_dataclass(kind):
        found = [
            Field(f.name, f.name, f.type, _dataclass_default(f), f.init)
            for f in dataclasses.fields(kind)
        ]
    elif is_pydantic(kind):
        found = _pydantic_fields(kind)
    else:
        types, defaults = getattr(kind, "__annotations__", {}), kind._field_defaults
        found = [Field(n, n, types.get(n), defaults.get(n, NOTHING)) for n in kind._fields]
    return {field.name: field for field in found}


def _dataclass_default(field: "dataclasses.Field[Any]") -> Any:
    if field.default_factory is not dataclasses.MISSING:
        return Factory(field.default_factory)
    return NOTHING if field.default is dataclasses.MISSING else field.default


def _pydantic_fields(kind: Any) -> list[Field]:
    """Private attributes count, since a guard can read them."""
    undefined = sys.modules["pydantic_core"].PydanticUndefined

    def default(field: Any) -> Any:
        if field.default_factory:
            return Factory(field.default_factory)
        return NOTHING if field.default is undefined else field.default

    found = []
    for name, field in kind.model_fields.items():
        alias = field.validation_alias if isinstance(field.validation_alias, str) else name
        found.append(Field(name, alias, field.annotation, default(field)))
    for name, field in kind.__private_attributes__.items():
        found.append(Field(name, name, None, default(field)))
    return found


def values_of(record: Any) -> dict[str, Any]:
    return {name: getattr(record, name) for name in fields_of(record.__class__)}


def build(kind: Any, values: Mapping[str, Any]) -> Any:
    """A record, made by its own constructor. A field goes by its name or by its alias."""
    fields = fields_of(kind)
    given = {fields[name].alias if name in fields else name: values[name] for name in values}
    if not is_pydantic(kind):
        return kind(**given)
    private = {name: given.pop(name) for name in kind.__private_attributes__ if name in given}
    return _with_private(kind(**given), private)


def replacer(kind: Any) -> Callable[..., Any]:
    """A function from a record, and new values by field name, to a changed copy."""
    if is_attrs(kind):
        aliases = {name: field.alias for name, field in fields_of(kind).items()}
        if all(name == alias for name, alias in aliases.items()):
            return attrs.evolve
        return lambda record, /, **new: attrs.evolve(record, **{aliases[n]: new[n] for n in new})
    if dataclasses.is_dataclass(kind):
        return dataclasses.replace
    if is_pydantic(kind):
        return partial(_pydantic_copy, frozenset(kind.__private_attributes__))
    replace: Callable[..., Any] = kind._replace
    return replace


def _pydantic_copy(private_names: frozenset[str], record: Any, /, **new: Any) -> Any:
    private = {name: new.pop(name) for name in private_names & new.keys()}
    copy = record.model_copy(update=new)
    tidy_copy(record, copy)
    return _with_private(copy, private)


def tidy_copy(original: Any, copy: Any) -> list[str]:
    """Drop what a pydantic model cached before it was copied, and return any names set by mistake.

    `model_copy` carries each `cached_property` over, and takes names that are no fields.
    """
    kind, strays = original.__class__, []
    for name in sorted(vars(copy).keys() - fields_of(kind).keys()):
        if isinstance(getattr(kind, name, None), cached_property):
            vars(copy).pop(name, None)
        elif name not in vars(original):
            strays.append(name)
    extra, earlier = copy.model_extra or {}, original.model_extra or {}
    return strays + [name for name in extra if extra[name] != earlier.get(name, NOTHING)]


def _with_private(record: Any, private: Mapping[str, Any]) -> Any:
    for name, value in private.items():
        setattr(record, name, value)  # A frozen model allows this of a private attribute.
    return record


# Two values of one of these types are equal only if nothing can tell them apart.
_SIMPLE = frozenset({str, int, bool, bytes, type(None)})


def identity(value: Any) -> Hashable:
    """A key that is equal only for values which code cannot tell apart.

    `==` will not do: it merges 1 with True and 1.0, and whatever a class's own `__eq__` ignores.
    """
    kind: Any = type(value)
    if kind in _SIMPLE:
        return kind, value
    if kind is tuple or kind is frozenset:
        inside = set(map(type, value))
        if len(inside) == 1 and inside <= _SIMPLE:  # The usual case, and much quicker.
            return kind, inside.pop(), value
    if isinstance(value, Enum):
        return kind, value
    if isinstance(value, tuple | list):
        return kind, tuple(map(identity, value))
    if isinstance(value, frozenset | set):
        return kind, frozenset(map(identity, value))
    if isinstance(value, Mapping):
        return kind, frozenset(map(identity, value.items()))
    if is_record(kind):
        return kind, tuple(map(identity, values_of(value).values()))
    if isinstance(value, Decimal) and not value:
        return kind, 0  # Each multiplication gives a zero more places, without end.
    text = repr(value)
    if " at 0x" not in text:
        return kind, text, value if isinstance(value, Hashable) else None
    # An address would make each copy a new value.
    return kind, value if isinstance(value, Hashable) else id(value)


def distinct(values: Iterable[Any], key: Callable[[Any], Hashable] = identity) -> list[Any]:
    """Each value once, in order."""
    found: dict[Hashable, Any] = {}
    for value in values:
        found.setdefault(key(value), value)
    return list(found.values())


def key_function(kind: Any) -> Callable[[Any], Hashable]:
    """`identity` for the records of one class, quick enough for every step of a search.

    Hashing a key raises `TypeError` if a field holds something that can change, such as a list.
    """
    read = attrgetter("__class__", *fields_of(kind))
    # For each mix of types that was met: a number, and the positions that `==` is not enough for.
    mixes: dict[tuple[type, ...], tuple[int, list[int]]] = {}

    def key(record: Any) -> Hashable:
        values = read(record)
        types = tuple(map(type, values))
        mix = mixes.get(types)
        if mix is None:
            unsure = [
                position
                for position, each in enumerate(types)
                if each not in _SIMPLE and not issubclass(each, Enum | type)
            ]
            mix = mixes[types] = len(mixes), unsure
        number, unsure = mix
        if not unsure:
            return number, values
        return number, values, *[identity(values[position]) for position in unsure]

    return key
