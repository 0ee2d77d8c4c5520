"""What a table cannot do as the library would. Each is an error, never a silent difference."""

import ast
from collections.abc import Container, Iterator
from types import FunctionType
from typing import Any

from statemachine import StateChart
from statemachine.callbacks import CallbackGroup, CallbackSpec

from .. import source
from ..guard import DeclarationError

Machine = type[StateChart[Any]]
ABOUT_THE_STATE = {"current_state", "current_state_value", "configuration", "configuration_values"}


def require_flat(machine: Machine, allow_validators: bool = False) -> None:
    """One state at a time, and each move made by a named event."""
    if problem := next(_shape_problems(machine, allow_validators), None):
        raise DeclarationError(f"{machine.__name__}: {problem}")


def _shape_problems(machine: Machine, allow_validators: bool) -> Iterator[str]:
    if not machine.states:
        yield "it has no states"
    if machine.start_configuration_values:
        yield "start_configuration_values is not supported; mark the first state initial=True"
    for state in machine.states:
        if state.states or state.parallel:
            yield f"state {state.id} has states inside it; make those a machine of their own"
        for transition in state.transitions:
            place = f"a transition from {state.id}"
            if transition.is_eventless:
                yield f"{place} has no event and would fire by itself; assign it to a name"
            if list(transition.validators) and not allow_validators:
                yield f"{place} has validators; write them as `cond` guards that return a bool"
            if len(transition.targets) > 1:
                yield f"{place} has several targets; give it one"
            for event in transition.events:
                if event.delay:
                    yield f"event {event.id} has a delay; remove it, and send it when it is due"
                if not str(event.id).isidentifier():
                    yield f"event {event.id} is a pattern or built in; give it a plain name"


def methods(machine: Machine) -> dict[str, FunctionType]:
    """The functions that the class has, apart from the library's own."""
    classes = [each for each in machine.__mro__ if each.__module__.split(".")[0] not in _NOT_OWN]
    members = {name: each for owner in reversed(classes) for name, each in vars(owner).items()}
    found = {name: source.function_in(member) for name, member in members.items()}
    return {name: function for name, function in found.items() if function}


_NOT_OWN = ("statemachine", "builtins", "typing")


def through_self(machine: Machine, function: FunctionType, stop: Container[str] = ()) -> set[str]:
    """What a method reads from `self`, also by way of other methods, except those in `stop`."""
    own, queue = methods(machine), [function]
    names: set[str] = set()
    for each in queue:
        new = source.own_attributes(each, ast.Load) - names
        names |= new
        queue += [own[name] for name in new if name in own and name not in stop]
    return names


def instance_attributes(machine: Machine) -> set[str]:
    """What its methods set on `self`, which a record must hold instead."""
    stored = (source.own_attributes(each, ast.Store) for each in methods(machine).values())
    return set().union(*stored) - {"model"}


def senders(machine: Machine) -> set[str]:
    """The names by which code can send an event to the machine."""
    edges = [transition for state in machine.states for transition in state.transitions]
    return {"send", "raise_", *(str(event.id) for each in edges for event in each.events)}


def callbacks(machine: Machine, record: type) -> list[str]:
    """The callbacks that the library would run. None may change the state behind a table's back."""
    own, place = methods(machine), machine.__name__
    if "prepare_event" in own or hasattr(record, "prepare_event"):
        raise DeclarationError(f"{place}: prepare_event is not supported; declare `facts` instead")
    if overridden := sorted(own.keys() & {"send", "raise_"}):
        raise DeclarationError(
            f"{place}: it overrides {overridden[0]}; make what that checks a guard"
        )
    if instance_attributes(machine) & ABOUT_THE_STATE or _chooses_start(own.get("__init__")):
        raise DeclarationError(
            f"{place}: it sets its own state; mark the first one initial=True, and use transitions"
        )
    found = []
    for spec in callback_specs(machine):
        name = spec.attr_name
        if spec.is_convention and name not in own and not hasattr(record, name):
            continue
        if spec.group == CallbackGroup.INVOKE:
            raise DeclarationError(
                f"{place}: invoke is not supported; send its outcome as an event"
            )
        sent = {name} if isinstance(spec.func, str) else set()
        if function := own.get(name):
            sent |= through_self(machine, function)
        if function := function or source.function_in(spec.func):
            has_machine = "machine" in source.parameters(function)
            if has_machine:
                sent |= source.mentions(function)
        if sent & senders(machine):
            raise DeclarationError(
                f"{place}: callback {name} sends another event, which checking would not see; "
                "send it from the caller, or lead the transition straight to where it ends"
            )
        found.append(name)
    return sorted(set(found))


def _chooses_start(initializer: FunctionType | None) -> bool:
    node = initializer and source.syntax(initializer)
    keywords = [each for each in ast.walk(node) if isinstance(each, ast.keyword)] if node else []
    return any(k.arg == "start_value" and not isinstance(k.value, ast.Name) for k in keywords)


def callback_specs(machine: Machine) -> Iterator[CallbackSpec]:
    for state in machine.states:
        yield from (*state.enter, *state.exit, *state.invoke)
        for transition in state.transitions:
            yield from (*transition.before, *transition.on, *transition.after)
