"""The values with which a search stands in for a type: its bounds, and those around constants."""

import copy
from collections.abc import Iterator
from contextlib import suppress
from math import prod
from typing import Any

from ...fsm.declared import Declared
from ...fsm.parts import Ranges
from ...fsm.reach import Reach
from ...fsm.records import distinct, values_of
from ...fsm.value_types import Samples, ValueType, is_sampled, type_of
from .constants import constants_by_name, limits_like

MAX_STARTS = 300
MAX_MOVES = 100  # Of one event.
_MAX_SAMPLES = 40  # Of one type.


def with_more_samples(declared: Declared) -> Declared:
    """The same system, with the values around its code's constants among each type's samples."""
    ranges = [declared.values, declared.facts, *declared.arguments.values()]
    if not any(is_sampled(values) for among in ranges for values in among.values()):
        return declared
    in_code = constants_by_name(declared)
    # A limit may also be another field's value, as in `amount <= credit`.
    elsewhere = [*values_of(declared.starts[0]).values()]
    elsewhere += [value for among in ranges for values in among.values() for value in values[:5]]
    texts = [each for each in Reach(declared.code(), declared.classes).values if type(each) is str]

    def wider(among: Ranges) -> Ranges:
        found = dict(among)
        for name, values in among.items():
            if (kind := type_of(values)) and is_sampled(values):
                near = [each for constants, names in in_code if name in names for each in constants]
                other = [each for constants, _ in in_code for each in constants]
                marks = texts if kind.kind is str else [*near, *other, *elsewhere]
                more = distinct([*values, *_around(kind, values[0], marks)])
                found[name] = Samples(more[: max(_MAX_SAMPLES, len(values))], kind)
        return found

    copied = copy.copy(declared)
    values = wider(declared.values)
    drawn_from = {name: each for name, each in values.items() if name not in declared.start}
    copied.values = values | _thinned(drawn_from, declared.values, MAX_STARTS)
    copied.starts = copied.starting_records()
    inputs = {e: _thinned(wider(among), among, MAX_MOVES) for e, among in declared.inputs.items()}
    # A fact has the same samples for every event: the fewest that any of them has room for.
    copied.facts = {
        name: min([values, *(each[name] for each in inputs.values() if name in each)], key=len)
        for name, values in wider(declared.facts).items()
    }
    copied.inputs = {
        event: {name: copied.facts.get(name, values) for name, values in among.items()}
        for event, among in inputs.items()
    }
    copied.arguments = {
        event: {name: inputs[event][name] for name in among}
        for event, among in declared.arguments.items()
    }
    return copied


def _around(kind: ValueType, example: Any, marks: list[Any]) -> Iterator[Any]:
    for mark in marks if kind.kind is str else limits_like([example], marks):
        with suppress(ArithmeticError, TypeError, ValueError):
            yield from kind.near(mark)


def _thinned(among: Ranges, least: Ranges, most: int) -> Ranges:
    """With the last samples dropped, down to those of `least`, until there are few combinations."""
    sizes = {name: len(values) for name, values in among.items()}
    while prod(sizes.values()) > most and (can := [n for n in sizes if sizes[n] > len(least[n])]):
        sizes[max(can, key=sizes.__getitem__)] -= 1
    return {
        name: Samples(values[: sizes[name]], kind) if (kind := type_of(values)) else values
        for name, values in among.items()
    }
