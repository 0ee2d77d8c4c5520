"""Generates the spec of a user's system from its declaration."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any

from ...fsm import records, source
from ...fsm.compat.binding import BoundGuard, mentioned_by
from ...fsm.compat.supported import ABOUT_THE_STATE
from ...fsm.declared import Declared
from ...fsm.guard import Guard
from ...fsm.inputs import FactWatch
from ...fsm.parts import Ranges
from ...fsm.placed import MachineTable
from ...fsm.value_types import type_of
from ..findings import Json
from ..live.chart import chart_of
from ..systems.loading import Loaded
from ..systems.search import Search
from ..values import plain
from . import charts
from .cases import MAX_COMBINATIONS, Case, Variables, size
from .describing import (
    GuardDescriptions,
    accepted_cases,
    classes_in,
    describe_classes,
    describe_code,
    describe_machine,
    describe_parts,
    describe_rule,
)
from .fingerprint import uses
from .formats import sealed

_STATES_FOR_VALUES = 20_000
VALUES_SEEN = 50


def system_spec(loaded: Loaded) -> Json:
    declared = loaded.declared
    of_record = _record_variables(declared)
    examples = [*of_record.values(), *_input_variables(declared).values()]
    classes = list(dict.fromkeys([declared.record, *classes_in(examples)]))

    many = [table for table in declared.tables if table.count]
    instances = [each for table in many for each in _instances(table)]

    def accepted(
        inputs: Variables, names: Iterable[str], test: Callable[[Any, Json], object]
    ) -> list[Case] | None:
        """The cases in which `test(record, inputs)` is true. It mentions `names`."""
        variables = {**of_record, **{_input(declared, name): inputs[name] for name in inputs}}
        # Each instance multiplies the cases, so those that it cannot be about stay as they start.
        for table in (table for table in many if _ways_to_read(table).isdisjoint(names)):
            variables |= {each: [table.initial] for each in _instances(table)}
        if size(variables) > MAX_COMBINATIONS:
            # Too many to try, so a variable that is not mentioned keeps to its first value.
            said = {*names, *(table.name for table in declared.tables), *instances}
            variables = {k: v if k.split()[-1] in said else v[:1] for k, v in variables.items()}

        def judge(chosen: Json) -> object:
            given = {name: chosen.get(name) for name in declared.fields}
            given |= {t.name: tuple(chosen[each] for each in _instances(t)) for t in many}
            record = records.build(declared.record, given)
            return test(record, {name: chosen[_input(declared, name)] for name in inputs})

        return accepted_cases(variables, judge)

    def describer(*machine: type) -> Callable[[Guard[Any], str], Json]:
        def describe(guard: Guard[Any], event: str) -> Json:
            assert isinstance(guard, BoundGuard)
            code = describe_code(guard.parts, [*machine, *classes], guard.name)
            names = {*guard.mentions, *_mentioned_through(declared.record, guard.mentions)}
            watch = FactWatch(declared.inputs, declared.facts)

            def test(record: Any, inputs: Json) -> object:
                return guard.test((record, watch.watched(event, inputs)))

            accepts = accepted(watch.by_event[event], names, test)
            while watch.missed:
                names |= {fact for _, fact in watch.missed}
                watch.learn()
                accepts = accepted(watch.by_event[event], names, test)
            return {"words": guard.words, "accepts": accepts, **code}

        return describe

    guards, machines = GuardDescriptions(describer()), {}
    for table in declared.tables:
        guards.describe = describer(table.machine)
        machines[table.name] = describe_machine(table, guards) | {
            "callbacks": declared.callbacks[table.name],
            **({"instances": table.count} if table.count else {}),
        }
    guards.describe = describer()
    gates = {event: guards.named(each, event) for event, each in declared.guards.items()}
    invariants: Json = {}
    for rule in declared.rules:
        invariants[rule.name] = {"kind": rule.kind, "words": rule.words}
        if rule.test:
            invariants[rule.name] |= describe_rule(rule, classes)
        if rule.test and rule.kind not in ("step", "leads_to"):
            names = _mentioned_through(declared.record, mentioned_by([rule.test]))
            invariants[rule.name]["accepts"] = accepted({}, names, lambda it, _: rule.test(it))  # noqa: B023
    ranges = _ranges(declared)
    types = {
        name: uses({source.name_of(test): test for test in kind.given("func")}, classes)
        for name, values in ranges.items()
        if (kind := type_of(values))
    }
    return sealed(
        name=loaded.name,
        machines=machines,
        gates=gates,
        guards=guards.described,
        effects={
            event: {
                "words": source.words_of(effect),
                **describe_code({"effect": effect}, classes, "effect"),
            }
            for event, effect in declared.effects.items()
        },
        invariants=invariants,
        ranges=plain({name: _as_declared(values) for name, values in ranges.items()}),
        variables=plain(of_record | _input_variables(declared)),
        **({"types": types} if types else {}),
        declarations=_declarations(declared, ranges, classes),
        callbacks=_callbacks(declared),
        vouched_for=sorted(name for name, is_vouched in declared.skipped.items() if is_vouched),
    )


def _declarations(declared: Declared, ranges: Ranges, classes: list[type]) -> Json:
    """What the classes contribute outside any guard, effect, invariant or callback."""
    found = describe_classes(classes, {declared.record: "the record"})
    for table in declared.tables:
        name, machine = f"machine {table.name}", table.machine
        entry = describe_classes([machine], {machine: name}).get(name, {"words": "", "uses": {}})
        entry["uses"] |= dict(charts.structure(chart_of(machine)))
        entry["uses"] |= {each: repr(getattr(machine, each)) for each in charts.SETTINGS}
        found[name] = entry
        owners = [machine, declared.record, *charts.companions(machine)]
        unseen = charts.unseen_code(chart_of(machine), owners, [], declared.facts)
        found |= {f"{table.name}: {subject}": each for subject, each in unseen.items()}
    for name, values in ranges.items():
        if (kind := type_of(values)) and (tests := kind.given("func")):
            found[f"type of {name}"] = describe_parts({"predicates": list(tests)}, classes)
    return found


def _callbacks(declared: Declared) -> Json:
    """A `System` runs none of them, but the library does wherever the class itself is used."""
    found: Json = {}
    for table in declared.tables:
        owners = [table.machine, declared.record, *charts.companions(table.machine)]
        described = charts.callbacks(chart_of(table.machine), charts.Code(owners, len(owners)))
        found |= {f"{name} of {table.name}": each for name, each in described.items()}
    return found


def _instances(table: MachineTable) -> list[str]:
    return [f"{table.name}[{who}]" for who in range(table.count or 0)]


def _ways_to_read(table: MachineTable) -> set[str]:
    """The names through which code can learn a machine's state."""
    return {table.name, *ABOUT_THE_STATE, "is_active", "In"}


