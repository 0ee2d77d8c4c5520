"""What can sway a machine and is no part of its state, so that a search may miss behaviour."""

import inspect
import os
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
_DRAWING = {"urandom", "uuid1", "uuid4", "uuid7"}
_HOLDING_CODE = {"functools", "operator", "_operator", "statemachine", "types", "typing"}
_NOT_YET = object()
_AS_A_FACT = "Put that in a method, and name it in `facts`."


def sources_of(runner: Runner) -> Sources:
    """The code of the machine that the runner has, and of the invariants."""
    camera, declaration = runner.camera, runner.declaration
    if runner.declaration.is_bare:
        return Sources([], [], (), set())
    roots = [spec.func for spec in runner.chart.callback_specs()]
    roots = [getattr(each, "_invoke_handler", each) for each in roots]
    roots += [*camera.functions.values(), *(f for r in declaration.rules for f in r.functions)]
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
            (name, get)
            for name, get in self._variables()
            if self._is_data(get()) and not start.covers(get())
        ]
        self._first: dict[int, Any] = {}  # The key of each, by its position.
        self._changed: dict[str, None] = {}
        self.look()

    def look(self) -> None:
        for position, (name, get) in enumerate(self._watched):
            if name not in self._changed and (value := get()) is not _NOT_YET:
                key = self._camera.key(name, value)
                if self._first.setdefault(position, key) != key:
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
        for name, method in camera.methods.items():
            what = _kind_of_chance({_package_of(method)}, {method.__name__})
            if what and name.rpartition(".")[2] in read:
                yield f"{name} {what}. Name it in `facts`, or have `make` pass in a stand-in."

    def _variables(self) -> Iterator[tuple[str, Callable[[], Any]]]:
        is_own, machine = self._runner.owner.is_own, self._runner.machine
        for function, names in self._sources.functions.items():
            for name, value in sorted(surroundings(function).items()):
                if name in names:
                    yield name, partial(_variable, function, name, value)
                    if hasattr(value, "cache_info") and not source.parameters(value):
                        yield f"{name}()", partial(_cached, value)
            for name in sorted(vars(function).keys() & self._sources.read):
                yield f"{function.__name__}.{name}", partial(getattr, function, name, None)
        for namespace, name, member in self._sources.members:
            is_read = name in self._sources.read and not name.startswith("__")
            is_declaration = type(member).__module__.startswith("statemachine")
            # A descriptor of the user's own may keep its values to itself.
            is_plain = is_own(type(member)) or not hasattr(type(member), "__get__")
            if is_read and is_plain and not is_declaration and is_own(namespace):
                get = partial(inspect.getattr_static, namespace, name, None)
                yield f"{namespace.__name__}.{name}", get
        for namespace in dict.fromkeys(each for each, _, _ in self._sources.members):
            if is_own(namespace):
                yield f"A new attribute of {namespace.__name__}", partial(self._read_in, namespace)
        if self._sources.read & {"environ", "getenv"}:
            yield "os.environ", partial(dict, os.environ)
        for state in self._runner.chart.states:
            if own := vars(machine).get(state.id):
                yield f"An attribute of state {state.id}", partial(self._set_on, own, state)

    def _read_in(self, namespace: Any) -> list[str]:
        facts = self._runner.declaration.facts  # Their stand-ins are put on the class.
        return sorted((vars(namespace).keys() & self._sources.read) - facts.keys())

    def _set_on(self, own: Any, declared: Any) -> dict[str, Any]:
        """A machine has its own object for each state, which also caches the declared one's."""
        return {name: vars(own)[name] for name in self._read_in(own) if not hasattr(declared, name)}

    def _is_data(self, value: Any) -> bool:
        kind = self._runner.owner.kind_of(type(value))
        # A database connection or a mock can be called too, and unlike code it has no name.
        is_named = hasattr(value, "__name__") or type(value).__module__ in _HOLDING_CODE
        is_code = callable(value) and kind is not Kind.OBJECT and (is_named or kind is Kind.CODE)
        return not is_code and not isinstance(value, ModuleType)


def _variable(function: FunctionType, name: str, first: Any) -> Any:
    """Its value now. A parameter's default cannot be bound again, so it is still `first`."""
    code = function.__code__
    if name in code.co_freevars and function.__closure__:
        return function.__closure__[code.co_freevars.index(name)].cell_contents
    return first if name in code.co_varnames else function.__globals__.get(name)


def _cached(function: Any) -> Any:
    """What a function with `@cache` and no parameters returns, once something has called it."""
    return function() if function.cache_info().currsize else _NOT_YET


def _unrepeatable(function: FunctionType, read: set[str]) -> str | None:
    packages = {name.partition(".")[0] for name in source.names_in(function).imports} & read
    packages |= {_package_of(each) for name, each in surroundings(function).items() if name in read}
    if read & {"get_event_loop", "get_running_loop"}:
        packages.add("time")
    return _kind_of_chance(packages, read)


def _kind_of_chance(packages: set[str], names: set[str]) -> str | None:
    if packages & {"random", "secrets"} or (packages & {"os", "uuid"} and names & _DRAWING):
        return "draws at random, and not every draw was tried"
    if packages & {"datetime", "django", "time"} and names & _CLOCK:
        return "reads the clock, which did not move"
    return None


def _package_of(value: Any) -> str:
    owner = getattr(value, "__self__", value)
    if isinstance(owner, random.Random):
        return "random"
    name = owner.__name__ if isinstance(owner, ModuleType) else getattr(owner, "__module__", "")
    return str(name).partition(".")[0]
