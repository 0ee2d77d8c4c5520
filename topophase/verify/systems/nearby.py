"""Searches again with the values around each constant, for a limit that the listed ones miss.

What it finds is a warning and no verdict, since the user never said that such values can occur.
"""

import copy
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from math import prod
from random import Random
from typing import Any, NamedTuple

from ...fsm import DeclarationError
from ...fsm.declared import Declared
from ...fsm.records import distinct, identity, values_of
from ...fsm.value_types import type_of
from ..findings import Finding
from ..values import plain
from .constants import between, beyond, constants_by_name, constants_in, measurable
from .search import Search
from .smells import dead_ends
from .walk import CRASH

MAX_STEPS = 30_000  # For each extra search.
MAX_VALUES = 100  # For each variable, in its gaps and again outside its range.


class _Variable(NamedTuple):
    name: str
    event: str | None = None  # Of an argument. A field or a fact has none.


_Values = Mapping[_Variable, list[Any]]


class Nearby(NamedTuple):
    warnings: list[str]
    notes: list[str]


def try_nearby(search: Search) -> Nearby:
    """`search` has found nothing wrong within the listed values."""
    declared = search.declared
    listed = _with_gaps(declared)
    if not listed:
        return Nearby([], [])
    inner, outer = _candidates(declared, listed)
    is_cut = False
    both = {variable: sorted(inner[variable] + outer[variable]) for variable in listed}
    # With a few listed amounts, a new total might look as if it could never be paid off.
    has_amounts = any(variable.name not in declared.fields or variable.event for variable in listed)
    checks_progress = not has_amounts and not search.is_doubtful
    checks_dead_ends = checks_progress and search.is_exhaustive and not dead_ends(search)

    warnings: dict[str, str] = {}
    for extra, is_between in _rounds(inner, outer, both):
        try:
            probe = _Probe(search, extra, both)
        except DeclarationError:  # Such as too many combinations.
            is_cut = True
            continue
        is_cut |= probe.is_cut
        for rule in declared.rules:
            is_of_progress = rule.kind == "stays_reachable" or rule.is_liveness
            if rule.kind == "independent" or (is_of_progress and checks_progress and is_between):
                probe.judge(rule)
        for name, finding in probe.failures.items():
            if name != CRASH or (is_between and not _is_failed_lookup(finding)):
                what = "an exception is raised" if name == CRASH else f"`{name}` is broken"
                lines = [f"unlisted value: {what} by a value near a constant:", *finding.story()]
                warnings.setdefault(name, "\n  ".join(lines))
        if checks_dead_ends and is_between and not warnings and (stuck := dead_ends(probe)):
            warnings.setdefault("", f"unlisted value: there is a dead end at {stuck[0]}")
    return Nearby(list(warnings.values()), _notes(both, is_cut))


def values_near_constants(declared: Declared) -> dict[tuple[str, str | None], list[Any]]:
    """The unlisted values that are worth trying, by name and, for an argument, by event."""
    inner, outer = _candidates(declared, _with_gaps(declared))
    return {variable: inner[variable] + outer[variable] for variable in inner}


def _with_gaps(declared: Declared) -> dict[_Variable, tuple[Any, ...]]:
    return {
        variable: values
        for variable, values in _variables(declared)
        if measurable(values) and not type_of(values)
    }


def _is_failed_lookup(finding: Finding) -> bool:
    """The listed values may be the keys of a table, with no others between them."""
    return finding.got.startswith(("KeyError", "IndexError"))


def _variables(declared: Declared) -> Iterator[tuple[_Variable, tuple[Any, ...]]]:
    for name, values in declared.values.items():
        # One that `start` fixes gets its other values from effects.
        if len(values) == 1 or len({getattr(record, name) for record in declared.starts}) > 1:
            yield _Variable(name), values
    yield from ((_Variable(name), values) for name, values in declared.facts.items())
    for event, arguments in declared.arguments.items():
        for name, values in arguments.items():
            if not declared.is_who(event, name):
                yield _Variable(name, event), values


def _candidates(
    declared: Declared, listed: Mapping[_Variable, tuple[Any, ...]]
) -> tuple[_Values, _Values]:
    """Any constant may split a gap. Outside the listed range, only those used near the variable."""
    used = constants_by_name(declared)
    in_code = [each for constants, _ in used for each in constants]
    held = values_of(declared.starts[0])
    inner, outer = {}, {}
    for variable, values in listed.items():
        # A limit may also be another field, as in `amount <= credit`.
        others = [held[name] for name in held if name != variable.name]
        others += [listed[other] for other in listed if other.name != variable.name]
        near = [each for constants, names in used if variable.name in names for each in constants]
        inner[variable] = between(values, in_code + constants_in(others))
        if len(inner[variable]) > MAX_VALUES:
            inner[variable] = _some(between(values, in_code), MAX_VALUES)
        outer[variable] = _some(beyond(values, near), MAX_VALUES)
    return inner, outer


