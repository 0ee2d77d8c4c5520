"""A system, as the monitor sees it. Another kind of machine needs only a class like this one."""

from collections.abc import Mapping
from operator import attrgetter
from typing import Any, NamedTuple, get_type_hints

from ...fsm import Refusal
from ...fsm.declared import Declared
from ...fsm.many import WHO
from ...fsm.outcomes import Event
from ...fsm.parts import Rule
from ...models.errors import InvalidInput
from ..systems.loading import explained
from ..values import shown
from .cells import Declaration

# A guard that calls `sys.exit()` must not end the command as if all were well.
_FAILURES = (Exception, SystemExit)


class Fault(NamedTuple):
    """Why a step was not taken. Faults of one `kind` are reported together."""

    kind: str
    reason: str


class SystemMachine:
    """Its methods raise `InvalidInput` if the log lacks a value that they need.

    Attributes:
        fields: The data of a record, which a log may give at an entity's start.
        varying: Those of the fields that differ between the system's own starting records.
        inputs: For each event, its arguments and the facts.
        final: For each field that holds a state, the states that are final.
        states: Gives a value for a record that is equal when its machines' states are.
    """

    def __init__(self, declared: Declared) -> None:
        self._declared = declared
        self.final = {table.name: table.final for table in declared.tables}
        self.states = attrgetter(*self.final)
        self.inputs = {event: _inputs(declared, event) for event in declared.movers}
        starts = {
            name: tuple(dict.fromkeys(getattr(record, name) for record in declared.starts))
            for name in declared.fields
            if name not in self.final
        }
        hints = _annotations(declared.record)
        self.fields = {
            name: Declaration(
                declared.values.get(name, values), hints.get(name, Any), name in declared.values
            )
            for name, values in starts.items()
        }
        self.varying = [name for name, values in starts.items() if len(values) > 1]
        self._state_rules = [rule for rule in declared.rules if rule.kind == "state"]
        self._required: list[str] = []
        self._preset: dict[str, Any] = {}  # What `start` or `values` fixes, over any default.
        first = {name: getattr(declared.starts[0], name) for name in starts}
        for name, value in first.items():
            # Leaving a field out finds its default, whatever kind of class the record is.
            try:
                others = {other: first[other] for other in first if other != name}
                is_default = getattr(declared.new(**others), name) == value
            except Exception:
                is_default = False
                if name in self.varying:
                    self._required.append(name)
            if not is_default and name not in self.varying:
                self._preset[name] = value

    def start(self, fields: Mapping[str, Any]) -> Any:
        """An entity's first record, or a `Fault`."""
        for name in self._required:
            if name not in fields:
                raise InvalidInput(f"the log gives no {name} for this entity to start with")
        try:
            record = self._declared.new(**{**self._preset, **fields})
            broken = [rule for rule in self._state_rules if not rule.holds(record)]
        except _FAILURES as error:
            return _raised("the starting record", error)
        return _breaks("the starting record", broken) if broken else record

    def step(self, record: Any, event: str, inputs: Mapping[str, Any]) -> Any:
        """The record after the event, or a `Fault`."""
        if WHO in inputs:
            for table in self._declared.movers[event]:
                table.require_instance(inputs[WHO])
        try:
            moved = self._declared.move(record, event, inputs)
            if isinstance(moved, Refusal):
                reason = f"{event} is refused: {moved.reason}" if moved.guards else moved.reason
                return Fault(reason, reason)
            broken = self._declared.broken(record, event, inputs, moved[0])
        except _FAILURES as error:
            for name in self.inputs[event]:
                if name not in inputs and _asks_for(error, name):
                    raise InvalidInput(f"{event} needs {name}, which the log lacks") from None
            return _raised(event, error)
        return _breaks(event, broken) if broken else moved[0]

    def state_values(self, record: Any) -> dict[str, Any]:
        return {name: getattr(record, name) for name in self.final}

    def states_held(self, record: Any) -> list[tuple[str, Any]]:
        """Each machine's field with its state, or with each state that its instances are in."""
        tables = self._declared.tables
        return list(dict.fromkeys((t.name, state) for t in tables for state in t.states_in(record)))

    def data(self, record: Any) -> str:
        return shown({name: getattr(record, name) for name in self.fields})

    def left_out(self) -> list[str]:
        """What the system declares that no log is checked against."""
        said = []
        if rules := [r.name for r in self._declared.rules if r.kind not in ("state", "step")]:
            said.append(f"Rules that only a search can check: {'; '.join(rules)}.")
        if callbacks := self._declared.skipped:
            said.append(f"Callbacks, which never run: {', '.join(callbacks)}.")
        return said


def _inputs(declared: Declared, event: str) -> dict[str, Declaration]:
    hints = _annotations(declared.effects[event]) if event in declared.effects else {}
    listed = declared.arguments.get(event, {}) | declared.facts
    return {name: Declaration(values, hints.get(name, Any)) for name, values in listed.items()}


def _annotations(class_or_function: Any) -> dict[str, Any]:
    try:
        return get_type_hints(class_or_function)
    except (NameError, TypeError):  # A type that is imported only for type checkers, say.
        return {}


def _asks_for(error: BaseException, name: str) -> bool:
    """Whether this is how a guard, an effect or a step invariant finds an input missing."""
    if isinstance(error, AttributeError):
        return isinstance(error.obj, Event) and error.name == name
    return isinstance(error, InvalidInput) and f" {name}=" in str(error)


def _raised(what: str, error: BaseException) -> Fault:
    return Fault(f"{what} raised {type(error).__name__}", f"{what} raised {explained(error)}")


def _breaks(what: str, rules: list[Rule]) -> Fault:
    names = [f"{rule.name} ({rule.words})" if rule.words else rule.name for rule in rules]
    reason = f"{what} breaks {' and '.join(names)}"
    return Fault(reason, reason)
