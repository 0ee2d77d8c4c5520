"""What can sway a machine and is no part of its state, so that a search may miss behaviour."""

import random
from collections.abc import Callable, Iterator
from functools import partial
from types import FunctionType, ModuleType
from typing import Any

from ...fsm import source
from .kinds import Kind
from .reading import Sources, surroundings
from .runner import Runner
from .snapshots import Camera, Snapshot

_CLOCK = {"localtime", "monotonic", "now", "perf_counter", "time", "time_ns", "today", "utcnow"}
_AS_A_FACT = "Put that in a method, and name it in `facts`."


def sources_of(runner: Runner) -> Sources:
    """The code of the machine that the runner has, and of the invariants."""
    camera, declaration = runner.camera, runner.declaration
    if runner.declaration.is_bare:
        return Sources([], [], (), set())
    roots = [spec.func for spec in runner.chart.callback_specs()]
    roots = [getattr(each, "_invoke_handler", each) for each in roots]
    roots += [*camera.functions.values(), *(rule.test for rule in declaration.rules)]
    listeners = map(type, runner.machine.active_listeners)
    roots += [each.run for each in roots if runner.owner.is_own(each) and hasattr(each, "run")]
    bases = [base for each in (*camera.classes, *listeners) for base in each.__mro__]
    classes = list(filter(runner.owner.is_own, bases))
    return Sources(roots, classes, declaration.facts, runner.compared)


class Outside:
    """Watches the globals, enclosed variables and class attributes that the code reads."""

    def __init__(self, runner: Runner, sources: Sources, start: Snapshot) -> None:
        self._runner, self._sources = runner, sources
        self._camera = Camera(runner.owner, runner.declaration.ignore)
        self._watched = [
            (name, get, self._camera.key(name, get()))
            for name, get in self._variables()
            if self._is_data(get()) and not start.covers(get())
        ]
        self._changed: dict[str, None] = {}

    def look(self) -> None:
        for name, get, key in self._watched:
            if name not in self._changed and self._camera.key(name, get()) != key:
                self._changed[name] = None

    def doubts(self) -> Iterator[str]:
        self.look()
        read, camera = self._sources.read, self._runner.camera
        for name in self._changed:
            yield (
                f"{name} is changed and read, and is outside the machine and its model, so it is "
                "not part of the state. Keep it on one of those."
            )
        for name, kind in self._camera.opaque.items():
            yield f"The code reads {name}, a {kind} outside the machine. {_AS_A_FACT}"
        for name, kind in camera.opaque.items():
            yield (
                f"{name} holds a {kind}, which cannot be saved or compared. Name it in `ignore`, "
                "and any method that reads it in `facts`."
            )
        for name in sorted(camera.ignored & set(camera.ignore)):
            if name.rpartition(".")[2] in read:
                yield (
                    f"{name} is in `ignore`, but the code reads it, so states that were taken for "
                    "one may behave differently. Name the method that reads it in `facts`."
                )
        for function, names in self._sources.functions.items():
            if what := _unrepeatable(function, names):
                yield f"{source.name_of(function)} {what}. {_AS_A_FACT}"

    def _variables(self) -> Iterator[tuple[str, Callable[[], Any]]]:
        for function, names in self._sources.functions.items():
            for name, value in sorted(surroundings(function).items()):
                if name in names:
                    yield name, partial(_variable, function, name, value)
        for namespace, name, member in self._sources.members:
            is_read = name in self._sources.read and not name.startswith("__")
            is_declaration = type(member).__module__.startswith("statemachine")
            is_plain = not is_declaration and not hasattr(type(member), "__get__")
            if is_read and is_plain and self._runner.owner.is_own(namespace):
                yield f"{namespace.__name__}.{name}", partial(getattr, namespace, name, None)
        for namespace in dict.fromkeys(each for each, _, _ in self._sources.members):
            if self._runner.owner.is_own(namespace):
                yield f"A new attribute of {namespace.__name__}", partial(self._read_in, namespace)

    def _read_in(self, namespace: Any) -> list[str]:
        return sorted(vars(namespace).keys() & self._sources.read)

    def _is_data(self, value: Any) -> bool:
        kind = self._runner.owner.kind_of(type(value))
        is_code = callable(value) and kind is not Kind.OBJECT
        return not is_code and not isinstance(value, ModuleType)


def _variable(function: FunctionType, name: str, first: Any) -> Any:
    """Its value now. A parameter's default cannot be bound again, so it is still `first`."""
    code = function.__code__
    if name in code.co_freevars and function.__closure__:
        return function.__closure__[code.co_freevars.index(name)].cell_contents
    return first if name in code.co_varnames else function.__globals__.get(name)


def _unrepeatable(function: FunctionType, read: set[str]) -> str | None:
    packages = {name.partition(".")[0] for name in source.names_in(function).imports} & read
    for name, value in surroundings(function).items():
        if name in read:
            is_random = isinstance(getattr(value, "__self__", None), random.Random)
            module = (
                value.__name__
                if isinstance(value, ModuleType)
                else getattr(value, "__module__", "")
            )
            packages.add("random" if is_random else str(module).partition(".")[0])
    if packages & {"random", "secrets"}:
        return "draws at random, and not every draw was tried"
    if packages & {"datetime", "django", "time"} and read & _CLOCK:
        return "reads the clock, which did not move"
    return None
