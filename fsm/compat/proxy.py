"""The `self` that a machine's guard methods get. It lasts for one call, and can change nothing."""

import functools
import inspect
from collections.abc import Mapping
from typing import Any, NamedTuple

from statemachine import State, StateChart

from ...models.errors import InvalidInput
from ..guard import DeclarationError
from . import supported

# What a guard is asked about: the record, and the event's arguments and facts.
GuardInput = tuple[Any, Mapping[str, Any]]


def given(guard_input: GuardInput, name: str) -> Any:
    """The argument or fact of this name."""
    try:
        return guard_input[1][name]
    except KeyError:
        raise InvalidInput(f"this step depends on {name}; pass {name}=...") from None


class MachineContext(NamedTuple):
    """A machine's place in a system."""

    machine: supported.Machine
    field: str
    record: type
    facts: frozenset[str]
    set_on_instances: set[str]

    def problem_with(self, name: str) -> str | None:
        """Why a guard cannot have `self.name`, if it cannot."""
        if name in self.facts or name in supported.ABOUT_THE_STATE or name == "model":
            return None
        if name in supported.senders(self.machine):
            return f"uses self.{name}, but a guard may not send events"
        if name in self.set_on_instances and not hasattr(self.record, name):
            return (
                f"reads self.{name}, which lives on an instance of the machine; "
                f"make {name} a field of {self.record.__name__}, or list it in `facts`"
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
        if name in context.facts:
            # A fact takes the place of a method or attribute of that name.
            value = given(self._guard_input, name)
            return (lambda *_, **__: value) if inspect.isfunction(member) else value
        if problem := context.problem_with(name):
            raise DeclarationError(f"{context.machine.__name__}: a guard {problem}")
        if name in context.set_on_instances:
            return getattr(self.model, name)
        if isinstance(member, State):
            return _StateNow(member, member.value == getattr(self.model, context.field))
        if name in supported.ABOUT_THE_STATE:
            now = getattr(self.model, context.field)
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
