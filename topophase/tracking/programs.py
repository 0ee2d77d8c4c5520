"""A program of updates to numbered slots, and what it computes. Each pass is linear."""

from collections.abc import Collection, Iterable, Sequence
from string import ascii_lowercase
from typing import Literal, NamedTuple

from attrs import frozen

FAMILIES = ("periodic", "aperiodic", "solvable", "r-trivial")
SCRATCH = "TMP"


class Update(NamedTuple):
    """One assignment to a slot.

    Attributes:
        op: `constant` is `a <- 1`, `variable` is `a <- b` and `increment` is `a <- a + 1`.
        target: The number of the slot that is written.
        operand: The value, the number of the source slot or the step, as `op` says.
        modulus: What an increment wraps round at, if anything.
        line: Its line in a code file, or 0 if it came from none.
    """

    op: Literal["constant", "variable", "increment"]
    target: int
    operand: int
    modulus: int | None = None
    line: int = 0

    @property
    def reads(self) -> int | None:
        """The slot whose value this update uses. A constant uses none."""
        if self.op == "variable":
            return self.operand
        if self.op == "increment":
            return self.target
        return None


@frozen
class Program:
    """Updates to apply in order, and the slots to ask about afterwards.

    Attributes:
        id: The problem's `instance_id`. In StateBench it is a hash of the content, so rows can
            share it.
        slots: The slots' names. Updates and the query give a slot by its place here.
        updates: The assignments, in order.
        query: The slots whose final values are the answer.
        values: How many values a slot can hold, counting from 0, if that is known.
        family: Which family it belongs to, if that is known.
        source: The id that it shares with the other families' variants of the same program.
        example: The `example_id`, which no other row has, if there is one.
    """

    id: str
    slots: tuple[str, ...]
    updates: Sequence[Update]
    query: tuple[int, ...]
    values: int | None = None
    family: str | None = None
    source: str | None = None
    example: str | None = None


class Run(NamedTuple):
    """What running a program gave. An update is given by its place in the program, from 0.

    Attributes:
        state: For each slot, its final value.
        lengths: For each slot, how many copies and steps lie between its value and a constant.
        last: For each slot, the update that wrote it last.
        written: For each update, the value that it wrote.
        parent: For each update, the one that wrote the value that it read.
    """

    state: list[int | None]
    lengths: list[int | None]
    last: list[int | None]
    written: list[int | None]
    parent: list[int | None]

    def chain(self, slot: int) -> list[int]:
        """The updates that the slot's value came through, oldest first."""
        return sorted(self.behind([slot]))

    def behind(self, slots: Iterable[int]) -> set[int]:
        """The updates that the final value of any of these slots came through."""
        found: set[int] = set()
        for slot in slots:
            number = self.last[slot]
            while number is not None and number not in found:
                found.add(number)
                number = self.parent[number]
        return found


def run(program: Program, missed: Collection[int] = ()) -> Run:
    """Apply the updates in order, except that those numbered in `missed` change no slot.

    A slot that nothing has written is `None`, as is whatever comes from it.
    """
    size = len(program.slots)
    state: list[int | None] = [None] * size
    lengths: list[int | None] = [None] * size
    last: list[int | None] = [None] * size
    written: list[int | None] = []
    parent: list[int | None] = []
    for number, update in enumerate(program.updates):
        source = update.reads
        value: int | None
        length: int | None
        if source is None:
            value, length = update.operand, 0
            parent.append(None)
        else:
            value, length = state[source], lengths[source]
            if length is not None:
                length += 1
            parent.append(last[source])
        if update.op == "increment" and value is not None:
            value += update.operand
            if update.modulus:
                value %= update.modulus
        written.append(value)
        if number not in missed:
            state[update.target] = value
            lengths[update.target] = length
            last[update.target] = number
    return Run(state, lengths, last, written, parent)


def dependency_lengths(program: Program, done: Run) -> list[int | None]:
    """As StateBench has them: without the scratch slot, which its `final_state` does include."""
    pairs = zip(program.slots, done.lengths, strict=True)
    return [length for slot, length in pairs if not is_scratch(slot)]


def is_scratch(slot: str) -> bool:
    return slot.upper() == SCRATCH


def sensitivity(program: Program, done: Run) -> float:
    """The share of the updates that the answer depends on.

    Copies and steps lose nothing, so exactly the updates behind an answer can change it.
    """
    return len(done.behind(program.query)) / max(1, len(program.updates))


def slot_names(count: int, scratch: int | None = None) -> tuple[str, ...]:
    """a to z, then a1 to z1, and so on. The slot numbered `scratch` is `TMP`."""
    return tuple(SCRATCH if number == scratch else _slot_name(number) for number in range(count))


def _slot_name(number: int) -> str:
    lap, place = divmod(number, len(ascii_lowercase))
    letter = ascii_lowercase[place]
    return f"{letter}{lap}" if lap else letter


def as_code(update: Update, slots: Sequence[str]) -> str:
    """The update as a statement, such as `a <- (a + 48) mod 100;`."""
    target, operand = slots[update.target], update.operand
    if update.op == "constant":
        return f"{target} <- {operand};"
    if update.op == "variable":
        return f"{target} <- {slots[operand]};"
    sign = "-" if operand < 0 else "+"
    step = f"{target} {sign} {abs(operand)}"
    if update.modulus:
        return f"{target} <- ({step}) mod {update.modulus};"
    return f"{target} <- {step};"
