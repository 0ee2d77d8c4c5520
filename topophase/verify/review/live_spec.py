"""Generates the spec of a `Live` or a bare class, from its chart and the source of its methods.

A real guard may read anything, so the spec has no table of when one is true. Each is a free
variable instead, and has its code beside it.
"""

import inspect
import re
from collections.abc import Iterator
from types import WrapperDescriptorType
from typing import Any

from statemachine import State
from statemachine.callbacks import CallbackGroup, CallbackSpec

from ...fsm import source
from ...fsm.guard import Guard
from ..findings import Json
from ..live.bare import free_parts, is_true
from ..live.chart import Chart, callback_name, chart_of
from ..live.kinds import Owner
from ..live.loading import LoadedLive
from ..values import plain
from .describing import GuardDescriptions, accepted_cases, describe_code, describe_rule
from .files import sealed
from .fingerprint import digest_of

_SETTINGS = (
    "allow_event_without_transition",
    "atomic_configuration_update",
    "catch_errors_as_events",
    "enable_self_transition_entries",
)
_BARE = (
    "None of the class's methods ran. Each guard is treated as free: it may be true or false. "
    "A model or a listener that a caller passes in is left out."
)
_LIVE = "Each guard is listed as free, with its code. Checking runs the real one."


def live_spec(loaded: LoadedLive) -> Json:
    declaration = loaded.runner.declaration
    if isinstance(loaded.given, type):
        chart, owners = chart_of(loaded.given), [loaded.given, *_companions(loaded.given)]
    else:
        machine = loaded.runner.machine
        chart = chart_of(type(machine))
        owners = [type(each) for each in (machine, machine.model, *machine.active_listeners)]
    code = _Code([*owners, *([] if loaded.is_bare else loaded.runner.camera.classes)], len(owners))
    variables: dict[str, list[bool]] = {}

    def describe_guard(guard: Guard[Any], event: str) -> Json:
        spec: Any = guard.test
        free = {name: [False, True] for name in free_parts(spec)}
        variables.update(free)
        accepts = accepted_cases(free, lambda chosen: is_true(spec, chosen.__getitem__))
        return {"accepts": accepts, "free": True, **code.of(spec)}

    guards = GuardDescriptions(describe_guard)
    effects = _callbacks(chart, code)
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
        note=_BARE if loaded.is_bare else _LIVE,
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
    )


def _companions(machine: Any) -> list[type]:
    """The listeners that a class names, and the classes that its `__init__` may make a model of."""
    listeners = [getattr(each, "func", each) for each in machine._class_listeners]  # noqa: SLF001
    named = [each if isinstance(each, type) else type(each) for each in listeners]
    if (init := source.function_in(machine.__init__)) and not _is_the_librarys(init):
        named += [each for each in source.surroundings(init).values() if isinstance(each, type)]
    is_own = Owner().is_own
    return [each for each in dict.fromkeys(named) if is_own(each) and each not in machine.__mro__]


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
        "structure": dict(_structure(chart)),
        "settings": {name: getattr(chart.machine, name) for name in _SETTINGS}
        | {"start": [chart.names[each] for each in starts]},
    }


def _nested(chart: Chart) -> Json:
    """Each state that has others inside it, and each history state."""
    found: Json = {}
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


def _structure(chart: Chart) -> Iterator[tuple[str, str]]:
    """In words, what a list of states and transitions does not show."""
    for state in chart.states:
        if state.states or state.is_history:
            yield chart.names[state.value], _state_in_words(chart, state)
        if state.value != state.id:
            yield f"state {chart.names[state.value]}", f"is stored as {plain(state.value)!r}"
    in_order: dict[str, list[str]] = {}
    for place, spec in chart.placed_specs():
        if spec.group != CallbackGroup.COND and not spec.is_convention:
            in_order.setdefault(place, []).append(callback_name(spec))
    for place, names in in_order.items():
        if len(names) > 1:
            yield place, f"runs {', then '.join(names)}"
    for edge in chart.edges:
        transition, place = edge.transition, f"{edge.event} from {edge.source}"
        if transition.internal or not transition.targets:
            yield place, f"does not leave {edge.source}"
    for event in (each for transition in chart.transitions for each in transition.events):
        if event.delay or event.internal:
            yield (
                f"event {event}",
                f"is delayed by {event.delay:g} ms" if event.delay else "is internal",
            )


