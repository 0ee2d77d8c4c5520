"""Compares a result with what a line expects."""

import math
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

import msgspec


class Mismatch(NamedTuple):
    expected: str
    got: str


def brief(value: Any, limit: int = 300) -> str:
    text = msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
    return text if len(text) <= limit else text[: limit - 1] + "…"


def mismatch(expected: Any, got: Any) -> Mismatch | None:
    """Objects match by the keys that `expected` lists, and lists by length and order."""
    if (found := _difference(expected, got)) is None:
        return None
    path, wanted, came = found
    where = f"{path.lstrip('.')} = " if path else ""
    return Mismatch(where + wanted, where + came)


def _difference(expected: Any, got: Any) -> tuple[str, str, str] | None:
    """The path to the first difference, and what each side has there."""
    parts: Any
    if isinstance(expected, dict) and isinstance(got, dict):
        if missing := expected.keys() - got.keys():
            key = min(missing)
            return f".{key}", brief(expected[key]), f"nothing; the keys are {', '.join(got)}"
        parts = expected
    elif isinstance(expected, list) and isinstance(got, list):
        if len(expected) != len(got):
            return "", _listed(expected), _listed(got)
        parts = range(len(expected))
    else:
        return None if _same(expected, got) else ("", brief(expected), brief(got))
    for key in parts:
        one, other = expected[key], got[key]
        if one is other or (isinstance(one, str) and one == other):
            continue
        if key == "score" and "record" in got and _is_about(one, other):
            continue
        if found := _difference(one, other):
            path, wanted, came = found
            step = f"[{key}]" if isinstance(key, int) else f".{key}"
            return step + path, wanted, came
    return None


def _is_about(expected: Any, got: Any) -> bool:
    """A hit's score differs in its last digits from one machine to another."""
    are_numbers = all(isinstance(each, int | float) for each in (expected, got))
    return are_numbers and math.isclose(expected, got, rel_tol=1e-3)


def _listed(items: list[Any]) -> str:
    if items and all(isinstance(item, dict) and "id" in item for item in items):
        count = "1 item" if len(items) == 1 else f"{len(items)} items"
        return f"{count}: {brief([item['id'] for item in items])}"
    return brief(items)


def _same(expected: Any, got: Any) -> bool:
    if isinstance(expected, str) and isinstance(got, str) and expected != got:
        # Results give instants in UTC; a tape may write the same one with any offset.
        if not got.endswith("Z"):
            return False
        try:
            return datetime.fromisoformat(expected) == datetime.fromisoformat(got)
        except ValueError:
            return False
    # Python takes true for 1, and JSON does not.
    return bool(expected == got) and isinstance(expected, bool) == isinstance(got, bool)


def strings(value: Any) -> Iterator[str]:
    """Every key and value inside a result, unescaped."""
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    if isinstance(value, list):
        for part in value:
            yield from strings(part)
    else:
        yield value if isinstance(value, str) else brief(value)
