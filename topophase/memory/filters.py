"""`where`: checked once, then asked of each record as the read policy shows it."""

import operator
from collections.abc import Callable, Mapping
from datetime import tzinfo
from enum import StrEnum
from typing import Any, TypeAlias

from attrs import frozen

from ..models import arguments as check
from ..models.errors import InvalidInput, unknown
from ..models.instants import instant
from ..models.rows import SHOWN_TIMES, RecordType, Row
from ..models.states import Form, Phase, Status, Tier
from . import lookups
from .reading.reader import Reader

Where: TypeAlias = Mapping[str, Any]
_Test: TypeAlias = Callable[[Any], bool]

_STATES: dict[str, type[StrEnum]] = {
    "record": RecordType,
    "form": Form,
    "status": Status,
    "phase": Phase,
    "tier": Tier,
}
_STRUCTURE = ("id", "version", "kind", "label", *_STATES, *SHOWN_TIMES)
_TEXT = (
    "key",
    "speaker",
    "observer",
    "source",
    "thread",
    "group",
    "confidence",
    "content",
    "metadata",
)
_NESTED = ("content", "metadata", "label")
_ORDERS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
_OPERATORS = ("$eq", "$ne", "$in", "$nin", *_ORDERS, "$exists", "$prefix")
_JOINS = {"$and": all, "$or": any}


@frozen
class Filter:
    """`lookup` is how the indexes can find all the records that pass `test`, if they can."""

    test: Callable[[Reader, Row], bool]
    lookup: lookups.Lookup | None = None

    def __call__(self, reader: Reader, row: Row) -> bool:
        return self.test(reader, row)


def compiled(where: object, zone: tzinfo | None, depth: int = 0) -> Filter:
    if where is None and depth == 0:
        return Filter(lambda reader, row: True)
    if not isinstance(where, Mapping):
        raise check.wrong_type("where", "an object of fields and conditions", where)
    if depth > check.MAX_DEPTH:
        raise InvalidInput(f"where is nested deeper than the limit of {check.MAX_DEPTH} levels")
    parts = []
    for name, asked in where.items():
        if name in _JOINS:
            inner = [compiled(each, zone, depth + 1) for each in check.items(name, asked)]
            parts.append(_joined(_JOINS[name], inner))
        else:
            parts.append(_on_field(check.text("a field in where", name), asked, zone))
    return _joined(all, parts)


def _joined(join: Callable[[Any], bool], parts: list[Filter]) -> Filter:
    combined = lookups.all_of if join is all else lookups.any_of
    return Filter(
        lambda reader, row: join(part.test(reader, row) for part in parts),
        combined([part.lookup for part in parts]),
    )


def _on_field(name: str, asked: object, zone: tzinfo | None) -> Filter:
    field, *path = name.split(".")
    if field not in (*_STRUCTURE, *_TEXT) or (path and field not in _NESTED):
        raise unknown("field in where", name, [*_STRUCTURE, *_TEXT, "metadata.KEY", *_JOINS])
    has_operators = isinstance(asked, Mapping) and any(str(key)[:1] == "$" for key in asked)
    conditions = asked if isinstance(asked, Mapping) and has_operators else {"$eq": asked}
    operands = {
        str(how): _operand(name, str(how), given, zone) for how, given in conditions.items()
    }
    tests = [_test(how, operand) for how, operand in operands.items()]

    def on_structure(reader: Reader, row: Row) -> bool:
        value = _inside(_structure(reader, row, field), path)
        return all(test(value) for test in tests)

    def on_text(reader: Reader, row: Row) -> bool:
        # Even "is not" would say something about text that may not be read.
        if reader.blocked(row):
            return False
        value = _inside(row.fields(), [field, *path])
        return all(test(value) for test in tests)

    return Filter(
        on_structure if field in _STRUCTURE else on_text, lookups.on_field(name, operands)
    )


def _inside(value: Any, path: list[str]) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _structure(reader: Reader, row: Row, field: str) -> Any:
    """A field as the record shows it, or `None` if that type of record has no such field."""
    if field in ("phase", "tier") and row.type in (RecordType.VIEW, RecordType.RELATION):
        return None
    if field == "phase" and row.type == RecordType.OBSERVATION:
        return reader.observation(row).phase
    if field == "status" and row.type == RecordType.RELATION:
        return None
    if field == "label":
        return row.labels() or None
    value = getattr(row, "type" if field == "record" else field)
    return None if value == "" else value


def _operand(name: str, how: str, given: object, zone: tzinfo | None) -> Any:
    """What was given for an operator, checked. For the four that test equality, it is a list."""

    def checked(value: object) -> Any:
        if value is not None and name in SHOWN_TIMES:
            return instant(name, value, zone)
        if value is not None and name in _STATES:
            return check.choice(name, value, _STATES[name])
        return check.json_value(name, value)

    if how not in _OPERATORS:
        raise unknown(f"operator for {name[:40]}", how, _OPERATORS)
    if how == "$exists":
        return check.flag(how, given)
    if how == "$prefix":
        return check.text(how, given)
    if how in _ORDERS:
        bound = checked(given)
        if _json_type(bound) not in (str, float) or name in _STATES:
            raise InvalidInput(f"{how} on {name[:40]} compares numbers, text or times")
        return bound
    listed = check.items(how, given) if how in ("$in", "$nin") else [given]
    return [checked(each) for each in listed]


def _test(how: str, operand: Any) -> _Test:
    if how == "$exists":
        return lambda value: (value is not None) == operand
    if how == "$prefix":
        return lambda value: isinstance(value, str) and value.startswith(operand)
    if how in _ORDERS:
        compare = _ORDERS[how]
        return lambda value: _json_type(value) is _json_type(operand) and compare(value, operand)
    must_match = how in ("$eq", "$in")
    return lambda value: any(_has(value, each) for each in operand) == must_match


def _has(value: Any, wanted: Any) -> bool:
    """A list also matches each of its items, as a list of tags should."""
    values = [value, *value] if isinstance(value, list) else [value]
    return any(each == wanted and _json_type(each) is _json_type(wanted) for each in values)


def _json_type(value: object) -> type:
    """Python takes true for 1, and JSON does not. It has one type for all numbers."""
    if type(value) is int:
        return float
    return str if isinstance(value, str) else type(value)