def _rounds(inner: _Values, outer: _Values, both: _Values) -> Iterator[tuple[_Values, bool]]:
    """One variable at a time, which is cheap and makes the plainest story; then all together."""
    for candidates in (inner, outer):
        for variable, values in candidates.items():
            if values:
                yield {variable: values}, candidates is inner
    if sum(map(bool, both.values())) > 1:
        yield both, False


def _some(values: list[Any], most: int) -> list[Any]:
    """In order, and the same each time. Every nth might always have one value of another field."""
    if len(values) <= most:
        return values
    return [values[number] for number in sorted(Random(0).sample(range(len(values)), most))]


class _Probe(Search):
    """A short search with `extra` values. A field may go anywhere in the range of `known`."""

    def __init__(self, first: Search, extra: _Values, known: _Values) -> None:
        declared = first.declared
        states_per_start = 1 + len(first.graph.states) // len(declared.starts)
        wider = _with_inputs(declared, extra)
        moves = sum(prod(map(len, among.values())) for among in wider.inputs.values())
        limit = max(1, MAX_STEPS // moves)
        wider.starts, are_all = _starts(declared, extra, max(1, limit // states_per_start))
        self._ranges = {}
        for name, values in declared.values.items():
            ordered = measurable([*values, *known.get(_Variable(name), ())])
            if ordered and not type_of(values):
                self._ranges[name] = ordered[0], ordered[-1]
        super().__init__(wider, limit)
        self.is_cut = not (are_all and self.is_complete)

    def _beyond(self, record: Any) -> list[str]:
        return [name for name in super()._beyond(record) if not self._is_in_range(record, name)]

    def _is_in_range(self, record: Any, name: str) -> bool:
        try:
            first, last = self._ranges[name]
            return bool(first <= getattr(record, name) <= last)
        except (KeyError, TypeError):
            return False


def _with_inputs(declared: Declared, extra: _Values) -> Declared:
    def wider(among: Mapping[str, tuple[Any, ...]], event: str | None) -> dict[str, Any]:
        keys = {name: _Variable(name, None if name in declared.facts else event) for name in among}
        more = {name: extra[key] for name, key in keys.items() if key in extra}
        return {**among, **{name: (*among[name], *values) for name, values in more.items()}}

    copied = copy.copy(declared)
    copied.facts = wider(declared.facts, None)
    copied.inputs = {event: wider(among, event) for event, among in declared.inputs.items()}
    return copied


def _starts(declared: Declared, extra: _Values, most: int) -> tuple[list[Any], bool]:
    """Up to `most` starting records with the extra values, and whether those are all of them."""
    fields = {
        variable.name: values
        for variable, values in extra.items()
        if values and not variable.event and variable.name in declared.fields
    }
    starts, are_all = declared.starts, True
    for name, values in fields.items():
        # Each new value is tried, even if that leaves room for only some of the other fields'.
        bases = distinct(starts, partial(_other_fields, name))
        some = _some(bases, max(1, most // len(values)))
        are_all &= len(some) == len(bases)
        changed = [values_of(record) | {name: value} for record in some for value in values]
        new = [record for each in changed for record in _if_allowed(declared, each)]
        starts = new if len(extra) == 1 else new + starts
    some = starts if len(extra) == 1 and fields else _some(starts, most)
    return distinct(some, declared.key), are_all and len(some) == len(starts)


def _other_fields(name: str, record: Any) -> Hashable:
    return identity(values_of(record) | {name: None})


def _if_allowed(declared: Declared, fields: dict[str, Any]) -> list[Any]:
    """The record, unless its own validators or an invariant say that it is no start."""
    with suppress(Exception):
        record = declared.new(**fields)
        if all(rule.test(record) for rule in declared.rules if rule.kind == "state"):
            return [record]
    return []


def _notes(tried: _Values, is_cut: bool) -> list[str]:
    by_name: dict[str, list[Any]] = {}
    for variable, values in tried.items():
        by_name[variable.name] = distinct([*by_name.get(variable.name, ()), *values])
    said = [f"{name} = {_in_brief(values)}" for name, values in by_name.items() if values]
    if not said:
        return []
    how = "in some of the states" if is_cut else "in every state"
    return [f"Unlisted values near constants were tried {how}: {'; '.join(said)}."]


def _in_brief(values: list[Any], most: int = 6) -> str:
    text = ", ".join(str(plain(each)) for each in values[:most])
    return text if len(values) <= most else f"{text} and {len(values) - most} more"
