"""Checks and copies single arguments. Errors name the argument and never quote its text."""

import math
import re
from collections.abc import Iterable, Mapping
from enum import StrEnum
from itertools import islice
from numbers import Real
from typing import Any, TypeVar

from .errors import InvalidInput, unknown
from .states import ALL_USES, Use

MAX_NAME = 256
MAX_TEXT = 1_000_000
MAX_DEPTH = 32
MAX_ITEMS = 10_000

E = TypeVar("E", bound=StrEnum)
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def wrong_type(name: str, expected: str, value: object) -> InvalidInput:
    return InvalidInput(f"{name} must be {expected}, not {type(value).__name__}")


def text(name: str, value: object, limit: int = MAX_TEXT) -> str:
    if not isinstance(value, str):
        raise wrong_type(name, "text", value)
    if len(value) > limit:
        raise InvalidInput(f"{name} has {len(value):,} characters, and the limit is {limit:,}")
    try:
        return value.encode().decode()  # Also turns a subclass into plain text.
    except UnicodeEncodeError as error:
        raise InvalidInput(f"{name} has half a surrogate pair at {error.start}") from None


def optional_text(name: str, value: object) -> str | None:
    return None if value is None else text(name, value)


def label(name: str, value: object, limit: int = MAX_NAME) -> str:
    """An id, a scope or a view's kind."""
    checked = text(name, value, limit)
    if not checked.strip() or _CONTROL.search(checked):
        raise InvalidInput(f"{name} must not be blank or hold control characters")
    return checked


def items(name: str, values: object, limit: int = MAX_ITEMS) -> list[Any]:
    if values is None:
        return []
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise wrong_type(name, "a list", values)
    found = list(islice(values, limit + 1))
    if len(found) > limit:
        raise InvalidInput(f"{name} has more than the limit of {limit:,} items")
    return found


def texts(name: str, values: object) -> Any:
    return json_value(name, [text(f"each of {name}", each) for each in items(name, values)])


def count(name: str, value: object) -> int:
    if not isinstance(value, int) or isinstance(value, bool):
        raise wrong_type(name, "a whole number", value)
    if not 0 <= value < 2**63:
        raise InvalidInput(f"{name} must be zero or more, and less than 2**63")
    return int(value)


def optional_count(name: str, value: object) -> int | None:
    return None if value is None else count(name, value)


def share(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or value < 0 or not value <= 1:
        raise InvalidInput(f"{name} must be a number from 0 to 1")
    return float(value)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise wrong_type(name, "true or false", value)
    return value


def choice(name: str, value: object, among: type[E]) -> E:
    try:
        return among(text(name, value))
    except InvalidInput:
        raise
    except ValueError:
        raise unknown(name, str(value), list(map(str, among))) from None


def uses(name: str, values: object) -> frozenset[Use]:
    if values == "all":
        return ALL_USES
    if values is None or isinstance(values, str):
        raise InvalidInput(f'{name} must be a list of uses, or "all"')
    return frozenset(choice(f"use in {name}", each, Use) for each in items(name, values))


def json_value(name: str, value: object) -> Any:
    """A copy made of plain JSON types."""
    room = MAX_TEXT

    def copy(part: object, depth: int) -> Any:
        nonlocal room
        room -= len(part) if isinstance(part, str) and part else 1
        if room < 0:
            raise InvalidInput(f"{name} is larger than the limit of {MAX_TEXT:,} characters")
        if depth > MAX_DEPTH:
            raise InvalidInput(f"{name} is nested deeper than the limit of {MAX_DEPTH} levels")
        if isinstance(part, str):
            return text(name, part)
        if part is None or isinstance(part, bool):
            return part
        if isinstance(part, int) and abs(part) < 10**100:
            return int(part)
        if isinstance(part, float) and math.isfinite(part):
            return float(part)
        if isinstance(part, int | float):
            raise InvalidInput(f"{name} holds a number that is not finite, or has over 100 digits")
        if isinstance(part, list | tuple):
            return [copy(each, depth + 1) for each in part]
        if not isinstance(part, Mapping):
            raise InvalidInput(f"{name} holds a {type(part).__name__}, which is not JSON")
        if not all(isinstance(key, str) for key in part):
            raise InvalidInput(f"{name} has a key that is not text")
        return {copy(key, depth): copy(each, depth + 1) for key, each in part.items()}

    return copy(value, 0)


def json_object(name: str, value: object) -> Any:
    if not isinstance(value, Mapping):
        raise wrong_type(name, "a JSON object", value)
    return json_value(name, value)


def content(name: str, value: object) -> Any:
    if isinstance(value, str):
        return text(name, value)
    if not isinstance(value, Mapping):
        raise wrong_type(name, "text or a JSON object", value)
    return json_value(name, value)
