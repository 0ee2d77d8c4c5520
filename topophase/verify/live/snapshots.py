"""Saves a machine's state, compares it, and puts it back.

Nothing is copied or rebuilt. A snapshot lists every mutable object that the machine reaches, with
what that object held, and restoring refills the same objects. So bound callbacks, and two
attributes that share a list, stay as they were. The same pass makes a key: nested tuples that are
equal for equal data, each starting with the kind of thing that it stands for.
"""

import inspect
from collections import deque
from collections.abc import Collection, Iterable, Mapping
from copy import deepcopy
from datetime import datetime, time
from decimal import Decimal
from functools import lru_cache, partial
from operator import itemgetter
from types import CellType, FunctionType, MethodType
from typing import Any

from statemachine import State
from statemachine.callbacks import CallbacksRegistry

from ...fsm.records import identity, is_record
from .chart import Chart, chart_of
from .kinds import ATOMS, Kind, Owner, readable, slots_of
from .pending import Pending

Key = Any
Fields = tuple[tuple[str, Key], ...]
CONFIGURATION, HISTORY, PENDING = "configuration", "history_values", "pending jobs"
_LIBRARY_ATTRIBUTES = {
    *("model", HISTORY, "state_field", "start_configuration_values"),
    *("_callbacks", "_config", "_engine", "_listeners"),
}
_EQUAL_TOO_SOON = (Decimal, datetime, time)
_UNSET = object()


class Snapshot:
    """Two are equal if their `fields` are, whichever machines they were taken from."""

    __slots__ = ("_hash", "_saved", "fields", "machine", "pending")

    def __init__(
        self, machine: Any, fields: Fields, saved: list[tuple[Any, ...]], pending: Pending
    ) -> None:
        self.machine = machine
        self.fields = fields
        self.pending = pending
        self._saved = saved
        self._hash = hash(fields)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Snapshot) and self.fields == other.fields

    @property
    def active(self) -> tuple[str, ...]:
        """The names of the states that the machine is in."""
        _, (_, names, _) = self.fields[0]
        return tuple(names)

    def covers(self, thing: object) -> bool:
        return any(thing is each for _, each, _ in self._saved)

    def readable(self) -> dict[str, Any]:
        return {name: readable(key) for name, key in self.fields}

    def restore(self) -> None:
        for put_back, thing, held in self._saved:
            put_back(thing, held)


class Camera:
    """Takes snapshots, and remembers what it met on the way."""

    def __init__(self, owner: Owner, ignore: Collection[str]) -> None:
        self.owner = owner
        self.ignore = ignore
        # The names that can sway the machine. A listener's other attributes are not compared.
        self.read: Collection[str] | None = None
        self.ignored: set[str] = set()  # The names in `ignore` that were met.
        self.opaque: dict[str, str] = {}  # By attribute, a type that cannot be looked into.
        self.classes: dict[type, None] = {}
        self.functions: dict[Any, FunctionType] = {}  # Those held as data, by their code.
        self.methods: dict[str, Any] = {}  # The same for methods and built-ins, by attribute.

    def snapshot(self, machine: Any, pending: Pending) -> Snapshot:
        reading = _Reading(self)
        fields = reading.machine_fields(machine)
        if pending.jobs:
            reading.place = PENDING
            jobs = [(j.name, j.send_id, reading.key((j.machine, j.data))) for j in pending.jobs]
            fields.append((PENDING, (Kind.PENDING, tuple(jobs), pending.bounds)))
        reading.save_the_ignored()
        return Snapshot(machine, tuple(fields), reading.saved, pending)

    def key(self, name: str, value: Any) -> Key:
        reading = _Reading(self)
        reading.place = name
        return reading.key(value)

    def copy_of(self, machine: Any) -> Any:
        """A second machine in the same state, to be looked at while the first moves on."""
        reading = _Reading(self)
        reading.machine_fields(machine)
        reading.save_the_ignored()
        memo = {id(each): each for each in reading.leaves}
        shells = [(each, object.__new__(type(each))) for each in reading.machines]
        memo |= {id(each): shell for each, shell in shells}
        for each, shell in shells:
            _fill(shell, each, memo)
        for _, shell in shells:
            shell._config = shell._build_configuration()
        return memo[id(machine)]


