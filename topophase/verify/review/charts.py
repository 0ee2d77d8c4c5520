"""What a python-statemachine class has beside its states and transitions, as a spec shows it.

That is its callbacks, its settings, and whatever else a diagram leaves out. The specs of a `Live`
and of a `System` both have them.
"""

import inspect
import re
from collections.abc import Iterable, Iterator
from types import ModuleType, WrapperDescriptorType
from typing import Any

from statemachine import State
from statemachine.callbacks import CallbackGroup, CallbackSpec

from ...fsm import source
from ...fsm.compat import supported
from ...fsm.reach import Reach
from ..findings import Json
from ..live.chart import Chart, callback_name
from ..live.kinds import Owner
from ..values import plain
from .describing import add_to, describe_code, describe_parts, is_users
from .fingerprint import digest_of

SETTINGS = (
    "allow_event_without_transition",
    "atomic_configuration_update",
    "catch_errors_as_events",
    "enable_self_transition_entries",
)


def companions(machine: Any) -> list[type]:
    """The listeners that a class names, and the classes that its `__init__` may make a model of."""
    listeners = [getattr(each, "func", each) for each in machine._class_listeners]  # noqa: SLF001
    named = [each if isinstance(each, type) else type(each) for each in listeners]
    if (init := source.function_in(machine.__init__)) and not _is_the_librarys(init):
        named += [each for each in source.surroundings(init).values() if isinstance(each, type)]
    is_own = Owner().is_own
    return [each for each in dict.fromkeys(named) if is_own(each) and each not in machine.__mro__]


def unseen_code(chart: Chart, owners: list[type], roots: list[Any], facts: Iterable[str]) -> Json:
    """Declarations for the code that nothing else in a spec has, or that checking never runs.

    That is the methods that facts replace, and any listener that is not one of `owners`. A listener
    may be a module or a class, and may be added by any method. So a class or module counts as one
    if the machine's code or `roots` lead to it, and it has a member with a callback's name.
    """
    methods = supported.methods(chart.machine).values()
    given = [*roots, *chart.machine._class_listeners, *methods]  # noqa: SLF001
    reached = [
        e if isinstance(e, type | ModuleType) else type(e) for e in Reach(given, owners).values
    ]
    others: list[Any] = [
        each for each in dict.fromkeys(reached) if each not in owners and is_users(each)
    ]
    named = [spec.func for spec in chart.callback_specs() if isinstance(spec.func, str)]

    def members(namespaces: list[Any], names: Iterable[str]) -> dict[str, Any]:
        return {
            f"{each.__name__.rpartition('.')[2]}.{name}": member
            for each in namespaces
            for name in sorted(set(names))
            if source.function_in(member := inspect.getattr_static(each, name, None))
        }

    found = {}
    if listening := members(others, re.findall(r"[^\W\d]\w*", " ".join(named))):
        found["the listeners"] = describe_parts(listening, [*owners, *others])
    for fact in facts:
        if replaced := members([*owners, *others], [fact]):
            subject = f"method {fact}, which a fact replaces"
            found[subject] = describe_parts(replaced, owners)
    return found


def structure(chart: Chart) -> Iterator[tuple[str, str]]:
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


def callbacks(chart: Chart, code: "Code") -> Json:
    """Each with the places at which it is named, unless its own name says that."""
    found: Json = {}
    for place, spec in chart.placed_specs():
        if spec.group == CallbackGroup.COND or (spec.is_convention and not code.members(spec.func)):
            continue
        name, described = callback_name(spec), code.of(spec)
        while name in found and found[name]["code"] != described["code"]:
            name += "'"
        uses = found.setdefault(name, described)["uses"]
        add_to(found[name], described)
        # Two callbacks can have one name and one text, and still use different things.
        add_to(found[name], {"also_uses": dict(described["uses"].items() - uses.items())})
        if not spec.is_convention:
            uses["where it runs"] = "; ".join(filter(None, [uses.get("where it runs"), place]))
    return found


class Code:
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
                return {"uses": {}} | described | {"words": "", "code": function}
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
