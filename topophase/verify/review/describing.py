"""The parts of a spec that are the same for a user's system and for the memory core."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import Enum
from typing import Any

from statemachine import StateChart

from ...fsm import records, source
from ...fsm.guard import Guard
from ...fsm.parts import Rule
from ...fsm.table import Edge, Table
from ..findings import Json
from ..values import plain
from .cases import MAX_COMBINATIONS, Case, Variables, size, tabulate
from .fingerprint import package_of, uses
from .formats import in_format_1
from .full_fingerprint import FRAMEWORKS, covered


class GuardDescriptions:
    """Describes each guard once. Guards that share a name but differ are numbered."""

    def __init__(self, describe: Callable[[Guard[Any], str], Json]) -> None:
        self.describe = describe
        self.described: Json = {}

    def named(self, guards: Iterable[Guard[Any]], event: str) -> Json:
        """The names of these guards, under "if" and "unless"."""
        found: Json = {"if": [], "unless": []}
        for guard in guards:
            description, name, number = self.describe(guard, event), guard.name, 1
            # Told apart only by what format 1 has, so that both formats give the same names.
            alike = in_format_1(description)
            while in_format_1(self.described.setdefault(name, description)) != alike:
                number += 1
                name = f"{guard.name} ({number})"
            add_to(self.described[name], description)
            found["if" if guard.expected else "unless"].append(name)
        return {key: names for key, names in found.items() if names}


def add_to(rule: Json, alike: Json) -> None:
    """Let one entry stand for two rules that differ only in what format 2 adds."""
    for name, text in sorted(alike.get("also_uses", {}).items()):
        while rule.setdefault("also_uses", {}).setdefault(name, text) != text:
            name += "'"
    if gaps := alike.get("not_covered"):
        rule["not_covered"] = sorted({*rule.get("not_covered", ()), *gaps})


def describe_machine(table: Table[Any, Any], guards: GuardDescriptions) -> Json:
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


def accepted_cases(variables: Variables, test: Callable[[Json], object]) -> list[Case] | None:
    """The cases in which `test` is true, or `None` if there are too many to try."""

    def judge(chosen: Json) -> bool:
        try:
            return bool(test(chosen))
        except Exception:
            return False  # An earlier guard, or the record's validator, may rule this out.

    return tabulate(variables, judge).get(True, []) if size(variables) <= MAX_COMBINATIONS else None


def describe_rule(rule: Rule, classes: Iterable[type]) -> Json:
    """The code is that of the goal, if there is a premise too."""
    return describe_code({source.name_of(each): each for each in rule.functions[::-1]}, classes)


def describe_code(
    parts: Mapping[str, Any], classes: Iterable[type] = (), name: str | None = None
) -> Json:
    """The source of the part called `name`, or else the first; and all that the parts reach."""
    name = name or next(iter(parts))
    function = source.function_in(parts.get(name))
    named = {
        "lambda" if key == name and not key.isidentifier() else key: part
        for key, part in parts.items()
    }
    classes = list(classes)
    reached = uses(named, classes)
    described: Json = {"code": source.body_text(function) if function else "", "uses": reached}
    everything, gaps = covered(named, classes)
    if more := {key: text for key, text in everything.items() if reached.get(key) != text}:
        described["also_uses"] = more
    return described | ({"not_covered": gaps} if gaps else {})


def describe_classes(classes: Iterable[type], roles: Mapping[type, str] = {}) -> Json:
    """What these classes declare, whether or not any rule is seen to use it.

    One that has a role, such as "the record", goes by that, so that to rename it changes nothing.
    """
    found: Json = {}
    for kind in filter(is_users, dict.fromkeys(classes)):
        name = roles.get(kind, f"class {kind.__name__}")
        while name in found:
            name += "'"
        found[name] = entry = describe_parts({"class": kind}, [kind])
        own_name = re.compile(rf" of {re.escape(kind.__name__)}$|\b{re.escape(kind.__name__)}\.")
        entry["uses"] = {own_name.sub("", key): text for key, text in entry["uses"].items()}
        if not issubclass(kind, Enum):  # Its entry has its values.
            del entry["uses"]["class"]
        if issubclass(kind, StateChart):  # The spec has all that a machine inherits.
            del entry["uses"]["bases"]
    return found


def is_users(namespace: Any) -> bool:
    """Whether a class or a module comes from neither Python nor what declarations are made with."""
    package = package_of(namespace)
    return package not in sys.stdlib_module_names and package not in FRAMEWORKS


def describe_parts(parts: Mapping[str, Any], classes: Iterable[type]) -> Json:
    """An entry that only format 2 has."""
    reached, gaps = covered(parts, classes)
    return {"words": "", "uses": reached} | ({"not_covered": gaps} if gaps else {})


def classes_in(value: Any) -> Iterator[type]:
    """A guard may call the methods of any value that it is given."""
    yield type(value)
    if isinstance(value, list | tuple | frozenset):
        parts = sorted(value, key=repr)
    else:
        parts = list(records.values_of(value).values()) if records.is_attrs(type(value)) else []
    for part in parts:
        yield from classes_in(part)
