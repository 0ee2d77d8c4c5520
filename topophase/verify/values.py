"""Users' values as JSON, and back."""

import math
from collections.abc import Iterable, Mapping
from enum import Enum
from typing import Any

from ..fsm import records
from .findings import Json


def plain(value: Any) -> Any:
    if isinstance(value, Enum):
        return value.value if isinstance(value.value, str) else value.name
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, set | frozenset):
        return sorted(map(plain, value), key=repr)
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, Mapping):
        return {str(plain(key)): plain(each) for key, each in value.items()}
    # Approved specs have other records inside a record as text, and named tuples as lists.
    if records.is_attrs(type(value)):
        return fields(value)
    return str(value)


def fields(record: Any) -> Json:
    return {name: plain(value) for name, value in records.values_of(record).items()}


def restored(written: Any, among: Iterable[Any]) -> Any:
    """The listed value that was written like this or, failing that, what was written."""
    for value in among:
        if repr(plain(value)) == repr(written):  # With `==`, [1] would match [True].
            return value
    return tuple(written) if isinstance(written, list) else written


def shown(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={plain(value)!r}" for name, value in values.items())
