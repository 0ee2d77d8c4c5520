"""Several instances of one machine, whose states are a tuple in one field."""

from collections.abc import Mapping
from typing import Any

from attrs import field, frozen
from statemachine import StateChart

from .guard import DeclarationError

WHO = "who"  # The argument that says which instance an event is for.
MAX_INSTANCES = 1000


@frozen
class Many:
    """`machines={"workers": Many(Worker, 3)}` keeps a tuple of three states in `workers`.

    Each event of the machine takes `who`, the index of the instance that it moves.

    Attributes:
        machine: The python-statemachine class.
        count: How many instances there are.
    """

    machine: type[StateChart[Any]] = field()
    count: int = field()

    @machine.validator
    def _is_a_class(self, _: object, machine: object) -> None:
        if not (isinstance(machine, type) and issubclass(machine, StateChart)):
            raise DeclarationError("Many takes a StateMachine class and a count: Many(Worker, 3)")

    @count.validator
    def _is_a_count(self, _: object, count: object) -> None:
        if type(count) is not int or not 1 <= count <= MAX_INSTANCES:
            raise DeclarationError(f"Many takes a count from 1 to {MAX_INSTANCES:,}, not {count!r}")


def instance_state(record: Any, name: str, inputs: Mapping[str, Any]) -> Any:
    return getattr(record, name)[inputs[WHO]]


def with_instance_state(record: Any, name: str, inputs: Mapping[str, Any], state: Any) -> Any:
    """The field's tuple, with this state for the instance that the event is for.

    The search knows that this function only copies the other instances' states.
    """
    states, who = getattr(record, name), inputs[WHO]
    return (*states[:who], state, *states[who + 1 :])
