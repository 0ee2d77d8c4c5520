"""Generates the spec of a `Live` or a bare class, from its chart and the source of its methods.

A real guard may read anything, so the spec has no table of when one is true. Each is a free
variable instead, and has its code beside it.
"""

from typing import Any

from ...fsm.guard import Guard
from ..findings import Json
from ..live.bare import free_parts, is_true
from ..live.chart import Chart, callback_name, chart_of
from ..live.kinds import Owner
from ..live.loading import LoadedLive
from ..values import plain
from .charts import SETTINGS, Code, callbacks, companions, structure, unseen_code
from .describing import (
    GuardDescriptions,
    accepted_cases,
    classes_in,
    describe_classes,
    describe_rule,
)
from .formats import sealed
from .reading import BARE

_LIVE = "Each guard is listed as free, with its code. Checking runs the real one."


def live_spec(loaded: LoadedLive) -> Json:
    declaration = loaded.runner.declaration
    if isinstance(loaded.given, type):
        chart, owners = chart_of(loaded.given), [loaded.given, *companions(loaded.given)]
        roots = []
    else:
        machine = loaded.runner.machine
        chart = chart_of(type(machine))
        owners = [type(each) for each in (machine, machine.model, *machine.active_listeners)]
        roots = [declaration.make, *machine.active_listeners]
    code = Code([*owners, *([] if loaded.is_bare else loaded.runner.camera.classes)], len(owners))
    variables: dict[str, list[bool]] = {}

    def describe_guard(guard: Guard[Any], event: str) -> Json:
        spec: Any = guard.test
        free = {name: [False, True] for name in free_parts(spec)}
        variables.update(free)
        accepts = accepted_cases(free, lambda chosen: is_true(spec, chosen.__getitem__))
        return {"accepts": accepts, "free": True, **code.of(spec)}

    guards = GuardDescriptions(describe_guard)
    effects = callbacks(chart, code)
    machine_spec = _machine(chart, guards) | {
        "callbacks": sorted(effects) if loaded.is_bare else []
    }
    for name in ("__init__", "send"):
        if described := code.of_parts(code.members(name, in_first=1), name):
            effects[name] = described | {"words": ""}  # Its docstring may be an inherited one.
    for name in ("__getattr__", "__setattr__"):
        # Those of pydantic, say, would differ from one of its releases to the next.
        own = {key: each for key, each in code.members(name).items() if Owner().is_own(each)}
        if described := code.of_parts(own, name):
            effects[name] = described | {"words": ""}
    if not loaded.is_bare and not isinstance(declaration.make, type):
        effects["make"] = code.of_parts({"make": declaration.make}, "make")
    ranges = {
        f"argument {name} of {event}": values
        for event, listed in declaration.arguments.items()
        for name, values in listed.items()
    }
    ranges |= {f"fact {name}": values for name, values in declaration.facts.items()}
    if declaration.ignore:
        ranges["ignored attributes"] = tuple(sorted(declaration.ignore))
    if declaration.fair:
        ranges["fair events"] = declaration.fair
    return sealed(
        name=loaded.name,
        note=BARE if loaded.is_bare else _LIVE,
        machines={chart.name: machine_spec},
        gates={},
        guards=guards.described,
        effects=effects,
        invariants={
            rule.name: {"kind": rule.kind, "words": rule.words} | describe_rule(rule, code.classes)
            for rule in declaration.rules
        },
        ranges=plain(ranges),
        variables=variables,
        declarations=describe_classes([*code.classes, *classes_in(list(ranges.values()))])
        | unseen_code(chart, code.classes, roots, declaration.facts),
    )


def _machine(chart: Chart, guards: GuardDescriptions) -> Json:
    def conditions(specs: Any, event: str) -> Json:
        # The description needs the library's record of each guard, which goes where its test would.
        each = [Guard(callback_name(s), "", "", None, s, bool(s.expected_value)) for s in specs]
        return guards.named(each, event)

    names = [chart.names[state.value] for state in chart.states]
    starts = chart.machine.start_configuration_values or [chart.machine.initial_state.value]
    return {
        "words": " ".join((chart.machine.__doc__ or "").split()),
        # A transition into several states at once is drawn to one box with all their names.
        "states": list(dict.fromkeys([*names, *(edge.target for edge in chart.edges)])),
        "initial": chart.names[starts[0]],
        "final": [chart.names[state.value] for state in chart.states if state.final],
        "transitions": [
            {"event": edge.event, "from": edge.source, "to": edge.target}
            | conditions(edge.transition.cond, edge.event)
            for edge in chart.edges
        ],
        "nested": _nested(chart),
        "structure": dict(structure(chart)),
        "settings": {name: getattr(chart.machine, name) for name in SETTINGS}
        | {"start": [chart.names[each] for each in starts]},
    }


def _nested(chart: Chart) -> Json:
    """Each state that has others inside it, and each history state."""
    found: Json = {}
    state: Any
    for state in chart.states:
        inside = [chart.names[each.value] for each in (*state.states, *state.history)]
        entries = [each for each in state.transitions if each.initial or state.is_history]
        first = [chart.names[target.value] for each in entries for target in each.targets]
        if state.is_history:
            kind = f"{state.type.value} history"
        else:
            kind = "parallel" if state.parallel else "compound"
        if inside or state.is_history:
            found[chart.names[state.value]] = {"kind": kind, "states": inside, "initial": first}
    return found
