"""LangGraph's filters on an item's value, and its patterns for namespaces."""

import operator
from collections.abc import Mapping
from typing import Any

from ...models.errors import unknown

_ORDERS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def matches_pattern(labels: tuple[str, ...], pattern: tuple[str, ...]) -> bool:
    """Whether each label is the pattern's, in which `*` stands for any one label."""
    pairs = zip(labels, pattern, strict=False)
    return len(labels) == len(pattern) and all(wanted in ("*", label) for label, wanted in pairs)


def passes_filter(value: Any, filter: Mapping[str, Any]) -> bool:
    """Each key of the filter names a field, even one that starts with `$`."""
    return isinstance(value, dict) and all(
        _matches(_field(value, key), wanted) for key, wanted in filter.items()
    )


def _field(value: Any, key: str) -> Any:
    """`a.b` is the field of that very name, as in `InMemoryStore`, or else `b` inside `a`."""
    if key in value:
        return value[key]
    for step in str(key).split("."):
        value = value.get(step) if isinstance(value, dict) else None
    return value


def _matches(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, list | tuple):
        return (
            isinstance(value, list)
            and len(value) == len(wanted)
            and all(map(_matches, value, wanted))
        )
    if not isinstance(wanted, dict):
        return bool(value == wanted)
    if any(key.startswith("$") for key in wanted):
        return all(_satisfies(value, how, operand) for how, operand in wanted.items())
    return passes_filter(value, wanted)


def _satisfies(value: Any, how: str, operand: Any) -> bool:
    """Apply one operator. Values are ordered as numbers if they can be, and else as text."""
    if how in ("$eq", "$ne"):
        is_equal = bool(value == operand)
        return is_equal if how == "$eq" else not is_equal
    if how not in _ORDERS:
        raise unknown("operator", how, ["$eq", "$ne", *_ORDERS])
    try:
        return bool(_ORDERS[how](float(value), float(operand)))
    except (TypeError, ValueError):
        return isinstance(value, str) and isinstance(operand, str) and _ORDERS[how](value, operand)
