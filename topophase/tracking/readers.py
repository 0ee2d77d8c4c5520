"""Two reference readers: one that only finds mentions, and one that keeps the table."""

from collections.abc import Callable
from typing import Any

from ..memory.memory import Memory
from .ledger import Ledger
from .programs import Program


def last_constant(program: Program) -> list[Any]:
    """Answers with the last constant written to each slot, ignoring copies and steps."""
    constants = {each.target: each.operand for each in program.updates if each.op == "constant"}
    return [constants.get(slot) for slot in program.query]


def with_ledger(program: Program) -> list[Any]:
    """Answers by playing the program into a `Ledger` in RAM."""
    slots = program.slots
    with Memory() as memory, memory.batch():
        ledger = Ledger(memory, "program")
        for op, target, operand, modulus, _ in program.updates:
            if op == "constant":
                ledger.set(slots[target], operand)
            elif op == "variable":
                ledger.copy(slots[target], slots[operand])
            else:
                ledger.add(slots[target], operand, modulus)
        table = ledger.table()
    return [table.get(slots[slot]) for slot in program.query]


READERS: dict[str, Callable[[Program], list[Any]]] = {
    "last-constant": last_constant,
    "ledger": with_ledger,
}
