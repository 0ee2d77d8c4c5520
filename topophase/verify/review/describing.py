"""The parts of a spec that are the same for a user's system and for the memory core."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ...fsm import source
from ...fsm.guard import Guard
from ...fsm.parts import Rule
from ...fsm.table import Edge, Table
from ..findings import Json
from ..values import plain
from .cases import MAX_COMBINATIONS, Case, Variables, size, tabulate
from .fingerprint import uses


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
            while self.described.setdefault(name, description) != description:
                number += 1
                name = f"{guard.name} ({number})"
            found["if" if guard.expected else "unless"].append(name)
        return {key: names for key, names in found.items() if names}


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
    reached = uses(
        {
            "lambda" if key == name and not key.isidentifier() else key: part
            for key, part in parts.items()
        },
        classes,
    )
    return {"code": source.body_text(function) if function else "", "uses": reached}
