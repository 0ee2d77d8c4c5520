"""A machine in its place in a system: a table, and the field that holds its state."""

from collections.abc import Collection, Mapping
from typing import Any

from attrs import NOTHING
from statemachine import StateChart

from ..models.errors import InvalidInput, unknown
from . import records
from .compat import supported
from .compat.binding import Binder
from .compat.proxy import GuardInput, MachineContext
from .guard import DeclarationError
from .many import WHO, Many, instance_state
from .table import Table


class MachineTable(Table[Any, GuardInput]):
    """`count` is the number of instances of a `Many`, and `None` for a single machine."""

    def __init__(
        self,
        record: type,
        field: str,
        given: Any,
        arguments: Mapping[str, Collection[str]],
        facts: Collection[str],
    ) -> None:
        machine = given.machine if isinstance(given, Many) else given
        self.count = given.count if isinstance(given, Many) else None
        if not (isinstance(machine, type) and issubclass(machine, StateChart)):
            raise DeclarationError(
                f"machines[{field!r}] must be a StateMachine class, not an object"
            )
        on_instances = supported.instance_attributes(machine)
        context = MachineContext(
            machine, field, record, frozenset(facts), on_instances, is_many=bool(self.count)
        )
        binder = Binder(context, arguments)
        super().__init__(field, machine, binder, short_circuit=True, allow_validators=True)
        # What the field holds in a new record.
        self.first = (self.initial,) * self.count if self.count else self.initial
        default = records.fields_of(record)[field].default
        # One class may serve for any count, so its default cannot always be the right one.
        if not self.count and default not in (NOTHING, None, self.first):
            raise DeclarationError(
                f"the default of {record.__name__}.{field} must be {self.first!r}, "
                f"where {machine.__name__} starts"
            )
        if self.count and isinstance(default, tuple) and any(e != self.initial for e in default):
            raise DeclarationError(
                f"the default of {record.__name__}.{field} must be {self.first!r}, "
                f"where each {machine.__name__} starts"
            )

    def states_in(self, record: Any) -> tuple[Any, ...]:
        """The state of each instance. A single machine has one."""
        held = getattr(record, self.name)
        return held if self.count else (held,)

    def state_for(self, record: Any, inputs: Mapping[str, Any]) -> Any:
        """The state of the instance that an event with these inputs is for."""
        if self.count:
            return instance_state(record, self.name, inputs)
        return getattr(record, self.name)

    def has_edge(self, record: Any, event: str, inputs: Mapping[str, Any]) -> bool:
        return bool(self._choices[self.state_for(record, inputs), event])

    def require_states(self, record: Any) -> None:
        held = getattr(record, self.name)
        if self.count and not (isinstance(held, tuple) and len(held) == self.count):
            raise InvalidInput(f"{self.name} must be a tuple of {self.count} states, not {held!r}")
        for state in held if self.count else (held,):
            if state not in self.states:
                raise unknown(f"{self.name} state", str(state), list(map(str, self.states)))

    def require_instance(self, who: object) -> None:
        if self.count and (type(who) is not int or not 0 <= who < self.count):
            raise InvalidInput(
                f"{WHO} must be an index of {self.name}, from 0 to {self.count - 1}, not {who!r}"
            )