def _state_in_words(chart: Chart, state: Any) -> str:
    first = " and ".join(
        chart.targets(t) for t in state.transitions if t.initial or state.is_history
    )
    if state.is_history:
        default = f", or else to {first}" if first else ""
        parent = chart.names[state.parent.value]
        return f"returns to the {state.type.value} history of {parent}{default}"
    inside = ", ".join(chart.names[each.value] for each in state.states)
    return f"is in all of {inside}" if state.parallel else f"is in one of {inside}, first {first}"


def _callbacks(chart: Chart, code: "_Code") -> Json:
    """Each with the places at which it is named, unless its own name says that."""
    found: Json = {}
    for place, spec in chart.placed_specs():
        if spec.group == CallbackGroup.COND or (spec.is_convention and not code.members(spec.func)):
            continue
        name, described = callback_name(spec), code.of(spec)
        while name in found and found[name]["code"] != described["code"]:
            name += "'"
        uses = found.setdefault(name, described)["uses"]
        if not spec.is_convention:
            uses["where it runs"] = "; ".join(filter(None, [uses.get("where it runs"), place]))
    return found


class _Code:
    def __init__(self, classes: list[type], owners: int) -> None:
        """The library looks for callbacks on the first `owners` of these classes."""
        self._owners = classes[:owners]
        self.classes = list(dict.fromkeys(classes))

    def members(self, name: str, in_first: int | None = None) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for owner in self._owners[:in_first]:
            member = inspect.getattr_static(owner, name, None)
            if member is not None and not _is_the_librarys(member):
                found[f"{owner.__name__}.{name}" if found else name] = member
        return found

    def of(self, spec: CallbackSpec) -> Json:
        name, function = callback_name(spec), getattr(spec.func, "_invoke_handler", spec.func)
        if isinstance(function, str):
            parts: dict[str, Any] = {}
            for each in re.findall(r"[^\W\d]\w*", function):
                parts |= self.members(each)
            described = self.of_parts(parts, name)
            if function not in parts:  # An expression, or the name of something on an instance.
                return {"words": "", "code": function, "uses": described.get("uses", {})}
            return described
        if _is_the_librarys(function):
            text = " ".join(_loaded_actions(function, depth=0)) or name
            return {"words": "", "code": name, "uses": {name: f"value {digest_of(text)}"}}
        return self.of_parts({name: getattr(function, "run", function)}, name)

    def of_parts(self, parts: dict[str, Any], name: str) -> Json:
        if not parts:
            return {}
        return {
            "words": source.words_of(parts.get(name)),
            **describe_code(parts, self.classes, name),
        }


def _is_the_librarys(member: Any) -> bool:
    module = getattr(source.function_in(member) or type(member), "__module__", "")
    is_built_in = isinstance(member, WrapperDescriptorType)  # Such as `object.__init__`.
    return str(module).partition(".")[0] == "statemachine" or is_built_in


def _loaded_actions(thing: Any, depth: int) -> Iterator[str]:
    """What a chart from a file says, which the library keeps inside its own functions."""
    module = type(thing).__module__
    if module in ("statemachine.io.model", "statemachine.contrib.timeout") or type(thing) is str:
        yield repr(thing)
    elif depth < 6 and not isinstance(thing, State):
        inside = thing if isinstance(thing, list) else [getattr(thing, "action", None)]
        if inspect.isfunction(thing) and _is_the_librarys(thing):
            inside = list(source.surroundings(thing).values())
        for each in filter(None, inside):
            yield from _loaded_actions(each, depth + 1)
