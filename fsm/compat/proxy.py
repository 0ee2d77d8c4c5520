"""The `self` that a machine's guard methods get. It lasts for one call, and can change nothing."""

import functools
import inspect
from collections.abc import Mapping
from typing import Any, NamedTuple

from statemachine import State, StateChart

from .. import records
from ..guard import DeclarationError
from ..inputs import missing
from ..many import instance_state
from . import supported

# What a guard is asked about: the record, and the event's arguments and facts.
GuardInput = tuple[Any, Mapping[str, Any]]


def given(guard_input: GuardInput, name: str) -> Any:
    """The argument or fact of this name."""
    try:
        return guard_input[1][name]
    except KeyError:
        raise missing(name) from None


class MachineContext(NamedTuple):
    """A machine's place in a system."""

    machine: supported.Machine
    field: str
    record: type
    facts: frozenset[str]
    set_on_instances: set[str]
    is_many: bool = False

    def state_in(self, guard_input: GuardInput) -> Any:
        record, inputs = guard_input
        if self.is_many:
            return instance_state(record, self.field, inputs)
        return getattr(record, self.field)

    def spellings(self, name: str) -> list[str]:
        """What a field or fact may be called to stand for `self.name`, which may be private."""
        for owner in self.machine.__mro__:
            prefix = f"_{owner.__name__.lstrip('_')}"
            if name.startswith(f"{prefix}__"):
                written = name.removeprefix(prefix)
                return [name, written, written[1:], written[2:]]
        return [name, name[1:]] if name.startswith("_") else [name]

    def fact_for(self, name: str) -> str | None:
        if name in self.facts:
            return name
        spellings = self.spellings(name)
        # A method `_is_up` is not replaced by a fact `is_up`: the class may have both.
        allowed = spellings[1:] if name in self.set_on_instances else spellings[1:-2]
        return next((each for each in allowed if each in self.facts), None)

    def field_for(self, name: str) -> str | None:
        fields = records.fields_of(self.record)
        found = (n for n in self.spellings(name) if n in fields or hasattr(self.record, n))
        return next(found, None)

    def problem_with(self, name: str) -> str | None:
        """Why a guard cannot have `self.name`, if it cannot."""
        if self.fact_for(name) or name in supported.ABOUT_THE_STATE or name == "model":
            return None
        if name in supported.senders(self.machine):
            return f"uses self.{name}, but a guard may not send events"
        if name in self.set_on_instances and not self.field_for(name):
            field = self.spellings(name)[-1]
            return (
                f"reads self.{name}, which lives on an instance of the machine; "
                f"make {field} a field of {self.record.__name__}, or list it in `facts`"
            )
        if name in vars(StateChart) and name not in vars(self.machine):
            return f"uses self.{name}, which needs a running machine; read self.model instead"
        if name not in self.set_on_instances and not hasattr(self.machine, name):
            return f"reads self.{name}, which does not exist; did you mean self.model.{name}?"
        return None


class MachineProxy:
    __slots__ = ("_context", "_guard_input", "model")

    def __init__(self, context: MachineContext, guard_input: GuardInput) -> None:
        self._context = context
        self._guard_input = guard_input
        self.model = guard_input[0]

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """So that `super()` and `isinstance` work in a guard."""
        return self._context.machine

    def __getattr__(self, name: str) -> Any:
        context = self._context
        member = inspect.getattr_static(context.machine, name, None)
        if fact := context.fact_for(name):
            # A fact takes the place of a method or attribute of that name.
            value = given(self._guard_input, fact)
            return (lambda *_, **__: value) if inspect.isfunction(member) else value
        if problem := context.problem_with(name):
            raise DeclarationError(f"{context.machine.__name__}: a guard {problem}")
        if name in context.set_on_instances:
            return getattr(self.model, context.field_for(name) or name)
        if isinstance(member, State):
            return _StateNow(member, member.value == context.state_in(self._guard_input))
        if name in supported.ABOUT_THE_STATE:
            now = context.state_in(self._guard_input)
            one = now if "value" in name else _StateNow(context.machine.states_map[now], True)
            return {one} if name.startswith("configuration") else one
        if isinstance(member, functools.cached_property):
            return member.func(self)
        # Methods and properties are bound to this proxy, as they would be to an instance.
        bind = getattr(type(member), "__get__", None)
        return bind(member, self, context.machine) if bind else member


class _StateNow:
    """A state as a running machine would show it: knowing whether it is active."""

    def __init__(self, state: State, is_active: bool) -> None:
        self._state = state
        self.is_active = is_active

    def __getattr__(self, name: str) -> Any:
        return getattr(self._state, name)

    def __eq__(self, other: object) -> bool:
        return bool(self._state == getattr(other, "_state", other))

    def __hash__(self) -> int:
        return hash(self._state)
