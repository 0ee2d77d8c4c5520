"""`where`, on a record as a read shows it."""

from collections.abc import Callable
from typing import Any

from .state import Json

TEXT = ("speaker", "thread", "metadata", "confidence")


def passes(shown: Json, where: Json | None) -> bool:
    """Whether a record meets every condition of a filter."""
    return all(holds(shown, name, asked) for name, asked in (where or {}).items())


def holds(shown: Json, name: str, asked: Any) -> bool:
    """Whether one condition holds. None on the text of a blocked record does."""
    if name == "$or":
        return any(passes(shown, each) for each in asked)
    field, _, key = name.partition(".")
    if field in TEXT and shown["blocked"]:
        return False
    value = (shown.get(field) or {}).get(key) if key else shown.get(field)
    if isinstance(asked, dict):
        [(how, given)] = asked.items()
    else:
        how, given = "$eq", asked
    answers: dict[str, Callable[[], object]] = {
        "$eq": lambda: value == given,
        "$ne": lambda: value != given,
        "$in": lambda: value in given,
        "$exists": lambda: (value is not None) == given,
        "$gte": lambda: value is not None and value >= given,
        "$lt": lambda: value is not None and value < given,
    }
    return bool(answers[how]())