class _Reading:
    """One pass over everything that a machine reaches."""

    def __init__(self, camera: Camera) -> None:
        self.saved: list[tuple[Any, ...]] = []  # A function that puts back, a thing, its content.
        self.leaves: list[Any] = []  # The objects that were not looked into.
        self.machines: list[Any] = []
        self.place: str | None = None  # The attribute being read, unless it is an ignored one.
        self._camera = camera
        self._numbers: dict[int, int] = {}  # Of the mutable objects, in the order they were met.
        self._ignored: list[Any] = []

    def machine_fields(self, machine: Any) -> list[tuple[str, Key]]:
        chart, model, engine = chart_of(type(machine)), machine.model, machine._engine
        is_outermost = not self.machines
        self.machines.append(machine)
        self._numbers[id(machine)] = len(self._numbers)
        fields: list[tuple[str, Key]] = [
            (CONFIGURATION, (Kind.STATES, _names(chart, machine._config.values), engine.running))
        ]
        if history := machine.history_values:
            remembered = [
                (name, (Kind.STATES, _names(chart, [state.value for state in states]), True))
                for name, states in sorted(history.items(), key=itemgetter(0))
            ]
            fields.append((HISTORY, (Kind.OBJECT, dict, tuple(remembered))))
        # These are marked first, so that an attribute which leads to one does not take its data.
        parts = [each for each in (model, *machine._listeners.values()) if self._is_new(each)]
        fields += self._attributes(machine, _not_data(chart), "", is_outermost)
        for part in parts:
            if part is model:
                fields += self._attributes(model, (machine.state_field,), "model.", is_outermost)
            elif self._camera.owner.kind_of(type(part)) is Kind.OBJECT:
                prefix = f"{type(part).__name__}."
                # `==` and `asdict` read all of a record's fields, and name none.
                only = None if is_record(type(part)) else self._camera.read
                fields += self._attributes(part, (), prefix, is_outermost, only)
        held = (machine._config.value, dict(history), engine.running)
        self.saved.append((_put_back_machine, machine, held))
        return fields

    def save_the_ignored(self) -> None:
        """Last, so that what is also reached through another attribute is compared there."""
        self.place = None
        while self._ignored:
            self.key(self._ignored.pop())

    def key(self, value: Any) -> Key:
        cls = type(value)
        if cls in ATOMS:
            return value
        if cls is bool or cls is float:  # Python takes 1, 1.0 and True for equal, and no two NaN.
            return Kind.NUMBER, repr(value)
        kind = self._camera.owner.kind_of(cls)
        if kind is Kind.TUPLE:
            return kind, cls, tuple(map(self.key, value))
        if kind is Kind.FROZENSET:
            return Kind.SET, cls, frozenset(map(self.key, value))
        if kind not in _MUTABLE:
            self.leaves.append(value)
            return self._leaf(kind, value)
        if id(value) in self._numbers:
            return Kind.SHARED, self._numbers[id(value)]
        if kind is Kind.MACHINE and "_engine" in vars(value):
            return Kind.OBJECT, cls, tuple(self.machine_fields(value))
        self._is_new(value)
        if kind is Kind.OBJECT or kind is Kind.MACHINE:
            return Kind.OBJECT, cls, tuple(self._attributes(value))
        return self._container(kind, value)

    def _is_new(self, thing: Any) -> bool:
        count = len(self._numbers)
        return self._numbers.setdefault(id(thing), count) == count

    def _container(self, kind: Kind, value: Any) -> Key:
        cls, content = type(value), ()  # type: type, Any
        if kind is Kind.DICT:
            items = list(value.items())
            self.saved.append((_put_back_dict, value, items))
            content = tuple((self.key(name), self.key(each)) for name, each in items)
        else:
            items = list(value)
            self.saved.append((_put_back_set if kind is Kind.SET else _put_back_list, value, items))
            content = (frozenset if kind is Kind.SET else tuple)(map(self.key, items))
        if cls in (list, dict, set, deque) or not self._camera.owner.is_own(cls):
            return kind, cls, content
        return kind, cls, content, tuple(self._attributes(value))

    def _leaf(self, kind: Kind, value: Any) -> Key:
        if kind is Kind.VALUE:
            # `==` takes 1.0 for 1.00, and a time for the same moment in another zone.
            return kind, type(value), value, isinstance(value, _EQUAL_TOO_SOON) and identity(value)
        if kind is Kind.CODE:
            return self._code(value)
        if kind is Kind.NAMED:
            return Kind.NAMED, value.id if isinstance(value, State) else str(value)
        if kind is Kind.ERROR:
            is_own = self._camera.owner.is_own(type(value)) and self._is_new(value)
            attributes = self._attributes(value) if is_own else ()
            return Kind.NAMED, f"{type(value).__name__}: {value}", *attributes
        if kind is Kind.OPAQUE and self.place is not None:
            self._camera.opaque.setdefault(self.place, type(value).__name__)
        return Kind.NAMED, f"<{type(value).__name__}>"

    def _code(self, value: Any) -> Key:
        """A function's state is that of the object it is bound to, and what it encloses."""
        held: list[Any] = []
        if isinstance(value, partial):
            held = [value.func, value.args, value.keywords]
        elif isinstance(value, MethodType) or inspect.isbuiltin(value):
            held = [value.__self__]
            if self.place is not None:
                self._camera.methods.setdefault(self.place, value)
        elif isinstance(value, FunctionType) and self._camera.owner.is_own(value):
            self._camera.functions[value.__code__] = value
            if self._is_new(value):
                held += [value.__defaults__, vars(value)]
            for cell in value.__closure__ or ():
                if self._is_new(cell) and cell != CellType():
                    self.saved.append((_put_back_cell, cell, cell.cell_contents))
                    held.append(cell.cell_contents)
        name = getattr(value, "__qualname__", None) or getattr(value, "__name__", "partial")
        where = value.__code__ if isinstance(value, FunctionType) else None
        return Kind.CODE, name, where, tuple(map(self.key, held))

    def _attributes(
        self,
        thing: Any,
        skipped: Collection[str] = (),
        prefix: str = "",
        is_outermost: bool = False,
        only: Collection[str] | None = None,
    ) -> list[tuple[str, Key]]:
        camera, cls = self._camera, type(thing)
        camera.classes[cls] = None
        held = dict(getattr(thing, "__dict__", ()))
        if hasattr(thing, "__dict__"):
            self.saved.append((_put_back_attributes, thing, held))
        if slots := slots_of(cls):
            filled = {name: _slot_value(slot, thing) for name, slot in slots.items()}
            self.saved.append((_put_back_slots, thing, filled))
            held = held | self._slot_data(filled)
        found = []
        for name in sorted(held.keys() - skipped):
            label = prefix + name
            is_unread = only is not None and name not in only
            if is_unread or name in camera.ignore or label in camera.ignore:
                camera.ignored.update((name, label))
                self._ignored.append(held[name])
                continue
            if is_outermost:
                self.place = label
            found.append((label, self.key(held[name])))
        return found

    def _slot_data(self, filled: Mapping[str, Any]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name, value in filled.items():
            if name.startswith("__pydantic"):
                # Two of these are dicts of more attributes. The third lists those that were set.
                self._ignored.append(value)
                found |= value if isinstance(value, dict) else {}
            elif value is not _UNSET:
                found[name] = value
        return found


_MUTABLE = frozenset({Kind.LIST, Kind.DICT, Kind.SET, Kind.OBJECT, Kind.MACHINE})


def _names(chart: Chart, values: Iterable[Any]) -> tuple[str, ...]:
    names = [chart.names[value] for value in values]
    return tuple(names if chart.order_matters else sorted(names))


@lru_cache(maxsize=64)
def _not_data(chart: Chart) -> frozenset[str]:
    return frozenset({*_LIBRARY_ATTRIBUTES, *(state.id for state in chart.states)})


def _slot_value(slot: Any, thing: Any) -> Any:
    try:
        return slot.__get__(thing)
    except AttributeError:
        return _UNSET


def _put_back_attributes(thing: Any, held: dict[str, Any]) -> None:
    _put_back_dict(vars(thing), held)


def _put_back_slots(thing: Any, held: dict[str, Any]) -> None:
    for name, slot in slots_of(type(thing)).items():
        if held[name] is not _UNSET:
            slot.__set__(thing, held[name])
        elif _slot_value(slot, thing) is not _UNSET:
            slot.__delete__(thing)


def _put_back_dict(thing: Any, held: Any) -> None:
    thing.clear()
    if type(thing) is dict:
        thing.update(held)
    else:  # A `Counter` has its own idea of `update`.
        for name, value in held:
            thing[name] = value


def _put_back_list(thing: Any, held: list[Any]) -> None:
    thing.clear()
    thing.extend(held)


def _put_back_set(thing: Any, held: list[Any]) -> None:
    thing.clear()
    for each in held:
        thing.add(each)


def _put_back_cell(cell: CellType, held: Any) -> None:
    cell.cell_contents = held


def _put_back_machine(machine: Any, held: tuple[Any, dict[str, Any], bool]) -> None:
    configuration, history, machine._engine.running = held
    _put_back_dict(machine.history_values, history)
    if machine._config.value != configuration:  # The model keeps it elsewhere, as in a database.
        machine._config.value = configuration


def _fill(shell: Any, machine: Any, memo: dict[int, Any]) -> None:
    """The library's own `deepcopy` binds every callback again, which takes most of a step."""
    skipped = _not_data(chart_of(type(machine))) - {"model", "_listeners"}
    data = {name: value for name, value in vars(machine).items() if name not in skipped}
    vars(shell).update(vars(machine) | deepcopy(data, memo))
    shell.history_values = dict(machine.history_values)
    shell._engine = object.__new__(type(machine._engine))
    vars(shell._engine).update(vars(machine._engine), sm=shell, _invoke_manager=None)
    shell._callbacks = _BoundOnUse(shell)


class _BoundOnUse:
    """The callbacks of a copy, which `enabled_events` needs."""

    def __init__(self, machine: Any) -> None:
        self._machine = machine

    def __getattr__(self, name: str) -> Any:
        machine = self._machine
        listeners, machine._listeners = list(machine._listeners.values()), {}
        machine._callbacks = CallbacksRegistry()
        machine._register_callbacks(listeners)
        return getattr(machine._callbacks, name)
