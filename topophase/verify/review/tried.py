"""The values on which two versions are compared: all that either lists, and some around them."""

from collections.abc import Sequence
from functools import partial
from itertools import islice, product
from typing import Any

from attrs import evolve, frozen

from ...fsm.declared import Declared
from ...fsm.many import WHO
from ...fsm.parts import MAX_COMBINATIONS, Ranges
from ...fsm.reach import Reach
from ...fsm.value_types import Samples, type_of
from ..findings import Json
from ..live.outside import sources_of
from ..systems.constants import between, beyond, constants_in
from ..systems.nearby import MAX_VALUES, values_near_constants
from ..values import fields, plain
from .runnable import Runnable, RunnableLive, RunnableSystem

_MAX_EDITED = 20
_Near = dict[tuple[str, str | None], list[Any]]  # By name and, for an argument, by event.


@frozen
class Tried:
    events: dict[str, Ranges]
    facts: Ranges
    # The fields that a start is given, for each way of making one. A `Live` has none.
    fields: list[Ranges]
    most_starts: int = MAX_COMBINATIONS

    @property
    def starts(self) -> list[Json] | None:
        return self._starts(self.most_starts) if self.fields else None

    @property
    def is_cut(self) -> bool:
        return len(self._starts(self.most_starts + 1)) > len(self._starts(self.most_starts))

    def _starts(self, most: int) -> list[Json]:
        return [
            dict(zip(among, values, strict=True))
            for among in self.fields
            for values in islice(product(*among.values()), most)
        ]


def listed_by_either(old: Runnable, new: Runnable) -> Tried:
    events = {
        event: _merged(new.events.get(event, {}), old.events.get(event, {}))
        for event in new.events | old.events
    }
    starts = []
    if isinstance(old, RunnableSystem) and isinstance(new, RunnableSystem):
        given = _merged(_first_values(new.declared), _first_values(old.declared))
        # `new` gives a field its default if it is left out, even one whose values are listed.
        changed = [name for name in given if _default(old, name) != _default(new, name)]
        left_out = [[], *([name] for name in changed), *([changed] if len(changed) > 1 else [])]
        starts = [{n: v for n, v in given.items() if n not in names} for names in left_out]
    return Tried(events, _merged(new.facts, old.facts), starts)


def with_values_near_constants(tried: Tried, versions: Sequence[Runnable], most: int) -> Tried:
    """Also each constant in either version's code, and the values just below and above it."""
    old, new = map(_literals, versions)
    edited = sorted(old ^ new, key=repr)[:_MAX_EDITED]
    for wider in [*(partial(_wider, _near_constants(v)) for v in versions), partial(_with, edited)]:
        events = {event: wider(among, event) for event, among in tried.events.items()}
        tried = Tried(events, wider(tried.facts), [wider(among) for among in tried.fields])
    return evolve(tried, most_starts=most)


def _wider(near: _Near, among: Ranges, event: str | None = None) -> Ranges:
    return _merged(among, {name: tuple(near.get((name, event), ())) for name in among})


def _with(edited: list[int | str], among: Ranges, event: str | None = None) -> Ranges:
    """A number or a text that only one version has is tried wherever it could be a value."""
    more = {}
    for name, values in among.items():
        kinds = {type(each) for each in values if each is not None}
        found: list[Any] = []
        if kinds == {str}:
            found = [each for each in edited if isinstance(each, str)]
        elif kinds == {int} and name != WHO:
            found = [each + d for each in edited if isinstance(each, int) for d in (-1, 0, 1)]
        is_fixed = event is None and len(values) == 1  # As `start` fixes a counter.
        more[name] = () if is_fixed or type_of(values) else tuple(found)
    return _merged(among, more)


def _literals(version: Runnable) -> set[int | str]:
    if isinstance(version, RunnableSystem):
        code, classes = version.declared.code(), version.declared.classes
    else:
        assert isinstance(version, RunnableLive)
        code, classes = (
            list(sources_of(version.runner).functions),
            list(version.runner.camera.classes),
        )
    return {each for each in Reach(code, classes).values if type(each) in (int, str)}


def _near_constants(version: Runnable) -> _Near:
    if isinstance(version, RunnableSystem):
        return values_near_constants(version.declared)
    assert isinstance(version, RunnableLive)
    sources = sources_of(version.runner)
    texts = [spec.func for spec in version.runner.chart.callback_specs() if type(spec.func) is str]
    constants = constants_in([*sources.functions, *texts], version.runner.camera.classes)
    listed = [(None, version.facts), *version.events.items()]
    return {
        (name, event): [*between(values, constants), *beyond(values, constants)][:MAX_VALUES]
        for event, among in listed
        for name, values in among.items()
    }


def _first_values(declared: Declared) -> Ranges:
    return declared.values | {name: (value,) for name, value in declared.start.items()}


def _default(version: RunnableSystem, name: str) -> Any:
    """As a list of one, or an empty list if the field has none."""
    declared = version.declared
    given = {each: getattr(declared.starts[0], each) for each in _first_values(declared)}
    given.pop(name, None)
    with version.running():
        record = version.start(given).state
    return [] if record is None or name not in declared.fields else [fields(record)[name]]


def _merged(first: Ranges, second: Ranges) -> Ranges:
    return {name: _both(first.get(name, ()), second.get(name, ())) for name in first | second}


def _both(first: tuple[Any, ...], second: tuple[Any, ...]) -> tuple[Any, ...]:
    """They are told apart by how they look, since each version has its own classes."""
    values = {(type(each).__name__, repr(plain(each))): each for each in (*second, *first)}
    order = dict.fromkeys((type(each).__name__, repr(plain(each))) for each in (*first, *second))
    merged = tuple(values[key] for key in order)
    kind = type_of(first) or type_of(second)
    return Samples(merged, kind) if kind else merged
