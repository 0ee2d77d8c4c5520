"""Everything that some functions rest on: their helpers, and the constants that any of them use.

It reads code and runs none, so it can miss things. What it finds is used to warn and to try more,
and never to try less.
"""

import dis
import inspect
import sys
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum
from functools import partial
from itertools import islice
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from . import records, source

_MAX_THINGS = 20_000
_MAX_ITEMS = 1000  # Of one collection.


class Reach:
    """A member of a class or module counts if any function that was reached mentions its name."""

    def __init__(
        self, parts: Iterable[Any], classes: Iterable[type] = (), leaving_out: Iterable[str] = ()
    ) -> None:
        """`parts` are functions or values. `classes` are those of the objects they are given.

        Members whose names are in `leaving_out` are not followed.
        """
        self._left_out = set(leaving_out)
        parts = list(parts)
        self.functions: list[FunctionType] = []  # The user's own, and no library's.
        self.values: list[Any] = []  # Everything else, with collections taken apart.
        self.mentioned: set[str] = set()
        self._own_packages = {_package(f) for f in map(source.function_in, parts) if f}
        self._namespaces: list[Any] = list(classes)
        seen: dict[int, Any] = {}
        queue = parts
        while queue:
            for thing in queue:  # It grows on the way.
                if id(thing) not in seen and len(seen) < _MAX_THINGS:
                    seen[id(thing)] = thing
                    queue += self._inside(thing)
            is_full = len(seen) >= _MAX_THINGS
            queue = [] if is_full else [each for each in self._members() if id(each) not in seen]

    def _inside(self, thing: Any) -> list[Any]:
        kind = type(thing)
        if issubclass(kind, Mapping):
            return [each for item in islice(thing.items(), _MAX_ITEMS) for each in item]
        if issubclass(kind, set | frozenset):
            return sorted(islice(thing, _MAX_ITEMS), key=repr)
        if issubclass(kind, list | tuple):
            return list(thing[:_MAX_ITEMS])
        if kind is range:
            return [thing.start, thing.stop]
        if kind is partial:
            return [thing.func, thing.args, thing.keywords]
        if kind is MethodType:
            return [thing.__func__, thing.__self__]
        if (function := source.function_in(thing)) and function is not thing:
            return [function]
        if kind is FunctionType and self._is_own(thing):
            return self._follow(thing)
        self.values.append(thing)
        if issubclass(kind, type | ModuleType):
            self._namespaces.append(thing)
        elif issubclass(kind, Enum):
            return [thing.value]
        elif kind is FunctionType:
            return [inspect.unwrap(thing)]  # A library's decorator may hold the user's function.
        elif self._is_own(kind):
            self._namespaces.append(thing)
            return [inspect.getattr_static(kind, "__call__", None)]
        return []

    def _follow(self, function: FunctionType) -> list[Any]:
        self.functions.append(function)
        names = source.names_in(function)
        self.mentioned |= names.mentioned
        imported = [sys.modules[name] for name in names.imports if name in sys.modules]
        try:
            around = list(source.surroundings(function).values())
        except ValueError:  # An enclosed variable that has no value yet.
            around = []
        return [*literals(function.__code__), *around, *imported]

    def _members(self) -> Iterator[Any]:
        for namespace in self._namespaces:
            kind = type(namespace)
            is_instance = not issubclass(kind, type | ModuleType)
            if is_instance and records.is_record(kind):
                fields = [
                    name
                    for name in records.fields_of(namespace.__class__)
                    if name in self.mentioned
                ]
                yield from (getattr(namespace, name, None) for name in fields)
            for name in sorted(self.mentioned - self._left_out):
                member = inspect.getattr_static(namespace, name, None)
                is_own = is_instance or self._is_own(namespace)
                if is_own or issubclass(type(member), ModuleType):
                    yield member

    def _is_own(self, thing: Any) -> bool:
        package = _package(thing)
        if package in ("statemachine", "topophase"):
            return False
        file = getattr(sys.modules.get(package), "__file__", None) or ""
        is_library = package in sys.stdlib_module_names or "-packages" in file
        return package in self._own_packages or not is_library


def literals(code: CodeType) -> Iterator[Any]:
    """The constants that are written in it, as the compiler folded them: `-5` and `24 * 60`."""
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_CONST", "RETURN_CONST", "LOAD_SMALL_INT"):
            if isinstance(instruction.argval, CodeType):
                yield from literals(instruction.argval)
            else:
                yield instruction.argval


def _package(thing: Any) -> str:
    if isinstance(thing, FunctionType):
        module = thing.__globals__.get("__name__")
    else:
        module = thing.__name__ if isinstance(thing, ModuleType) else thing.__module__
    return str(module).partition(".")[0]
