"""Finds code that asks with `is` what it should ask with `==`.

The search takes two equal values for one, and the solver makes copies of them. Code that can tell
such values apart may do what neither of them saw.
"""

import ast
import inspect
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from itertools import pairwise
from types import FunctionType
from typing import Any

from ...fsm import records, source
from ...fsm.declared import Declared
from ...fsm.reach import Reach
from .constants import constant_at

_UNKNOWN = object()


def goes_by_value(value: Any) -> bool:
    """Whether another object could be equal to it, and be taken for it."""
    kind: Any = type(value)
    if value is None or issubclass(kind, bool | Enum | type):
        return False
    return records.is_record(kind) or kind.__eq__ is not object.__eq__


def tested_with_is(declared: Declared) -> list[str]:
    """The constants that go by value, and that some code compares with `is`."""
    functions = Reach(declared.code(), declared.classes).functions
    return sorted({name for each in functions for name in _tested_in(each, declared.classes)})


def _tested_in(function: FunctionType, classes: list[type]) -> Iterator[str]:
    tree = source.syntax(function)
    for node in ast.walk(tree) if tree else ():
        if not isinstance(node, ast.Compare):
            continue
        for operator, sides in zip(node.ops, pairwise([node.left, *node.comparators]), strict=True):
            if isinstance(operator, ast.Is | ast.IsNot):
                values = [_named_by(side, function, classes) for side in sides]
                if all(value is _UNKNOWN or goes_by_value(value) for value in values):
                    named = zip(sides, values, strict=True)
                    yield from (ast.unparse(s) for s, value in named if value is not _UNKNOWN)


def _named_by(node: ast.expr, function: FunctionType, classes: list[type]) -> Any:
    with suppress(AttributeError, KeyError, OverflowError, TypeError, ValueError):
        return constant_at(node, source.surroundings(function))
    name = node.attr if isinstance(node, ast.Attribute) else ""  # As in `self.FREE`.
    for kind in classes:
        is_field = records.is_record(kind) and name in records.fields_of(kind)
        member = inspect.getattr_static(kind, name, _UNKNOWN)
        if member is not _UNKNOWN and not is_field and not hasattr(member, "__get__"):
            return member
    return _UNKNOWN