def _as_declared(values: tuple[Any, ...]) -> tuple[Any, ...]:
    return (str(kind),) if (kind := type_of(values)) else values


def _mentioned_through(record: type, names: Iterable[str]) -> set[str]:
    """These names, and those in the record's methods and properties that are among them."""
    found = set(names)
    while more := mentioned_by([inspect.getattr_static(record, n, None) for n in found]) - found:
        found |= more
    return found


def _record_variables(declared: Declared) -> dict[str, list[Any]]:
    """A field that is not listed ranges over the first values that a search finds it to take."""
    known = declared.values | {table.name: table.states for table in declared.tables}
    changing = declared.effects and declared.fields.keys() - known.keys()
    graph = Search(declared, _STATES_FOR_VALUES).graph if changing else None
    many = {table.name: table for table in declared.tables if table.count}
    found: dict[str, list[Any]] = {}
    for name in [*(table.name for table in declared.tables), *declared.fields]:
        if name in many:
            found |= {each: list(known[name]) for each in _instances(many[name])}
            continue
        states = (
            [graph.states[n] for n in graph.first_of_each([name])] if graph else declared.starts
        )
        seen = list(dict.fromkeys(getattr(record, name) for record in states))[:VALUES_SEEN]
        is_numeric = all(isinstance(each, int | float) for each in seen)
        found[name] = list(known.get(name) or sorted(seen, key=float if is_numeric else repr))
    return found


def _input(declared: Declared, name: str) -> str:
    """What the spec calls an argument or fact, which may share its name with a field."""
    return f"argument {name}" if name in declared.fields else name


def _input_variables(declared: Declared) -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = {}
    for listed in (*declared.arguments.values(), declared.facts):
        for name, values in listed.items():
            key = _input(declared, name)
            found[key] = list(dict.fromkeys([*found.get(key, []), *values]))
    return found


def _ranges(declared: Declared) -> Ranges:
    machines = {table.name for table in declared.tables}
    found = {f"field {name}": values for name, values in declared.values.items()}
    for name in (name for name in declared.fields if name not in machines):
        starts = tuple(records.distinct(getattr(record, name) for record in declared.starts))
        is_any = type_of(declared.values.get(name, ())) and name not in declared.start
        if starts != declared.values.get(name) and not is_any:
            found[f"start {name}"] = starts
    for event, listed in declared.arguments.items():
        own = {name: values for name, values in listed.items() if not declared.is_who(event, name)}
        found |= {f"argument {name} of {event}": values for name, values in own.items()}
    found |= {f"fact {name}": values for name, values in declared.facts.items()}
    return found | ({"fair events": declared.fair} if declared.fair else {})
