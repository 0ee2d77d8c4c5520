"""`where`, on a record as a read shows it."""

from typing import Any

from .state import Json

TEXT = "key speaker observer source thread group confidence content metadata".split()


def passes(shown: Json, where: Json | None) -> bool:
    """Whether a record meets every condition of a filter."""
    return all(holds(shown, name, asked) for name, asked in (where or {}).items())


def holds(shown: Json, name: str, asked: Any) -> bool:
    """Whether one condition holds. None on the text of a blocked record does."""
    if name in ("$and", "$or"):
        answers = [passes(shown, each) for each in asked]
        return False not in answers if name == "$and" else True in answers
    if name.partition(".")[0] in TEXT and shown["blocked"]:
        return False
    is_plain = not isinstance(asked, dict) or not any(key.startswith("$") for key in asked)
    conditions = {"$eq": asked} if is_plain else asked
    return all(_meets(field_of(shown, name), how, given) for how, given in conditions.items())


def field_of(shown: Json, name: str) -> Any:
    """`None` if the record has no such field."""
    is_relation = "a" in shown
    if name == "record":
        marks = {"form": "observation", "sources": "view", "members": "candidate", "a": "relation"}
        return next(type for mark, type in marks.items() if mark in shown)
    if is_relation and name in ("kind", "version"):
        return shown["type"] if name == "kind" else 1
    value: Any = shown
    for key in name.split("."):
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def _meets(value: Any, how: str, given: Any) -> bool:
    match how:
        case "$exists":
            return bool((value is not None) == given)
        case "$prefix":
            return isinstance(value, str) and value[: len(given)] == given
        case "$eq":
            items = value if isinstance(value, list) else []
            return any(_sort(each) == _sort(given) and each == given for each in [value, *items])
        case "$ne":
            return not _meets(value, "$eq", given)
        case "$in":
            return any(_meets(value, "$eq", each) for each in given)
        case "$nin":
            return not _meets(value, "$in", given)
    if _sort(value) != _sort(given):
        return False
    if value == given:
        return how in ("$gte", "$lte")
    return bool(value > given) == (how in ("$gt", "$gte"))


def _sort(value: Any) -> str:
    return "number" if type(value) in (int, float) else type(value).__name__
