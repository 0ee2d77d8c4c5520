"""Finds a guard, and gives it its arguments, as python-statemachine would."""

import inspect
from collections.abc import Callable, Collection, Mapping
from functools import partial
from keyword import iskeyword
from typing import Any, NamedTuple

from attrs import field, frozen
from statemachine.callbacks import CallbackSpec
from statemachine.exceptions import InvalidDefinition
from statemachine.spec_parser import operator_mapping, parse_boolean_expr
from statemachine.transition import Transition

from .. import records, source
from ..guard import DeclarationError, Guard
from ..many import WHO
from . import supported
from .proxy import GuardInput, MachineContext, MachineProxy, given

Getter = Callable[[GuardInput], Any]
LIBRARY_ARGUMENTS = ("model", "machine", "event", "source", "target", "state", "transition")


@frozen
class BoundGuard(Guard[GuardInput]):
    """`parts` are the user's own functions and values behind it, by name."""

    parts: Mapping[str, Any] = field(factory=dict, eq=False)
    mentions: frozenset[str] = frozenset()


class _Leaf(NamedTuple):
    """How to get the value of one name in a guard, and the user's code or constant behind it."""

    get: Getter
    part: Any = None


def keywords(
    place: str, parameters: Collection[inspect.Parameter], on_offer: Mapping[str, Getter]
) -> Callable[[GuardInput], dict[str, Any]]:
    """The keyword arguments that a function with these parameters asks for."""
    asked: dict[str, Getter] = {}
    for parameter in parameters:
        if parameter.kind == parameter.VAR_KEYWORD:
            asked |= on_offer
        elif parameter.name in on_offer and parameter.kind != parameter.POSITIONAL_ONLY:
            asked[parameter.name] = on_offer[parameter.name]
        elif parameter.name == "event_data" or (
            parameter.default is parameter.empty and parameter.kind != parameter.VAR_POSITIONAL
        ):
            hint = "The record is called `model`. " if "model" in on_offer else ""
            raise DeclarationError(
                f"{place} takes `{parameter.name}`, which nothing supplies. {hint}"
                "Anything else must be listed in `arguments` or `facts`."
            )
    if not asked:
        return no_keywords
    return lambda guard_input: {name: get(guard_input) for name, get in asked.items()}


def no_keywords(guard_input: GuardInput) -> dict[str, Any]:
    """Callers look for this very function, to save a call on every step."""
    return {}


def inputs_on_offer(names: Collection[str]) -> dict[str, Getter]:
    return {name: partial(given, name=name) for name in names}


def mentioned_by(
    parts: Collection[Any], machine: supported.Machine | None = None
) -> frozenset[str]:
    """Every name in these functions, and in the helpers and methods that they call."""
    own = supported.methods(machine) if machine else {}
    queue = [function for function in map(source.function_in, parts) if function]
    names: set[str] = set()
    for function in queue:
        names |= (said := source.mentions(function))
        near = [*source.surroundings(function).values(), *(own[n] for n in said & own.keys())]
        helpers = filter(None, map(source.function_in, near))
        queue += [helper for helper in helpers if helper not in queue and len(queue) < 200]
    return frozenset(names)


def guard_of_no_machine(function: Any, event: str, inputs: Collection[str]) -> BoundGuard:
    """It takes what an effect does: the record, and any of `inputs` that it names."""
    if not callable(function) or not source.parameters(function):
        raise DeclarationError(f"guards[{event!r}] must be a function of the record, or a list")
    name = source.name_of(function)
    asked = _asked(function, f"guard `{name}` on {event}", inputs_on_offer(inputs), skip=1)
    return BoundGuard(
        name=name,
        words=source.words_of(function),
        remedy="",
        invariant=None,
        test=lambda guard_input: function(guard_input[0], **asked(guard_input)),
        parts={name: function},
        mentions=mentioned_by([function]),
    )


