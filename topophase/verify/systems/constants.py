"""The constants in a user's code, and the values around them that the user did not list."""

import ast
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from types import FunctionType, ModuleType
from typing import Any
from zoneinfo import ZoneInfo

from ...fsm import source
from ...fsm.declared import Declared
from ...fsm.reach import Reach

_NUMBERS = (int, float, Decimal, Fraction)
_TIMES = (date, datetime, timedelta)
_WRITTEN_NUMBER = re.compile(r"(?<![\w.])\d[\d_]*(?:\.\d+)?(?![\w.])")


def constants_by_name(declared: Declared) -> list[tuple[list[Any], set[str]]]:
    """For each guard, effect and invariant: its constants, and the names that it mentions."""
    code: list[tuple[list[Any], frozenset[str]]] = [
        ([guard.name, *guard.parts.values()], guard.mentions) for _, guard in declared.every_guard()
    ]
    functions = [
        *declared.effects.values(),
        *(f for rule in declared.rules for f in rule.functions),
    ]
    code += [([function], frozenset()) for function in functions]
    return [
        (constants_in(parts, declared.classes), Reach(parts, declared.classes).mentioned | names)
        for parts, names in code
    ]


def constants_in(parts: Iterable[Any], classes: Iterable[type] = ()) -> list[Any]:
    """The numbers, dates and durations that these functions and their helpers use.

    A part may also be a value, or the text of a guard such as `"amount <= 600"`.
    """
    parts = list(parts)
    reach = Reach(parts, classes)
    found = [each for function in reach.functions for each in _written_times(function)]
    for value in reach.values:
        if type(value) is str:
            # Inside a function, a text counts only if it is all number, as in `Decimal("9.99")`.
            if any(value is part for part in parts) or _WRITTEN_NUMBER.fullmatch(value):
                found += [Decimal(text) for text in _WRITTEN_NUMBER.findall(value)]
        elif _is_finite(value):
            found.append(value)
    return found


def _written_times(function: FunctionType) -> Iterator[Any]:
    """Dates and durations that it builds from constants, as in `date(2026, 3, 1)`."""
    tree = source.syntax(function)
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)] if tree else []
    for call in calls:
        with suppress(AttributeError, KeyError, OverflowError, TypeError, ValueError):
            if type(value := constant_at(call, source.surroundings(function))) in _TIMES:
                yield value


def constant_at(node: ast.expr, around: dict[str, Any]) -> Any:
    """Raises if it is not one. None of the user's code is called."""
    if isinstance(node, ast.Name):
        return around[node.id]
    if isinstance(node, ast.Attribute):
        owner = constant_at(node.value, around)
        if isinstance(owner, type | ModuleType):
            return getattr(owner, node.attr)
    if isinstance(node, ast.Call):
        make = constant_at(node.func, around)
        if make in (*_TIMES, timezone, ZoneInfo, date.fromisoformat, datetime.fromisoformat):
            keywords = {str(each.arg): constant_at(each.value, around) for each in node.keywords}
            return make(*(constant_at(each, around) for each in node.args), **keywords)
    return ast.literal_eval(node)


def _is_finite(value: Any) -> bool:
    if type(value) is Decimal:
        return value.is_finite()
    return math.isfinite(value) if type(value) is float else type(value) in _NUMBERS + _TIMES


def measurable(listed: Iterable[Any]) -> list[Any]:
    """Those that have others between them, in order. A bool, `None` or a text has not."""
    found = [each for each in listed if _is_finite(each)]
    return sorted(each for each in found if _is_like(each, found[0]))


def _is_like(one: Any, other: Any) -> bool:
    """Whether the two can be put in order."""
    if type(one) is type(other) is datetime:
        return (one.tzinfo is None) == (other.tzinfo is None)
    return type(one) is type(other) or (type(one) in _NUMBERS and type(other) in _NUMBERS)


def between(listed: Sequence[Any], constants: Iterable[Any]) -> list[Any]:
    """Each constant and its two neighbours, where they fall into a gap of the listed values."""
    known = measurable(listed)
    near = (each for limit in limits_like(known, constants) for each in _around(limit, known))
    return sorted({each for each in near if known[0] < each < known[-1]} - set(known))


def beyond(listed: Sequence[Any], constants: Iterable[Any]) -> list[Any]:
    """The same for the constants that the listed values do not get to.

    To list only values above zero is taken to mean that there are no others. So is `range(3)` with
    the constant 3, which is how things are numbered.
    """
    known = measurable(listed)
    if not known:
        return []
    first, last = known[0], known[-1]
    is_numbering = type(first) is int and first in (0, 1) and last - first == len(known) - 1
    found = set()
    for limit in limits_like(known, constants):
        if limit < first or limit > (last + 1 if is_numbering else last):
            found |= {each for each in _around(limit, known) if each < first or each > last}
    if type(first) not in (date, datetime):
        zero = first * 0
        if first >= zero:
            found = {each for each in found if each > zero}
    return sorted(found)


def limits_like(known: Sequence[Any], constants: Iterable[Any]) -> Iterator[Any]:
    """The constants that could be a limit on values like these."""
    for constant in constants if known else ():
        if type(known[0]) is timedelta and type(constant) in _NUMBERS and abs(constant) < 10**6:
            # It may be written as `timedelta(days=30)`, or compared with `.total_seconds()`.
            units = ("days", "hours", "minutes", "seconds")
            yield from (timedelta(**{unit: float(constant)}) for unit in units)
        elif _is_like(constant, known[0]):
            yield constant
            if type(constant) in _NUMBERS:
                yield -constant  # A balance of -100 is a withdrawal of 100.


def _around(limit: Any, known: Sequence[Any]) -> list[Any]:
    """The limit, and one step below and above it, in the type of the listed values."""
    kinds = {type(each) for each in known}
    step: Any
    if kinds & {date, datetime, timedelta}:
        step = timedelta(days=1) if date in kinds else timedelta(seconds=1)
    elif kinds == {int}:
        limit, step = math.floor(limit), 1
    elif Fraction in kinds:
        limit, step = Fraction(limit), Fraction(1, 100)
    else:
        exact = Fraction(str(limit))
        limit = Decimal(exact.numerator) / exact.denominator
        exponents = [int(Decimal(str(each)).as_tuple().exponent) for each in [limit, *known]]
        step = Decimal(10) ** min(-2, *exponents)
        if Decimal not in kinds:
            return [float(limit - step), float(limit), float(limit + step)]
    try:
        return [limit - step, limit, limit + step]
    except OverflowError:  # Such as `date.max`.
        return [limit]
