"""An event's effect, bound to the arguments, facts and states that it asks for by name."""

from collections.abc import Collection, Sequence
from typing import Any

from . import source
from .compat import binding
from .compat.proxy import GuardInput
from .guard import DeclarationError
from .placed import MachineTable
from .table import Edge

Taken = tuple[MachineTable, Edge[Any, GuardInput]]


class Effect:
    def __init__(
        self, function: Any, event: str, movers: Sequence[MachineTable], inputs: Collection[str]
    ) -> None:
        place = f"the effect of {event}"
        if not callable(function) or not source.parameters(function):
            raise DeclarationError(f"{place} must be a function from a record to a record")
        parameters = list(source.parameters(function).values())[1:]
        self._function = function
        self._ends = [
            each.name
            for each in parameters
            # One with a value of its own, as in `target=target`, keeps that value.
            if each.name in ("source", "target")
            and (each.default is each.empty or each.default is None)
        ]
        if self._ends and len(movers) != 1:
            fields = " and ".join(table.name for table in movers)
            why = f"{fields} each have one" if movers else "it belongs to no machine"
            raise DeclarationError(
                f"{place} takes `{self._ends[0]}`, but {why}; read the record instead"
            )
        self._asked = binding.keywords(
            f"{place}, {source.name_of(function)},",
            [each for each in parameters if each.name not in self._ends],
            binding.inputs_on_offer(inputs),
        )

    def apply(self, guard_input: GuardInput, edges: list[Taken]) -> Any:
        if self._ends:
            table, edge = edges[0]
            states = {end: table.machine.states_map[getattr(edge, end)] for end in self._ends}
            return self._function(guard_input[0], **self._asked(guard_input), **states)
        if self._asked is binding.no_keywords:
            return self._function(guard_input[0])
        return self._function(guard_input[0], **self._asked(guard_input))
