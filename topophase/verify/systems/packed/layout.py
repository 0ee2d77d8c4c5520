"""Packs a record into one integer, and unpacks it."""

import inspect
from collections import deque
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import repeat
from typing import Any

from ....fsm import records

_KEPT_BY_PYDANTIC = ("__pydantic_fields_set__", "__pydantic_extra__", "__pydantic_private__")


class CannotPackError(Exception):
    """There is more to these records than the values of their fields."""


class Slot:
    """A field, or one item of a tuple. Each value that it is seen to hold gets a code."""

    __slots__ = ("_bits", "by_identity", "by_object", "mask", "values")

    def __init__(self) -> None:
        self.mask = 0  # Its bits in a packed state, which need not be next to each other.
        self.values: dict[int, Any] = {}  # By code.
        self.by_identity: dict[Hashable, int] = {}
        self.by_object: dict[int, int] = {}  # By the `id` of each of `values`, to save time.
        self._bits: list[int] = []

    def add(self, value: Any, key: Hashable, new_bit: Callable[[], int]) -> int:
        number = len(self.values)
        if number >> len(self._bits):
            self._bits.append(new_bit())
            self.mask |= self._bits[-1]
        code = sum(bit for place, bit in enumerate(self._bits) if number >> place & 1)
        self.values[code] = value
        self.by_identity[key] = self.by_object[id(value)] = code
        return code


class Layout:
    """A slot takes the next free bit when it needs one, so a packed state never has to change."""

    def __init__(
        self, kind: type, counts: Mapping[str, int | None], split_data: Collection[str] = ()
    ) -> None:
        """`counts` has the length of each tuple that gets a slot for each item.

        Those in `split_data` are not of a `Many`, and must only ever hold texts and whole numbers.
        """
        self.split_data = split_data
        _require_plain(kind)
        self.kind = kind
        self.names = list(records.fields_of(kind))
        self.slots: list[Slot] = []
        # For each field, where its slots are.
        self.places: dict[str, int | slice] = {}
        for name in self.names:
            first, count = len(self.slots), counts.get(name)
            self.places[name] = slice(first, first + count) if count else first
            self.slots += [Slot() for _ in range(count or 1)]
        self._of_data = {slot for name in split_data for slot in self.slots_of(name)}
        self.everything = 0  # All the bits that are in use.
        self.on_growth: list[Callable[[], None]] = []  # Each is called when a slot gets a bit.
        self._has_items = any(counts.values())
        self._make = _maker(kind, self.names)
        members = [inspect.getattr_static(kind, name, None) for name in self.names]
        is_slotted = all(map(inspect.ismemberdescriptor, members)) and not self._has_items
        # A quicker way to unpack, for a class with `__slots__`.
        setters = [member.__set__ for member in members if member] if is_slotted else []
        self._setters = list(zip(setters, self.slots, strict=False))
        self._attributes = {*self.names}
        self._attributes |= {n for n, _ in inspect.getmembers_static(kind, _is_cached_property)}

    def require_only_fields(self, record: Any) -> None:
        extras = getattr(record, "__dict__", {}).keys() - self._attributes
        if type(record) is not self.kind or extras:
            raise CannotPackError

    def pack(self, record: Any) -> int:
        """Raises `TypeError` if a field holds something that can change, such as a list."""
        self.require_only_fields(record)
        state, before = 0, self.everything
        try:
            for slot, value in zip(self.slots, self.by_slot(record, getattr), strict=True):
                code = slot.by_object.get(id(value))
                if code is None:
                    hash(value)
                    code = slot.by_identity.get(key := records.identity(value))
                    if code is None:
                        if slot in self._of_data and type(value) not in (str, int):
                            raise CannotPackError
                        code = slot.add(value, key, self._new_bit)
                state |= code
        finally:
            for call in self.on_growth if self.everything != before else ():
                call()
        return state

    def unpack(self, state: int) -> Any:
        if not self._setters:
            return self.make(self.kind, self.values_in(state))
        record: Any = object.__new__(self.kind)
        for put, slot in self._setters:
            put(record, slot.values[state & slot.mask])
        return record

    def values_in(self, state: int) -> list[Any]:
        return [slot.values[state & slot.mask] for slot in self.slots]

    def make(self, kind: type, by_slot: list[Any]) -> Any:
        """A record with these very values. Its constructor might convert them a second time."""
        if self._has_items:
            by_slot = [
                tuple(by_slot[place]) if type(place) is slice else by_slot[place]
                for place in self.places.values()
            ]
        return self._make(kind, by_slot)

    def by_slot(self, record: Any, read: Callable[[Any, str], Any]) -> list[Any]:
        found = list(map(read, repeat(record), self.names))
        if not self._has_items:
            return found
        flat: list[Any] = []
        for value, place in zip(found, self.places.values(), strict=True):
            if isinstance(place, int):
                flat.append(value)
            elif type(value) is tuple and len(value) == place.stop - place.start:
                flat += value
            else:
                raise CannotPackError
        return flat

    def slots_of(self, name: str) -> list[Slot]:
        place = self.places[name]
        return self.slots[place] if isinstance(place, slice) else [self.slots[place]]

    def _new_bit(self) -> int:
        bit = self.everything + 1
        self.everything |= bit
        return bit


def mask_of(slots: Iterable[Slot]) -> int:
    return sum(slot.mask for slot in slots)


def _is_cached_property(member: object) -> bool:
    return isinstance(member, cached_property)


def _require_plain(kind: Any) -> None:
    fields = records.fields_of(kind)
    allowed = {*fields, "__dict__", "__weakref__", *_KEPT_BY_PYDANTIC}
    slots = [name for name, _ in inspect.getmembers_static(kind, inspect.ismemberdescriptor)]
    members = [type(inspect.getattr_static(kind, name, None)) for name in fields]
    is_computed = any(hasattr(each, "__set__") and each.__module__ not in _OWN for each in members)
    if is_computed or property in members or set(slots) - allowed:
        raise CannotPackError
    if not issubclass(kind, tuple) and kind.__new__ is not object.__new__:
        raise CannotPackError
    if records.is_pydantic(kind) and (
        kind.__private_attributes__ or kind.model_config.get("extra") == "allow"
    ):
        raise CannotPackError


# Where the descriptors of slots and of a named tuple's fields are from.
_OWN = ("builtins", "collections", "_collections")


def _maker(kind: type, names: list[str]) -> Callable[[Any, Sequence[Any]], Any]:
    if issubclass(kind, tuple):
        return tuple.__new__
    put = object.__setattr__

    def make(cls: type, values: Sequence[Any]) -> Any:
        record: Any = object.__new__(cls)
        deque(map(put, repeat(record), names, values), 0)
        return record

    def make_model(cls: type, values: Sequence[Any]) -> Any:
        record = make(cls, values)
        for name, value in zip(_KEPT_BY_PYDANTIC, (set(names), None, None), strict=True):
            put(record, name, value)
        return record

    return make_model if records.is_pydantic(kind) else make
