"""A program of updates to numbered slots, and what it computes. Each pass is linear."""

from collections.abc import Collection, Iterable, Sequence
from typing import Literal, NamedTuple

from attrs import frozen

FAMILIES = ("periodic", "aperiodic", "solvable", "r-trivial")
SCRATCH = "TMP"


class Update(NamedTuple):
    """`operand` is the value, the source slot or the step. `line` is its place in a code file."""

    op: Literal["constant", "variable", "increment"]
    target: int
    operand: int
    modulus: int | None = None
    line: int = 0

    @property
    def reads(self) -> int | None:
        return {"variable": self.operand, "increment": self.target}.get(self.op)


@frozen
class Program:
    id: str
    slots: tuple[str, ...]
    updates: Sequence[Update]
    query: tuple[int, ...]
    values: int | None = None
    family: str | None = None
    source: str | None = None


class Run(NamedTuple):
    """By slot: `state`, `lengths` and the `last` update. By update: `written` and its `parent`."""

    state: list[int | None]
    lengths: list[int | None]
    last: list[int | None]
    written: list[int | None]
    parent: list[int | None]

    def chain(self, slot: int) -> list[int]:
        """The updates that the slot's value came through, oldest first."""
        return sorted(self.behind([slot]))

    def behind(self, slots: Iterable[int]) -> set[int]:
        found: set[int] = set()
        for slot in slots:
            number = self.last[slot]
            while number is not None and number not in found:
                found.add(number)
                number = self.parent[number]
        return found


def run(program: Program, missed: Collection[int] = ()) -> Run:
    """A slot that nothing has written is `None`, as is whatever comes from it."""
    size = len(program.slots)
    state, lengths, last, written, parent = done = Run(
        [None] * size, [None] * size, [None] * size, [], []
    )
    for number, update in enumerate(program.updates):
        source = update.reads
        value, length = (update.operand, -1) if source is None else (state[source], lengths[source])
        if update.op == "increment" and value is not None:
            value += update.operand
            value = value % update.modulus if update.modulus else value
        written.append(value)
        parent.append(None if source is None else last[source])
        if number not in missed:
            state[update.target], last[update.target] = value, number
            lengths[update.target] = None if length is None else length + 1
    return done


def sensitivity(program: Program, done: Run) -> float:
    """Copies and steps lose nothing, so exactly the updates behind an answer can change it."""
    return len(done.behind(program.query)) / max(1, len(program.updates))


def slot_names(count: int, scratch: int | None = None) -> tuple[str, ...]:
    """a to z, then a1 to z1, and so on."""
    return tuple(
        SCRATCH if n == scratch else f"{chr(97 + n % 26)}{n // 26 or ''}" for n in range(count)
    )


def as_code(update: Update, slots: Sequence[str]) -> str:
    target, operand = slots[update.target], update.operand
    if update.op != "increment":
        return f"{target} <- {slots[operand] if update.op == 'variable' else operand};"
    step = f"{target} {'-' if operand < 0 else '+'} {abs(operand)}"
    return (
        f"{target} <- ({step}) mod {update.modulus};" if update.modulus else f"{target} <- {step};"
    )
