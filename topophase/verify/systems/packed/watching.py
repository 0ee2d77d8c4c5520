"""Runs code on a stand-in for a record, to see which slots it reads and writes.

The stand-in is of a subclass, and each of its fields holds an `Unread`. To get the attribute notes
a read, and gives the real value. Only the libraries' own copying functions get the `Unread` itself,
so a field of the changed copy that still holds one was neither read nor written. If code gets at an
`Unread` in some other way, or at the record's insides, the run is given up.
"""

import dataclasses
import dis
import inspect
import sys
from collections import namedtuple
from collections.abc import Callable, Collection, Iterable, Iterator
from types import CodeType
from typing import Any, NoReturn

import attrs

from ....fsm import records
from ....fsm.declared import Declared
from ....fsm.many import with_instance_state
from ....fsm.reach import Reach
from .layout import CannotPackError, Layout
from .stand_ins import GAVE_UP, CopiedItems, GiveUp, Items, Unread, read, read_all

_HOOKS = ("__class__", "__post_init__", "__attrs_post_init__")
_ON_TUPLES = ("__iter__", "__getitem__", "__add__", "__mul__", "__rmul__")


class Watcher:
    def __init__(self, layout: Layout, declared: Declared) -> None:
        _require_watchable(layout.kind, declared)
        self._layout = layout
        self._reads: set[int] = set()
        self._copied: Collection[str] = ()
        self._held: list[Unread] = []
        self._raw: Any = layout.kind.__getattribute__
        try:
            self._subclass = self._subclass_of(layout.kind)
        except Exception:  # A metaclass may forbid it.
            raise CannotPackError from None

    def run(
        self, function: Callable[[Any], Any], state: int, may_copy: bool
    ) -> tuple[Any, set[int]] | None:
        """The function's result and the slots that it read, or `None` if that is not known.

        With `may_copy`, the function is taken only to copy the items of a tuple that it goes over.
        """
        layout = self._layout
        self._copied = layout.split_data if may_copy else ()
        self._reads = reads = set[int]()
        self._held = [Unread(n, each, reads) for n, each in enumerate(layout.values_in(state))]
        try:
            result = function(layout.make(self._subclass, self._held))
        except (GiveUp, Exception):
            return None
        return None if GAVE_UP in reads else (result, reads)

    def written(self, record: Any) -> dict[int, Any] | None:
        """The value in each slot that was written. `None` if the record is not a changed copy."""
        if type(record) is not self._subclass:
            return None
        return {
            slot: value
            for slot, value in enumerate(self._layout.by_slot(record, self._raw))
            if value is not self._held[slot]
        }

    def _give_up(self) -> NoReturn:
        self._reads.add(GAVE_UP)
        raise GiveUp

    def _subclass_of(self, kind: Any) -> type:
        raw, copiers, caller = self._raw, _copiers(kind), sys._getframe  # noqa: SLF001
        split = {name for name, place in self._layout.places.items() if isinstance(place, slice)}
        # A converter is given the value, also of a field that is only copied.
        converted = {f.name for f in attrs.fields(kind) if f.converter} if attrs.has(kind) else ()
        init = getattr(kind.__init__, "__code__", None)

        def get(record: Any, name: str) -> Any:
            value = raw(record, name)
            if type(value) is Unread:
                is_copied = caller(1).f_code in copiers and name not in converted
                return value if is_copied else read(value)
            if name in split:
                if caller(1).f_code not in copiers:
                    return CopiedItems(value) if name in self._copied else Items(value)
                return read_all(Items(value)) if name in converted else value
            if name[:2] == "__" and (code := caller(1).f_code) not in copiers:
                if name not in _HOOKS and code is not init:
                    self._give_up()
                return kind if name == "__class__" else value
            return value

        def only_for_copiers(method: Callable[..., Any]) -> Callable[..., Any]:
            def call(*arguments: Any) -> Any:
                return method(*arguments) if caller(1).f_code in copiers else self._give_up()

            return call

        members = {"__getattribute__": get, "__slots__": (), "__module__": kind.__module__}
        if issubclass(kind, tuple):
            members |= {name: only_for_copiers(getattr(kind, name)) for name in _ON_TUPLES}
            members["__radd__"] = lambda *_: self._give_up()
        subclass: type = type(kind)(kind.__name__, (kind,), members)
        subclass.__qualname__ = kind.__qualname__
        return subclass


def _copiers(kind: Any) -> frozenset[CodeType]:
    """The functions that pass a field's value on to the same field of a copy, and do no more."""
    found: list[Any] = [with_instance_state, Declared.have_same_states]
    found += [attrs.evolve, dataclasses.replace, getattr(dataclasses, "_replace", None)]
    found.append(vars(namedtuple("Any", ()))["_replace"])  # All named tuples share its code.
    if records.is_pydantic(kind):
        model = sys.modules["pydantic.main"].BaseModel
        found += [model.model_copy, model.__copy__, model.model_extra.fget, records.tidy_copy]
    return frozenset(function.__code__ for function in found if function)


def _require_watchable(kind: Any, declared: Declared) -> None:
    own = [each for each in kind.__mro__ if each.__module__ not in _LIBRARIES]
    special = ("__getattr__", "__getattribute__", "__init_subclass__", "__attrs_pre_init__")
    if any(name in vars(each) for each in own for name in special):
        raise CannotPackError
    init = inspect.getattr_static(kind, "__init__")
    if (attrs.has(kind) or dataclasses.is_dataclass(kind)) and not _is_generated(init):
        raise CannotPackError  # It would be handed each `Unread`.
    functions = Reach(declared.code(), declared.classes).functions
    # These two would tell the stand-in from a record, and cannot be watched.
    if {"type", "id"}.intersection(_globals_in(each.__code__ for each in functions)):
        raise CannotPackError


_LIBRARIES = ("builtins", "typing", "abc", "pydantic.main")


def _is_generated(init: Any) -> bool:
    code = getattr(init, "__code__", None)
    return code is not None and (
        code.co_filename.startswith("<attrs generated")
        or code.co_qualname.startswith("__create_fn__")
    )


def _globals_in(codes: Iterable[CodeType]) -> Iterator[str]:
    for code in codes:
        yield from (op.argval for op in dis.get_instructions(code) if op.opname == "LOAD_GLOBAL")
        yield from _globals_in(each for each in code.co_consts if isinstance(each, CodeType))
