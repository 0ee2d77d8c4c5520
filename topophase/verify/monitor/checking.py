"""Takes each entity of a log through a machine, in the order of the file."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple
from unicodedata import normalize

from ...files.source import Source
from ...models.errors import InvalidInput, at, unknown
from ..values import plain, shown
from . import reading
from .cells import ABSENT
from .columns import Columns, Layout, Slot
from .history import NO_STEP, History
from .machine import Fault, SystemMachine
from .names import Names, letters
from .report import MOST_KINDS, Group, Report

_STEPS_SHOWN = 20
_LINES_SHOWN = 5
_NAMES_SHOWN = 20


class _Entity:
    """It gathers starting `fields` until it has a `record`, and is lost if a row has an error."""

    __slots__ = ("fields", "has_violated", "is_lost", "last_step", "record")

    def __init__(self) -> None:
        self.record: Any = None
        self.fields: dict[str, Any] | None = None
        self.last_step = NO_STEP
        self.has_violated = False
        self.is_lost = False


class _Meaning(NamedTuple):
    """What the text of an event's cell stands for. `ignored_as` is the user's spelling of it."""

    event: str | None
    ignored_as: str | None


class Monitor:
    """Checks one log, and fills in `report`. `ignore` has the events to pass over."""

    def __init__(
        self,
        machine: SystemMachine,
        columns: Columns,
        ignore: Collection[str],
        history: History,
        report: Report,
    ) -> None:
        self._machine = machine
        self._columns = columns
        self._history = history
        self._report = report
        self._entities: dict[str, _Entity] = {}
        self._started = 0
        self._given: Counter[str] = Counter()  # How many entities the log gave each field for.
        self._events = Names("events", machine.inputs)
        with at("--ignore"):
            self._ignore = {self._events.match(name) or letters(name): name for name in ignore}
        self._meaning = lru_cache(maxsize=1024)(self._find_meaning)
        self._states_in_words: dict[Any, str] = {}

    def check(self, source: Source) -> None:
        """Raises `InvalidInput` if not even one row can be read. Later errors go in the report."""
        report, columns = self._report, self._columns
        doubts: list[str] = []
        rows = reading.rows(source, [columns.id_column, columns.event_column], doubts.append)
        try:
            for line, names, cells in rows:
                if not report.events:
                    with at(f"{source.name}:{line}"):
                        columns.require_id_and_event(names)
                report.events += 1
                try:
                    self._row(line, columns.layout(names), cells)
                except InvalidInput as error:
                    report.add_problem(line, str(error))
        except InvalidInput as error:
            if not report.events:
                raise
            report.stopped = str(error)
        report.entities = len(self._entities)
        report.left_out = [*self._events_left_out(), *self._data_left_out(), *doubts]

    def _row(self, line: int, layout: Layout, cells: Sequence[Any]) -> None:
        written = _text(cells, layout.event)
        if not (id := _text(cells, layout.id)):
            if ignored_as := self._meaning(written).ignored_as:
                self._report.ignored[ignored_as] += 1  # A heartbeat, say, is of no entity.
                return
            raise InvalidInput(f"this row has no id in {self._columns.id_column!r}")
        if (entity := self._entities.get(id)) is None:
            entity = self._entities[id] = _Entity()
        if entity.is_lost:
            self._report.unchecked += 1
            return
        try:
            self._event(line, id, entity, written, layout, cells)
        except InvalidInput:
            # Nobody knows where the entity is now, so its later steps could be falsely accused.
            entity.is_lost = True
            raise

    def _event(
        self,
        line: int,
        id: str,
        entity: _Entity,
        written: str,
        layout: Layout,
        cells: Sequence[Any],
    ) -> None:
        event, ignored_as = self._meaning(written)
        if entity.record is None:
            # The row that creates an entity has its data, even if the system has no such event.
            entity.fields = _values(layout.fields[event], cells, entity.fields)
        if ignored_as is not None:
            self._report.ignored[ignored_as] += 1
            return
        if not written:
            raise InvalidInput(f"this row has no event in {self._columns.event_column!r}")
        inputs = _values(layout.inputs[event], cells) if event else {}
        result = self._step(entity, event, inputs) if event else self._unknown(written)
        if isinstance(result, Fault):
            outcome = "violation"
        else:
            entity.record, outcome = result, self._where(result)
        entity.last_step = self._history.add(
            entity.last_step, line, written, shown(inputs) if inputs else "", outcome
        )
        if isinstance(result, Fault):
            self._violation(line, id, entity, written, result)

    def _step(self, entity: _Entity, event: str, inputs: dict[str, Any]) -> Any:
        if entity.record is None:
            fields = entity.fields or {}
            start = self._machine.start(fields)
            if isinstance(start, Fault):
                return start
            self._started += 1
            for name in fields:
                self._given[name] += 1
            entity.record, entity.fields = start, None
        return self._machine.step(entity.record, event, inputs)

    def _unknown(self, written: str) -> Fault:
        kind = f"unknown event {written[:40]!r}"
        if group := self._report.groups.get(kind):
            return Fault(kind, group.reason)
        if len(self._report.groups) == MOST_KINDS:
            return Fault(kind, kind)  # Finding the nearest name is too slow to do for every row.
        return Fault(kind, str(unknown("event", written, list(self._machine.inputs))))

    def _violation(self, line: int, id: str, entity: _Entity, written: str, fault: Fault) -> None:
        report = self._report
        report.add_violation(line, id, written, fault.reason)
        if not entity.has_violated:
            entity.has_violated = True
            report.violators += 1
        if fault.kind not in report.groups and len(report.groups) < MOST_KINDS:
            steps, is_cut = self._history.up_to(entity.last_step, _STEPS_SHOWN)
            if entity.record is None:
                data = shown(entity.fields or {})
            else:
                data = self._machine.data(entity.record)
            report.groups[fault.kind] = Group(fault.reason, id, steps, is_cut, data)
        if group := report.groups.get(fault.kind):
            group.count += 1
            if group.count <= _LINES_SHOWN:
                group.lines.append(line)

    def _find_meaning(self, written: str) -> _Meaning:
        event = self._events.match(written)
        return _Meaning(event, self._ignore.get(event or letters(written)))

    def _where(self, record: Any) -> str:
        states = self._machine.states(record)
        if states not in self._states_in_words:
            self._states_in_words[states] = shown(self._machine.state_values(record))
        return self._states_in_words[states]

    def _events_left_out(self) -> Iterable[str]:
        report = self._report
        if report.stopped:
            yield "The rest of the file, which could not be read."
        if report.unchecked:
            yield (
                "Rows that have an error, and the later rows of their entities: "
                f"{report.unchecked:,}."
            )
        if self._ignore:
            counts = {name: report.ignored[name] for name in self._ignore.values()}
            yield f"Ignored events: {_counted(counts.items())}."
        followed = [entity.record for entity in self._entities.values() if not entity.is_lost]
        if unstarted := sum(record is None for record in followed):
            yield f"Entities that never started: {unstarted:,}."
        ends = Counter(
            each
            for record in followed
            if record is not None
            for each in self._machine.states_held(record)
        )
        for field, final in self._machine.final.items():
            unfinished = [
                (plain(state), count)
                for (name, state), count in ends.most_common()
                if name == field and state not in final
            ]
            if final and unfinished:
                yield f"Entities whose {field} reached no final state: {_counted(unfinished)}."

    def _data_left_out(self) -> Iterable[str]:
        columns = self._columns
        # A field that is neither listed nor logged, such as a counter, is meant to start so.
        assumed = [
            (name, self._started - self._given[name])
            for name, declaration in self._machine.fields.items()
            if self._given[name] < self._started and (declaration.is_listed or self._given[name])
        ]
        if assumed:
            yield f"Not in an entity's first row, so taken from the system: {_counted(assumed)}."
        if unlisted := columns.unlisted_text():
            yield f"Text that is none of the listed values, used as it is: {shown(unlisted)}."
        if columns.of_fields:
            yield f"Columns read as fields only at an entity's start: {_listed(columns.of_fields)}."
        if columns.of_states:
            yield (
                f"Columns of states, neither read nor compared: {_listed(columns.of_states)}. "
                "Every entity starts in the initial state."
            )
        if columns.unused:
            yield f"Unused columns: {_listed(columns.unused)}."
        yield from self._machine.left_out()


def _text(cells: Sequence[Any], position: int | None) -> str:
    """An id or an event's name. In JSON, 1, 1.0 and "1" are the same."""
    cell = None if position is None else cells[position]
    if isinstance(cell, str):
        return normalize("NFC", cell.strip())  # There are two ways to encode an "é".
    if cell is None or isinstance(cell, list | dict):
        return ""
    if isinstance(cell, float) and math.isnan(cell):
        return ""
    return str(cell).removesuffix(".0") if isinstance(cell, float | Decimal) else str(cell)


def _values(
    slots: list[Slot], cells: Sequence[Any], earlier: dict[str, Any] | None = None
) -> dict[str, Any]:
    """What these cells give, added to what `earlier` rows gave. An empty cell erases nothing."""
    values = earlier or {}
    for name, position, convert in slots:
        value = convert(cells[position])
        if value is not ABSENT and (value is not None or name not in values):
            values[name] = value
    return values


def _counted(counts: Iterable[tuple[Any, int]]) -> str:
    return ", ".join(f"{name} ({count:,})" for name, count in counts)


def _listed(names: Collection[str]) -> str:
    listed = ", ".join(list(names)[:_NAMES_SHOWN])
    return f"{listed} and others" if len(names) > _NAMES_SHOWN else listed
