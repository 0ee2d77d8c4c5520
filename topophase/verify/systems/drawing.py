"""Hypothesis strategies for the ranges that are given as types."""

import math
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from random import Random
from typing import Any

from hypothesis import strategies as st

from ...fsm.parts import Ranges
from ...fsm.value_types import ValueType, is_sampled, type_of

Pool = Mapping[ValueType, Sequence[Any]]  # A few values that Hypothesis drew.
_SHARE_DRAWN = 0.6  # The rest are samples, which lie at the code's own limits.
_SHARE_HELD = 0.15


def pools(ranges: list[Ranges]) -> st.SearchStrategy[Pool]:
    kinds = [*dict.fromkeys(kind for among in ranges for kind in _types_in(among).values())]
    pairs = [st.tuples(_any(kind), _any(kind)) for kind in kinds]
    return st.tuples(*pairs).map(lambda drawn: dict(zip(kinds, drawn, strict=True)))


def picked(among: Ranges, pool: Pool, held: list[Any], random: Random) -> dict[str, Any]:
    """Values to use instead of some of the samples. `held` has those that the record holds now."""
    found = {}
    for name, kind in _types_in(among).items():
        lot = random.random()
        offered = pool[kind] if lot < _SHARE_DRAWN else held
        fitting = [each for each in offered if type(each) is kind.kind and each in kind]
        if fitting and lot < _SHARE_DRAWN + _SHARE_HELD:
            found[name] = random.choice(fitting)
    return found


def _types_in(among: Ranges) -> dict[str, ValueType]:
    return {n: kind for n, each in among.items() if (kind := type_of(each)) and is_sampled(each)}


def _any(kind: ValueType) -> st.SearchStrategy[Any]:
    """It may give values that a predicate or an open bound excludes, which `picked` passes over."""
    low, high = kind.lowest, kind.highest
    if kind.kind is str:
        longest = min(kind.given("max_length"), default=None)
        return st.text(min_size=max(kind.given("min_length"), default=0), max_size=longest)
    if kind.kind is int:
        low, high = (None if _is_open(each) else math.floor(each) for each in (low, high))
        step = max(1, int(max(kind.given("multiple_of"), default=1)))
        return st.integers(low, high).map(lambda number: number - number % step)
    if kind.kind is float:
        low, high = (None if _is_open(each) else float(each) for each in (low, high))
        return st.floats(low, high, allow_nan=False, allow_infinity=False)
    if kind.kind is Decimal:
        low, high = (None if _is_open(each) else Decimal(str(each)) for each in (low, high))
        numbers = st.decimals(low, high, allow_nan=False, allow_infinity=False)
        return numbers | numbers.map(_in_cents)
    if kind.kind is date:
        return st.dates(low or date.min, high or date.max)
    if kind.kind is timedelta:
        least = timedelta.min if low is None else low
        return st.timedeltas(least, timedelta.max if high is None else high)
    if not any(each.tzinfo for each in (low, high) if each):
        return st.datetimes(low or datetime.min, high or datetime.max)  # noqa: DTZ901
    low, high = (each and each.astimezone(UTC).replace(tzinfo=None) for each in (low, high))
    return st.datetimes(low or datetime.min, high or datetime.max, timezones=st.just(UTC))  # noqa: DTZ901


def _is_open(bound: Any) -> bool:
    return bound is None or bound in (math.inf, -math.inf)


def _in_cents(number: Decimal) -> Decimal:
    return Decimal(f"{number:.2f}")