class Binder:
    """Turns each `cond` and `unless` of one machine into a guard for its table."""

    def __init__(self, context: MachineContext, arguments: Mapping[str, Collection[str]]) -> None:
        self._context = context
        self._arguments = arguments

    def __call__(self, transition: Transition, event: str, condition: CallbackSpec) -> BoundGuard:
        context, written = self._context, condition.func
        name = written if isinstance(written, str) else source.name_of(written)
        place = f"{context.machine.__name__}: guard `{name}` on {event}"
        offer = self._on_offer(transition, event)
        parts: dict[str, Any] = {}

        def look_up(word: str) -> Getter:
            leaves = self._by_name(word, place, offer)
            # A name that both the machine and the record have gets a prime the second time.
            parts.update({word + "'" * n: leaf.part for n, leaf in enumerate(leaves)})
            return _all_of(word, leaves)

        if isinstance(written, str) and written.isidentifier() and not iskeyword(written):
            test = look_up(written)
        elif isinstance(written, str):
            try:
                test = parse_boolean_expr(written, look_up, operator_mapping)  # type: ignore[no-untyped-call]
            except (SyntaxError, ValueError, InvalidDefinition):
                raise DeclarationError(
                    f"{place} is no expression that the library reads: it allows names, constants, "
                    "comparisons, `and`, `or` and `not`. Write anything else as a method."
                ) from None
            if "In(" in written.replace(" ", ""):  # The library's test for the present state.
                test = partial(_with_machine, test, offer["machine"])
        else:
            test, parts[name] = self._by_reference(condition, place, offer)
        return BoundGuard(
            name=name,
            words=source.words_of(parts.get(name)),
            remedy="",
            invariant=None,
            test=test,
            expected=bool(condition.expected_value),
            parts={word: part for word, part in parts.items() if part is not None},
            mentions=mentioned_by(parts.values(), context.machine).union(parts),
        )

    def _on_offer(self, transition: Transition, event: str) -> dict[str, Getter]:
        """All that a guard on this edge can ask for by naming a parameter."""
        context = self._context
        fixed = {
            "event": next(each for each in transition.events if each.id == event),
            "source": transition.source,
            "state": transition.source,
            "target": transition.target,
            "transition": transition,
        }
        return {
            **{name: partial(_constant, value) for name, value in fixed.items()},
            "model": lambda guard_input: guard_input[0],
            "machine": partial(MachineProxy, context),
            **inputs_on_offer([WHO] if context.is_many else []),
            **inputs_on_offer([*self._arguments.get(event, ()), *sorted(context.facts)]),
        }

    def _by_name(self, name: str, place: str, offer: dict[str, Getter]) -> list[_Leaf]:
        """The library asks both the machine and the model, and all who have the name must agree."""
        context = self._context
        if name in context.facts:
            return [_Leaf(offer[name])]
        leaves = []
        is_state = any(state.id == name for state in context.machine.states)
        if name in context.set_on_instances or (hasattr(context.machine, name) and not is_state):
            self._require_readable({name}, place)
            if name not in context.set_on_instances:
                leaves.append(self._member(context.machine, name, place, offer))
        on_record = name
        if name in context.set_on_instances:
            if fact := context.fact_for(name):
                return [_Leaf(offer[fact])]
            on_record = context.field_for(name) or name
        if on_record in records.fields_of(context.record):
            if on_record != context.field:
                leaves.append(_Leaf(lambda it: getattr(it[0], on_record)))
        elif hasattr(context.record, on_record):
            leaves.append(self._member(context.record, on_record, place, offer))
        if not leaves:
            hint = (
                f"take `{name}` as a method's parameter" if name in offer else "list it in `facts`"
            )
            raise DeclarationError(
                f"{place}: the library would find no `{name}` on {context.machine.__name__} or "
                f"{context.record.__name__}. Define it there, or {hint}."
            )
        return leaves

    def _by_reference(self, condition: CallbackSpec, place: str, offer: dict[str, Getter]) -> _Leaf:
        """A guard that was given as a function or property, and not by its name."""
        function, name = condition.func, condition.attr_name
        if name in self._context.facts:
            return _Leaf(offer[name])
        for owner in (self._context.machine, self._context.record):
            if inspect.getattr_static(owner, name, None) is function:
                return self._member(owner, name, place, offer)
        if not callable(function):
            raise DeclarationError(f"{place} is a property of neither the machine nor the record")
        asked = _asked(function, place, offer, skip=0)
        return _Leaf(lambda guard_input: function(**asked(guard_input)), function)

    def _member(self, owner: type, name: str, place: str, offer: dict[str, Getter]) -> _Leaf:
        """A field, property or method of the machine class or of the record class."""
        member = inspect.getattr_static(owner, name)
        on_machine = owner is self._context.machine
        receiver = offer["machine" if on_machine else "model"]
        function = source.function_in(member)
        if on_machine and function and not isinstance(member, staticmethod):
            self._require_readable(self._read_by(function), place)
        if not callable(getattr(owner, name)):
            is_field = inspect.ismemberdescriptor(member)
            if is_field and not on_machine:
                return _Leaf(lambda it: getattr(it[0], name))
            return _Leaf(lambda it: getattr(receiver(it), name), None if is_field else member)
        is_method = callable(member) and hasattr(member, "__get__")
        skip = 1 if is_method and not isinstance(member, staticmethod) else 0  # For `self`.
        asked = _asked(getattr(owner, name), place, offer, skip)
        if inspect.isfunction(member) and asked is no_keywords:
            return _Leaf(lambda it: member(receiver(it)), member)
        if inspect.isfunction(member):
            return _Leaf(lambda it: member(receiver(it), **asked(it)), member)
        return _Leaf(lambda it: getattr(receiver(it), name)(**asked(it)), member)

    def _read_by(self, function: Any) -> set[str]:
        return supported.through_self(self._context.machine, function, self._context.facts)

    def _require_readable(self, names: set[str], place: str) -> None:
        for name in sorted(names):
            if problem := self._context.problem_with(name):
                raise DeclarationError(f"{place} {problem}")


def _asked(
    function: Callable[..., Any], place: str, offer: dict[str, Getter], skip: int
) -> Callable[[GuardInput], dict[str, Any]]:
    if inspect.iscoroutinefunction(function):
        raise DeclarationError(f"{place} is async; await it yourself, and list it in `facts`")
    return keywords(place, list(source.parameters(function).values())[skip:], offer)


def _with_machine(test: Callable[..., Any], machine: Getter, guard_input: GuardInput) -> Any:
    return test(guard_input, machine=machine(guard_input))


def _constant(value: Any, guard_input: GuardInput) -> Any:
    return value


def _all_of(name: str, leaves: list[_Leaf]) -> Getter:
    first, last = leaves[0].get, leaves[-1].get

    def get(guard_input: GuardInput, **_: object) -> Any:
        return first(guard_input) if first is last else first(guard_input) and last(guard_input)

    get.__name__ = name
    return get
