"""Which of a row's cells are its id, its event, starting fields and inputs."""

from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import NamedTuple

from ...models.errors import InvalidInput
from .cells import Converter
from .machine import SystemMachine
from .names import Names

_OF_THE_CASE = "case:"  # How process-mining tools mark what belongs to the entity.
_MOST_COLUMNS = 1000  # The keys of JSON rows could be without number.


class Slot(NamedTuple):
    """The cell at `position` gives the value called `name`."""

    name: str
    position: int
    convert: Converter


class Layout(NamedTuple):
    """Where things are, in rows that have the same columns.

    `inputs` and `fields` are by event. The fields of an unknown event are under `None`.
    """

    id: int | None
    event: int | None
    inputs: dict[str, list[Slot]]
    fields: dict[str | None, list[Slot]]


class Columns:
    """`layout` takes the names of a row's columns, which in JSON can differ from row to row.

    Attributes:
        unused: The columns that mean nothing to the machine.
        of_states: The columns that are named like a field that holds a state.
        of_fields: The columns that give starting fields.
    """

    def __init__(
        self, machine: SystemMachine, id_column: str, event_column: str, dates: str | None
    ) -> None:
        self.id_column = id_column
        self.event_column = event_column
        self.unused: dict[str, None] = {}
        self.of_states: dict[str, None] = {}
        self.of_fields: dict[str, None] = {}
        self.layout = lru_cache(maxsize=256)(self._layout)
        self._machine = machine
        self._fields = {name: Converter(name, each, dates) for name, each in machine.fields.items()}
        self._inputs = {
            event: {name: Converter(name, each, dates) for name, each in inputs.items()}
            for event, inputs in machine.inputs.items()
        }

    def require_id_and_event(self, columns: tuple[str, ...]) -> None:
        layout = self.layout(columns)
        for option, name, index in (
            ("--id", self.id_column, layout.id),
            ("--event", self.event_column, layout.event),
        ):
            if index is None:
                there = ", ".join(repr(column[:40]) for column in columns[:20]) or "none"
                raise InvalidInput(f"there is no column {name!r} for {option}; found {there}")
        if layout.id == layout.event:
            raise InvalidInput("--id and --event name the same column")

    def unlisted_text(self) -> dict[str, str]:
        """By name, an example of text in the log that is none of the listed values."""
        return {
            name: convert.unlisted
            for converters in (self._fields, *self._inputs.values())
            for name, convert in converters.items()
            if convert.unlisted is not None
        }

    def _layout(self, columns: tuple[str, ...]) -> Layout:
        chosen = Names("columns", columns)
        id_column, event_column = chosen.match(self.id_column), chosen.match(self.event_column)
        # The id may be a field of the record too.
        own = {column: column for column in columns if column != event_column}
        of_case = {
            column[len(_OF_THE_CASE) :]: column
            for column in own
            if column.casefold().startswith(_OF_THE_CASE)
        }
        of_fields = _found(self._fields, own) | _found(self._fields, of_case)
        names = dict.fromkeys(name for inputs in self._inputs.values() for name in inputs)
        of_inputs = _found(names, of_case) | _found(names, own)

        def slots(converters: Mapping[str, Converter], found: Mapping[str, str]) -> list[Slot]:
            return [
                Slot(name, columns.index(found[name]), convert)
                for name, convert in converters.items()
                if name in found
            ]

        inputs = {event: slots(each, of_inputs) for event, each in self._inputs.items()}
        fields: dict[str | None, list[Slot]] = {None: slots(self._fields, of_fields)}
        for event, taken in inputs.items():
            # If every record starts with amount=0, the 5 of pay(amount=5) is not its start.
            fields[event] = [
                slot
                for slot in fields[None]
                if slot.name in self._machine.varying
                or all(slot.position != each.position for each in taken)
            ]
        self.of_fields |= dict.fromkeys(of_fields.values())
        self._note_unused(
            columns, {id_column, event_column, *of_fields.values(), *of_inputs.values()}
        )
        return Layout(_index(columns, id_column), _index(columns, event_column), inputs, fields)

    def _note_unused(self, columns: tuple[str, ...], used: Collection[str | None]) -> None:
        states = Names("fields", self._machine.final)
        for column in columns:
            if column not in used and len(self.unused) < _MOST_COLUMNS:
                is_state = states.match(column.removeprefix(_OF_THE_CASE))
                (self.of_states if is_state else self.unused)[column[:100]] = None


def _found(names: Collection[str], columns: Mapping[str, str]) -> dict[str, str]:
    """For each name, the column that gives it. `columns` are keyed by the spelling to match."""
    spellings, declared = Names("columns", columns), Names("declared names", names)
    found = {}
    for name in names:
        spelling = spellings.match(name)
        # The column may be spelt even more like another of the names.
        if spelling is not None and declared.match(spelling) == name:
            found[name] = columns[spelling]
    return found


def _index(columns: tuple[str, ...], column: str | None) -> int | None:
    return None if column is None else columns.index(column)
