"""What kind of data each class holds, and what the key for each kind looks like to a reader."""

import dataclasses
import datetime
import inspect
import ipaddress
import logging
import numbers
import re
import sys
import threading
from collections import UserDict, UserList, deque
from collections.abc import Callable, Mapping
from enum import Enum, IntEnum, auto
from functools import cache, partial
from pathlib import PurePath
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any
from uuid import UUID

import attrs
from statemachine import Event, State, StateChart
from statemachine.model import Model
from statemachine.orderedset import OrderedSet
from statemachine.transition import Transition

from ..values import plain

ATOMS = frozenset({str, int, bytes, type(None)})  # Each is its own key.


class Kind(IntEnum):
    NUMBER = auto()
    VALUE = auto()  # Immutable, and compared with `==`.
    NAMED = auto()  # Known by its name alone.
    ERROR = auto()
    CODE = auto()
    TUPLE = auto()
    FROZENSET = auto()
    LIST = auto()
    DICT = auto()
    SET = auto()
    OBJECT = auto()
    MACHINE = auto()
    STATELESS = auto()  # It holds nothing from one step to the next.
    OPAQUE = auto()  # It may hold anything.
    SHARED = auto()  # A mutable object that was met before.
    STATES = auto()
    PENDING = auto()


_DATES = (datetime.date, datetime.time, datetime.timedelta, datetime.tzinfo)
_ADDRESSES = (ipaddress.IPv4Address, ipaddress.IPv6Address)
_LOCKS = (type(threading.Lock()), type(threading.RLock()))
_BY_BASE: list[tuple[Kind, tuple[type, ...]]] = [
    (Kind.MACHINE, (StateChart,)),
    (Kind.NAMED, (State, Event, Transition)),
    (Kind.VALUE, (Enum, str, bytes, numbers.Number, range, UUID, PurePath, re.Pattern)),
    (Kind.VALUE, (type, ModuleType, *_DATES, *_ADDRESSES)),
    (Kind.ERROR, (BaseException,)),
    (Kind.CODE, (FunctionType, MethodType, BuiltinFunctionType, partial)),
    (Kind.TUPLE, (tuple,)),
    (Kind.FROZENSET, (frozenset,)),
    (Kind.LIST, (list, deque, bytearray)),
    (Kind.DICT, (dict,)),
    (Kind.SET, (set, OrderedSet)),
    (Kind.OBJECT, (Model, SimpleNamespace, UserDict, UserList)),
    (Kind.STATELESS, (logging.Logger, logging.LoggerAdapter, *_LOCKS)),
]


class Owner:
    """Tells the user's code from that of libraries, whose objects are not looked into."""

    def __init__(self) -> None:
        self._packages: set[str] = set()
        self._kinds: dict[type, Kind] = {}

    def claim(self, thing: Any) -> None:
        """Its package is the user's, even if that is installed."""
        package = _package(thing)
        if package not in {*self._packages, *sys.stdlib_module_names, "statemachine", "topophase"}:
            self._packages.add(package)
            self._kinds.clear()

    def is_own(self, thing: Any) -> bool:
        package = _package(thing)
        return package in self._packages or not _is_library(package)

    def kind_of(self, cls: type) -> Kind:
        if cls not in self._kinds:
            self._kinds[cls] = self._kind_of(cls)
        return self._kinds[cls]

    def _kind_of(self, cls: type) -> Kind:
        if cls is object or (cls.__module__ == "asyncio.locks" and cls.__name__ == "Lock"):
            return Kind.STATELESS
        for kind, bases in _BY_BASE:
            if issubclass(cls, bases):
                return kind
        is_record = dataclasses.is_dataclass(cls) or attrs.has(cls) or hasattr(cls, "model_dump")
        # A subclass of a type that is written in C has data that no attribute shows.
        in_python = all(map(_is_written_in_python, cls.__mro__[:-1]))
        return Kind.OBJECT if in_python and (is_record or self.is_own(cls)) else Kind.OPAQUE


def _is_written_in_python(cls: type) -> bool:
    is_generic = cls.__module__ == "typing"  # In C from Python 3.12 on, and holds nothing.
    return is_generic or not inspect.isbuiltin(vars(cls).get("__new__"))


def _package(thing: Any) -> str:
    module = thing.__name__ if isinstance(thing, ModuleType) else getattr(thing, "__module__", "")
    return str(module).partition(".")[0]


@cache
def _is_library(package: str) -> bool:
    file = getattr(sys.modules.get(package), "__file__", None) or ""
    is_installed = "site-packages" in file or "dist-packages" in file
    known = {*sys.stdlib_module_names, "statemachine", "topophase"}
    return package != "__main__" and (is_installed or package in known)


def _slots_of(cls: type) -> Mapping[str, Any]:
    return {
        name: member
        for base in cls.__mro__
        if "__slots__" in vars(base)
        for name, member in vars(base).items()
        if inspect.ismemberdescriptor(member)
    }


slots_of: Callable[[Any], Mapping[str, Any]] = cache(_slots_of)


def readable(key: Any) -> Any:
    """The data that a key stands for, as JSON."""
    if isinstance(key, int) and key.bit_length() > 10_000:
        return f"<an integer of {key.bit_length():,} bits>"
    if not isinstance(key, tuple):
        return plain(key)
    match key:
        case (Kind.NUMBER, text):
            return text == "True" if text in ("True", "False") else plain(float(text))
        case (Kind.VALUE, _, value, *_):
            return plain(value)
        case (Kind.NAMED | Kind.CODE, name, *_):
            return name
        case (Kind.TUPLE | Kind.LIST, _, items, *_):
            return [readable(each) for each in items]
        case (Kind.SET, _, items, *_):
            return sorted(map(readable, items), key=repr)
        case (Kind.DICT | Kind.OBJECT, _, items, *_):
            return {str(readable(name)): readable(each) for name, each in items}
        case (Kind.STATES, names, _):
            return names[0] if len(names) == 1 else sorted(names)
        case (Kind.PENDING, jobs, _):
            return [job[0] for job in jobs]
    return "<shown elsewhere>"


def weight(key: Any) -> int:
    """Roughly how many items, characters and digits it has."""
    if isinstance(key, tuple | frozenset):
        return sum(map(weight, key))
    if isinstance(key, str | bytes):
        return 1 + len(key) // 10
    return 1 + key.bit_length() if type(key) is int else 1
