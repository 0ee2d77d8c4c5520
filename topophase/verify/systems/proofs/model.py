"""A system as formulas: its starts, the steps from each shape, and where each rule holds."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

import z3

from ....fsm import Refusal
from ....fsm.inputs import FactWatch
from ....fsm.parts import Ranges, Rule, combinations
from ....fsm.value_types import ValueType, type_of
from ..search import Search
from ..walk import Move
from .shapes import Hole, Shape, split
from .solving import Formula, Solver, as_term
from .starting import starter
from .tracing import Ending, Subject, paths_of

_FEW_VALUES = 8  # A field with no more than these is part of the shape, which keeps more exact.
_OTHER_SAMPLES = 3  # Of a type that is not `int`.
_NOTHING = Ending("nothing happens")


class StartAgainError(Exception):
    """Another field has turned out to need holes, or an event to read another fact."""


class Call(NamedTuple):
    """An event with its inputs or, with no event, the fields of a start. Some are `Hole`s."""

    event: str | None
    given: dict[str, Any]

    @property
    def holes(self) -> list[str]:
        return [each.name for each in self.given.values() if type(each) is Hole]

    @property
    def unknown(self) -> list[str]:
        """The inputs that are holes."""
        return [name for name, each in self.given.items() if type(each) is Hole]

    def filled(self, numbers: Mapping[str, Any]) -> dict[str, Any]:
        return {n: numbers[v.name] if type(v) is Hole else v for n, v in self.given.items()}

    def move(self, numbers: Mapping[str, int]) -> Move:
        return Move(self.event or "new", self.filled(numbers))


class Path(NamedTuple):
    """One way through a step that is not refused. Its formulas are in the holes before it."""

    before: Shape | None  # `None` for a start.
    call: Call
    condition: Formula
    after: Shape | None  # `None` if it raises, or was not followed to its end.
    values: dict[str, Formula]  # For each hole of `after`.
    broken: tuple[str, ...]  # The step invariants.
    trouble: str | None


class Truth(NamedTuple):
    surely: Formula  # A proof may rest on this.
    seemingly: Formula  # This includes the paths that were followed only roughly.


class Model(ABC):
    """It traces a shape when that is first asked about. A subclass says what a step runs."""

    def __init__(
        self, rules: list[Rule], watch: FactWatch, open_fields: set[str], solver: Solver
    ) -> None:
        self.rules = rules
        self.open = open_fields  # Those whose whole numbers are holes.
        self._watch = watch
        self._solver = solver
        self._paths: dict[Shape | None, list[Path]] = {}
        self._truths: dict[tuple[Shape, str], Truth] = {}

    def paths(self, before: Shape | None) -> list[Path]:
        if before not in self._paths:
            calls = self._moves(before) if before else self._starts()
            found = [path for each in calls for path in self._traced(before, *each)]
            was_open = len(self.open)
            for shape in {path.after for path in found if path.after}:
                self._open_where_needed(shape)
            if self._watch.learn() or len(self.open) > was_open:
                self._paths.clear()
                raise StartAgainError
            self._paths[before] = found
        return self._paths[before]

    def truth(self, shape: Shape, rule: Rule) -> Truth:
        if (shape, rule.name) not in self._truths:
            subject = Subject(
                shape.holes,
                z3.BoolVal(True),
                lambda numbers: partial(rule.holds, shape.filled(numbers)),
                lambda holds, settle: Ending(settle(holds)),
            )
            true = [p for p in paths_of(subject, self._solver) if p.ending and p.ending.key]
            self._truths[shape, rule.name] = Truth(
                z3.Or([path.condition for path in true if not path.trouble]),
                z3.Or([path.condition for path in true]),
            )
        return self._truths[shape, rule.name]

    @abstractmethod
    def _starts(self) -> Iterator[tuple[Call, Ranges]]: ...

    @abstractmethod
    def _moves(self, before: Shape) -> Iterator[tuple[Call, Ranges]]: ...

    @abstractmethod
    def _prepared(self, before: Any, call: Call, numbers: Mapping[str, Any]) -> Callable[[], Any]:
        """The code to trace. It gives the record after and the broken step rules, or `None`."""

    @abstractmethod
    def _open_where_needed(self, shape: Shape) -> None: ...

    def _traced(self, before: Shape | None, call: Call, among: Ranges) -> Iterator[Path]:
        kinds = {
            hole.name: kind
            for name, hole in call.given.items()
            if type(hole) is Hole and (kind := type_of(among[name]))
        }
        tests = [(name, test) for name, kind in kinds.items() for test in kind.given("func")]

        def prepare(numbers: Mapping[str, Any]) -> Callable[[], Any]:
            run = self._prepared(before and before.filled(numbers), call, numbers)
            return lambda: run() if all(test(numbers[name]) for name, test in tests) else None

        def describe(result: Any, settle: Callable[[Any], Any]) -> Ending:
            if result is None:
                return _NOTHING
            shape, numbers = split(result[0], self.open, settle)
            return Ending((shape, tuple(result[1])), numbers)

        limits = z3.And([each for name in kinds for each in _limits(z3.Int(name), kinds[name])])
        names = [*(before.holes if before else ()), *call.holes]
        for condition, ending, trouble in paths_of(
            Subject(names, limits, prepare, describe), self._solver
        ):
            if ending and ending != _NOTHING:
                shape, broken = ending.key  # type: ignore[misc]
                values = {name: as_term(number) for name, number in ending.numbers.items()}
                yield Path(before, call, condition, shape, values, broken, trouble)  # type: ignore[has-type]
            elif trouble:
                yield Path(before, call, condition, None, {}, (), trouble)


class SystemModel(Model):
    def __init__(self, search: Search, solver: Solver) -> None:
        self.declared = declared = search.declared
        self._data = [name for name in declared.fields if name not in declared.callbacks]
        self._held: dict[str, set[Any]] = {name: set() for name in self._data}
        open_fields = {
            name
            for name in self._data
            if _whole_numbers(declared.values.get(name, ()))
            or len(search.graph.first_of_each([name])) > _FEW_VALUES
        }
        watch = FactWatch(search.inputs, declared.facts)
        super().__init__(declared.rules, watch, open_fields, solver)

    def _open_where_needed(self, shape: Shape) -> None:
        parts = shape.by_field()
        for name in self._data:
            self._held[name].add(part := parts[name])
            if isinstance(part, Hole | Shape) or len(self._held[name]) > 2 * _FEW_VALUES:
                self.open.add(name)

    def _starts(self) -> Iterator[tuple[Call, Ranges]]:
        declared = self.declared
        among = declared.values | {name: (value,) for name, value in declared.start.items()}
        return ((Call(None, given), among) for given in with_holes(among))

    def _moves(self, before: Shape) -> Iterator[tuple[Call, Ranges]]:
        record = before.filled(dict.fromkeys(before.holes, 0))
        for event, among in self._watch.by_event.items():
            first = next(iter(self.declared.movers[event]), None)
            for given in with_holes(among):
                # Without an edge, the event is refused before any of the user's code runs.
                if not first or first.has_edge(record, event, given):
                    yield Call(event, given), among

    def _prepared(self, before: Any, call: Call, numbers: Mapping[str, Any]) -> Callable[[], Any]:
        given = call.filled(numbers)
        if call.event:
            return partial(self._step, before, call.event, self._watch.watched(call.event, given))
        return partial(_as_a_step, starter(self.declared, given, call.unknown))

    def _step(self, before: Any, event: str, inputs: dict[str, Any]) -> Any:
        declared = self.declared
        moved = declared.move(before, event, inputs)
        if isinstance(moved, Refusal):
            return None
        return moved[0], [
            rule.name
            for rule in declared.rules
            if rule.kind == "step"
            and not declared.holds_of_step(rule, before, event, inputs, moved[0])
        ]


def _as_a_step(start: Callable[[], Any]) -> Any:
    record = start()
    return None if record is None else (record, [])


def _whole_numbers(values: tuple[Any, ...]) -> ValueType | None:
    kind = type_of(values)
    return kind if kind and kind.kind is int else None


def with_holes(among: Ranges) -> list[dict[str, Any]]:
    ranges = {}
    for name, values in among.items():
        if kind := _whole_numbers(values):
            ranges[name] = (Hole(f"given {name}"), *[None] * kind.allows_none)
        else:
            ranges[name] = values[:_OTHER_SAMPLES] if type_of(values) else values
    return combinations("the listed values", ranges)


def _limits(number: Formula, kind: ValueType) -> Iterator[Formula]:
    for name, limit in kind.limits:
        if name == "multiple_of":
            yield number % abs(Fraction(str(limit)).numerator) == 0
        elif name in ("ge", "gt") and limit != -math.inf:
            yield number >= (math.ceil(limit) if name == "ge" else math.floor(limit) + 1)
        elif name in ("le", "lt") and limit != math.inf:
            yield number <= (math.floor(limit) if name == "le" else math.ceil(limit) - 1)
