"""Generates the spec of a user's system from its declaration."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ...fsm import records, source
from ...fsm.compat.binding import BoundGuard, mentioned_by
from ...fsm.declared import Declared
from ...fsm.guard import Guard
from ...fsm.inputs import FactWatch
from ...fsm.table import Table
from ..findings import Json
from ..systems.loading import Loaded
from ..systems.search import Search
from ..values import plain
from .cases import MAX_COMBINATIONS, Case, Variables, size
from .describing import GuardDescriptions, accepted_cases, describe_code, describe_machine
from .files import sealed

_STATES_FOR_VALUES = 20_000
_VALUES_SEEN = 50


def system_spec(loaded: Loaded) -> Json:
    declared = loaded.declared
    of_record = _record_variables(declared)
    examples = [*of_record.values(), *_input_variables(declared).values()]
    classes = list(dict.fromkeys([declared.record, *_classes_in(examples)]))

    def accepted(
        inputs: Variables, names: Iterable[str], test: Callable[[Any, Json], object]
    ) -> list[Case] | None:
        """The cases in which `test(record, inputs)` is true. It mentions `names`."""
        variables = {**of_record, **{_input(declared, name): inputs[name] for name in inputs}}
        if size(variables) > MAX_COMBINATIONS:
            # Too many to try, so a variable that is not mentioned keeps to its first value.
            said = {*names, *(table.name for table in declared.tables)}
            variables = {k: v if k.split()[-1] in said else v[:1] for k, v in variables.items()}

        def judge(chosen: Json) -> object:
            record = records.build(declared.record, {name: chosen[name] for name in of_record})
            return test(record, {name: chosen[_input(declared, name)] for name in inputs})

        return accepted_cases(variables, judge)

    def describer(table: Table[Any, Any]) -> Callable[[Guard[Any], str], Json]:
        def describe(guard: Guard[Any], event: str) -> Json:
            assert isinstance(guard, BoundGuard)
            code = describe_code(guard.parts, [table.machine, *classes], guard.name)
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

    guards, machines = GuardDescriptions(describer(declared.tables[0])), {}
    for table in declared.tables:
        guards.describe = describer(table)
        machines[table.name] = describe_machine(table, guards) | {
            "callbacks": declared.callbacks[table.name]
        }
    invariants: Json = {}
    for rule in declared.rules:
        invariants[rule.name] = {"kind": rule.kind, "words": rule.words}
        if rule.test:
            invariants[rule.name] |= describe_code({source.name_of(rule.test): rule.test}, classes)
        if rule.test and rule.kind != "step":
            names = _mentioned_through(declared.record, mentioned_by([rule.test]))
            invariants[rule.name]["accepts"] = accepted({}, names, lambda it, _: rule.test(it))  # noqa: B023
    return sealed(
        name=loaded.name,
        machines=machines,
        gates={},
        guards=guards.described,
        effects={
            event: {
                "words": source.words_of(effect),
                **describe_code({"effect": effect}, classes, "effect"),
            }
            for event, effect in declared.effects.items()
        },
        invariants=invariants,
        ranges=_ranges(declared),
        variables=plain(of_record | _input_variables(declared)),
    )


def _classes_in(value: Any) -> Iterator[type]:
    """A guard may call the methods of any value that it is given."""
    yield type(value)
    if isinstance(value, list | tuple | frozenset):
        parts = sorted(value, key=repr)
    else:
        parts = list(records.values_of(value).values()) if records.is_attrs(type(value)) else []
    for part in parts:
        yield from _classes_in(part)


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
    states = Search(declared, _STATES_FOR_VALUES).graph.states if changing else declared.starts
    found = {}
    for name in [*(table.name for table in declared.tables), *declared.fields]:
        seen = list(dict.fromkeys(getattr(record, name) for record in states))[:_VALUES_SEEN]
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


def _ranges(declared: Declared) -> Json:
    machines = {table.name for table in declared.tables}
    found: Json = {f"field {name}": values for name, values in declared.values.items()}
    for name in (name for name in declared.fields if name not in machines):
        starts = tuple(records.distinct(getattr(record, name) for record in declared.starts))
        if starts != declared.values.get(name):
            found[f"start {name}"] = starts
    for event, listed in declared.arguments.items():
        found |= {f"argument {name} of {event}": values for name, values in listed.items()}
    return dict(plain(found | {f"fact {name}": values for name, values in declared.facts.items()}))
