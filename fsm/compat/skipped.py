"""Names the user's code that the library would run on a step, and that a table leaves out."""

import ast
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

from statemachine.callbacks import CallbackSpec

from .. import records, source
from ..guard import DeclarationError
from ..parts import require_known
from . import supported
from .supported import Machine


class _Callback(NamedTuple):
    owner: str  # The name of the class that has it.
    name: str
    # Some can refuse a step, so that to leave one out is an error until it is vouched for.
    error: str | None = None

    def __str__(self) -> str:
        return f"{self.owner}.{self.name}"


def vouched(machines: list[Machine], record: type, vouched_for: Any) -> dict[str, bool]:
    """Each callback as `Class.name`, and whether `vouched_for` has that, or the name alone."""
    is_list = isinstance(vouched_for, Iterable) and not isinstance(vouched_for, str)
    names = list(vouched_for) if is_list else []
    if not is_list or not all(isinstance(name, str) for name in names):
        raise DeclarationError('`vouched_for` must be a list of names, such as ["on_pay"]')
    found = [each for machine in machines for each in _callbacks(machine, record)]
    known = dict.fromkeys([*(each.name for each in found), *map(str, found)])
    require_known("callback in `vouched_for`", names, known)
    answers = {str(each): each.name in names or str(each) in names for each in found}
    for each in found:
        if each.error and not answers[str(each)]:
            raise DeclarationError(
                f"{each.owner}: {each.error}. To go without it, add {each.name!r} to `vouched_for`"
            )
    return answers


def _callbacks(machine: Machine, record: type) -> Iterator[_Callback]:
    specs = list(supported.callback_specs(machine))
    on_instances = supported.instance_attributes(machine)
    for spec in specs:
        name = _name_of(spec)
        is_by_name = isinstance(spec.func, str)
        on_record = is_by_name and name not in records.fields_of(record) and hasattr(record, name)
        if on_record:
            yield _Callback(record.__name__, name)
        on_machine = name in on_instances or _has_callable(machine, name)
        if on_machine or not (spec.is_convention or on_record):
            yield _Callback(machine.__name__, name)
    for state in machine.states:
        for transition in state.transitions:
            for name in map(_name_of, transition.validators):
                error = (
                    f"validator {name} on a transition from {state.id} would never run; "
                    "write validators as `cond` guards that return a bool"
                )
                yield _Callback(machine.__name__, name, error)
    yield from _class_listeners(machine)
    yield from _added_listeners(machine, [_name_of(spec) for spec in specs])


def _name_of(spec: CallbackSpec) -> str:
    return spec.func if isinstance(spec.func, str) else source.name_of(spec.func)


def _has_callable(owner: type, name: str) -> bool:
    """A state or an event may have a name such as `on_hold`, and is no callback."""
    member = getattr(owner, name, None)
    is_declaration = type(member).__module__.startswith("statemachine.")
    return member is not None and not is_declaration


def _class_listeners(machine: Machine) -> Iterator[_Callback]:
    """One is vouched for as a whole, since it may have guards as well as callbacks."""
    for listener in getattr(machine, "_class_listeners", None) or ():
        name = source.name_of(listener.func if isinstance(listener, partial) else listener)
        error = (
            f"class-level listeners such as {name} could add guards or send events; "
            "pass them to the instance, as Machine(listeners=[...])"
        )
        yield _Callback(machine.__name__, name, error)


def _added_listeners(machine: Machine, callback_names: list[str]) -> Iterator[_Callback]:
    """Those that a method such as `__init__` attaches. Where no class shows, they go as one."""
    for method in supported.methods(machine).values():
        if not _attaches_listeners(method):
            continue
        near = source.surroundings(method).values()
        classes = [each if isinstance(each, type) else type(each) for each in near]
        found = [
            _Callback(each.__name__, name)
            for each in classes
            for name in callback_names
            if each not in machine.__mro__ and _has_callable(each, name)
        ]
        yield from found or [_Callback(machine.__name__, "listeners")]


def _attaches_listeners(method: Any) -> bool:
    if source.mentions(method) & {"add_listener", "add_observer"}:
        return True
    node = source.syntax(method)
    return node is not None and any(
        isinstance(each, ast.keyword) and each.arg == "listeners" for each in ast.walk(node)
    )
