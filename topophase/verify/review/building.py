"""Generates a spec from the declarations themselves."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import attrs

from ...fsm import source
from ...fsm.compat.binding import BoundGuard, mentioned_by
from ...fsm.declared import Declared
from ...fsm.guard import Guard
from ...fsm.memory.machines import MACHINES
from ...fsm.table import Edge, Table
from ...invariants.catalogue import CATALOGUE
from ...invariants.preconditions import PRECONDITIONS
from ...memory import policy
from ..findings import Json
from ..systems.loading import Loaded
from ..systems.search import Search
from ..values import plain
from .cases import MAX_COMBINATIONS, Case, Variables, size, tabulate
from .files import sealed
from .fingerprint import uses

_STATES_FOR_VALUES = 20_000
_VALUES_SEEN = 50


def core_spec() -> Json:
    variables: Json = {}

    def describe(guard: Guard[Any], event: str) -> Json:
        facts = guard.test.__annotations__["facts"]
        own = {
            f.name: [False, True] if f.type is bool else list(f.type) for f in attrs.fields(facts)
        }
        variables.update(plain(own))
        accepts = _accepted(own, lambda chosen: guard.test(facts(**chosen)))
        code = _code({guard.name: guard.test})
        return {"words": guard.words, "protects": guard.invariant, "accepts": accepts, **code}

    guards = _Guards(describe)
    machines = {table.name: _machine(table, guards) for table in MACHINES}
    gates = {
        precondition.name: guards.named(precondition.guards, precondition.name)
        for precondition in PRECONDITIONS
    }
    invariants = {
        str(entry.id): {
            "kind": "catalogue",
            "words": entry.statement,
            "predicates": {each.__name__: source.words_of(each) for each in entry.predicates},
            "uses": uses({each.__name__: each for each in entry.predicates}),
        }
        for entry in CATALOGUE
    }
    reads = {
        "words": "The read policy: why text is withheld.",
        **_code({"access": policy.access, "is_shareable": policy.is_shareable}),
    }
    return sealed(
        name="core",
        machines=machines,
        gates=gates,
        guards=guards.described,
        effects={"every read": reads},
        invariants=invariants,
        ranges={},
        variables=variables,
    )


def system_spec(loaded: Loaded) -> Json:
    declared = loaded.declared
    of_record = _record_variables(declared)
    examples = [*of_record.values(), *_input_variables(declared).values()]
    classes = list(dict.fromkeys([declared.record, *_classes_in(examples)]))

    def accepted(
        inputs: Variables, names: Iterable[str], test: Callable[[Any, Json], object]
    ) -> list[Case] | None:
        variables = {**of_record, **{_input(declared, name): inputs[name] for name in inputs}}
        if size(variables) > MAX_COMBINATIONS:
            said = {*names, *(table.name for table in declared.tables)}
            variables = {k: v if k.split()[-1] in said else v[:1] for k, v in variables.items()}

        def judge(chosen: Json) -> object:
            record = declared.record(**{name: chosen[name] for name in of_record})
            return test(record, {name: chosen[_input(declared, name)] for name in inputs})

        return _accepted(variables, judge)

    def describer(table: Table[Any, Any]) -> Callable[[Guard[Any], str], Json]:
        def describe(guard: Guard[Any], event: str) -> Json:
            assert isinstance(guard, BoundGuard)
            code = _code(guard.parts, [table.machine, *classes], guard.name)
            names = {*guard.mentions, *_mentioned_through(declared.record, guard.mentions)}
            accepts = accepted(declared.inputs[event], names, lambda *it: guard.test(it))
            return {"words": guard.words, "accepts": accepts, **code}

        return describe

    guards, machines = _Guards(describer(declared.tables[0])), {}
    for table in declared.tables:
        guards.describe = describer(table)
        machines[table.name] = _machine(table, guards) | {
            "callbacks": declared.callbacks[table.name]
        }
    invariants: Json = {}
    for rule in declared.rules:
        invariants[rule.name] = {"kind": rule.kind, "words": rule.words}
        if rule.test:
            invariants[rule.name] |= _code({source.name_of(rule.test): rule.test}, classes)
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
                **_code({"effect": effect}, classes, "effect"),
            }
            for event, effect in declared.effects.items()
        },
        invariants=invariants,
        ranges=_ranges(declared),
        variables=plain(of_record | _input_variables(declared)),
    )


class _Guards:
    """Describes each guard once. Guards that share a name but differ are numbered."""

    def __init__(self, describe: Callable[[Guard[Any], str], Json]) -> None:
        self.describe = describe
        self.described: Json = {}

    def named(self, guards: Iterable[Guard[Any]], event: str) -> Json:
        found: Json = {"if": [], "unless": []}
        for guard in guards:
            description, name, number = self.describe(guard, event), guard.name, 1
            while self.described.setdefault(name, description) != description:
                number += 1
                name = f"{guard.name} ({number})"
            found["if" if guard.expected else "unless"].append(name)
        return {key: names for key, names in found.items() if names}


def _machine(table: Table[Any, Any], guards: _Guards) -> Json:
    def transition(edge: Edge[Any, Any]) -> Json:
        ends = {"event": edge.event, "from": plain(edge.source), "to": plain(edge.target)}
        return ends | guards.named(edge.guards, edge.event)

    return {
        "words": table.words,
        "states": plain(table.states),
        "initial": plain(table.initial),
        "final": [plain(state) for state in table.states if state in table.final],
        "transitions": [
            transition(edge)
            for event in table.events
            for edge in table.edges
            if edge.event == event
        ],
    }


def _accepted(variables: Variables, test: Callable[[Json], object]) -> list[Case] | None:
    def judge(chosen: Json) -> bool:
        try:
            return bool(test(chosen))
        except Exception:
            return False  # An earlier guard, or the record's validator, may rule this out.

    return tabulate(variables, judge).get(True, []) if size(variables) <= MAX_COMBINATIONS else None


def _code(parts: Mapping[str, Any], classes: Iterable[type] = (), name: str | None = None) -> Json:
    name = name or next(iter(parts))
    function = source.function_in(parts.get(name))
    reached = uses(
        {
            "lambda" if key == name and not key.isidentifier() else key: part
            for key, part in parts.items()
        },
        classes,
    )
    return {"code": source.body_text(function) if function else "", "uses": reached}


def _classes_in(value: Any) -> Iterator[type]:
    """A guard may call the methods of any value that it is given."""
    yield type(value)
    if isinstance(value, list | tuple | frozenset):
        parts = sorted(value, key=repr)
    else:
        parts = list(attrs.astuple(value, recurse=False)) if attrs.has(type(value)) else []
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
    records = Search(declared, _STATES_FOR_VALUES).graph.states if changing else declared.starts
    found = {}
    for name in [*(table.name for table in declared.tables), *declared.fields]:
        seen = list(dict.fromkeys(getattr(record, name) for record in records))[:_VALUES_SEEN]
        is_numeric = all(isinstance(each, int | float) for each in seen)
        found[name] = list(known.get(name) or sorted(seen, key=float if is_numeric else repr))
    return found


def _input(declared: Declared, name: str) -> str:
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
        starts = tuple(dict.fromkeys(getattr(record, name) for record in declared.starts))
        if starts != declared.values.get(name):
            found[f"start {name}"] = starts
    for event, listed in declared.arguments.items():
        found |= {f"argument {name} of {event}": values for name, values in listed.items()}
    return dict(plain(found | {f"fact {name}": values for name, values in declared.facts.items()}))
