"""Turns JSON back into a user's own types, so that a tape's `"9.00"` is a `Decimal` again."""

import ast
import re
import typing
from collections.abc import Iterable, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum, Flag
from types import NoneType, UnionType
from typing import Any

from ..fsm import records
from ..models.errors import InvalidInput
from .values import plain, restored

_DURATION = re.compile(r"(?:(-?\d+) days?, )?(\d+):(\d\d):(\d\d(?:\.\d+)?)")


def typed(written: Any, examples: Iterable[Any], annotation: Any = None) -> Any:
    """The example that is written like this, or else a new value of an example's type.

    `annotation` adds the types that no example has. Raises `InvalidInput` if none fits.
    """
    examples = list(examples)
    for example in examples:
        if repr(plain(example)) == repr(written):
            return example
    hints = _alternatives(annotation)
    kinds = [*map(type, examples), *(typing.get_origin(hint) or hint for hint in hints)]
    kinds = [k for k in dict.fromkeys(kinds) if isinstance(k, type) and k not in _SAY_NOTHING]
    if written is None or not kinds:
        return restored(written, ())
    if type(written) in kinds and type(written) not in (str, list, dict):
        return written
    # Any text is a `str`, so that is tried last.
    for kind in sorted(kinds, key=lambda each: each is str):
        hint = next((each for each in hints if typing.get_origin(each) is kind), None)
        try:
            return _as(kind, written, [each for each in examples if type(each) is kind], hint)
        except Exception:  # A user's constructor may raise anything.
            continue
    raise InvalidInput(f"{written!r} is no {' or '.join(kind.__name__ for kind in kinds)}")


_SAY_NOTHING = (NoneType, object, Any)


def annotations_of(kind: type) -> dict[str, Any]:
    """Of a record's fields. One that is text, and names what cannot be found, stays text."""
    written = {name: field.type for name, field in records.fields_of(kind).items()}
    try:
        return written | typing.get_type_hints(kind)
    except (NameError, TypeError):
        return written


def _alternatives(annotation: Any) -> list[Any]:
    if typing.get_origin(annotation) in (typing.Union, UnionType):
        return list(typing.get_args(annotation))
    return [annotation]


def _as(kind: Any, written: Any, examples: Sequence[Any], hint: Any) -> Any:
    if issubclass(kind, Enum):
        return _member(kind, written)
    if records.is_record(kind) and isinstance(written, dict | list):
        return _record(kind, written, examples)
    if isinstance(written, list):
        return _collection(kind, written, examples, typing.get_args(hint))
    if isinstance(written, str):
        return _from_text(kind, written)
    if isinstance(written, dict):
        return _mapping(kind, written, examples)
    if kind in (str, int, bool) or isinstance(written, bool):
        return written  # A step takes any value, and JSON has told us this one's type.
    return kind(str(written))  # By way of text, so that 0.1 is Decimal("0.1").


def _member(kind: Any, written: Any) -> Any:
    for member in kind.__members__.values():
        if plain(member) == written:
            return member
    if issubclass(kind, Flag) and isinstance(written, str):
        return kind(sum(kind[name].value for name in written.split("|")))
    return kind(written)


def _record(kind: Any, written: dict[str, Any] | list[Any], examples: Sequence[Any]) -> Any:
    hints = annotations_of(kind)
    if isinstance(written, list):
        written = dict(zip(records.fields_of(kind), written, strict=True))
    fields = {
        name: typed(value, [getattr(each, name) for each in examples], hints[name])
        for name, value in written.items()
    }
    return records.build(kind, fields)


def _collection(kind: Any, written: list[Any], examples: Sequence[Any], hints: Any) -> Any:
    if not issubclass(kind, tuple | frozenset):
        if kind.__module__ != "collections.abc":
            raise TypeError(kind)
        kind = frozenset if kind.__name__ == "Set" else tuple
    is_fixed = len(hints) == len(written) and ... not in hints
    alike = [each for each in examples if isinstance(each, tuple) and len(each) == len(written)]
    items = []
    for position, item in enumerate(written):
        # A tuple such as (Decimal, str) has a type for each position.
        known = [each[position] for each in alike] or [one for each in examples for one in each]
        items.append(typed(item, known, hints[position if is_fixed else 0] if hints else None))
    return kind(items)


def _mapping(kind: Any, written: dict[str, Any], examples: Sequence[Any]) -> Any:
    keys = [key for each in examples for key in each]
    values = [value for each in examples for value in each.values()]
    return kind({typed(key, keys): typed(value, values) for key, value in written.items()})


def _from_text(kind: Any, text: str) -> Any:
    if issubclass(kind, date | time):
        return kind.fromisoformat(text)
    if kind is timedelta and (parts := _DURATION.fullmatch(text)):
        days, hours, minutes, seconds = (float(each or 0) for each in parts.groups())
        return timedelta(days=days, hours=hours, minutes=minutes, seconds=seconds)
    value = ast.literal_eval(text) if kind is bytes else kind(text)
    # Of another class, we know that its constructor reads text only if it gives that text back.
    if not isinstance(value, kind) or not (kind in (int, float, Decimal) or str(value) == text):
        raise ValueError(text)
    return value
