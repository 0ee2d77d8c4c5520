"""A ledger's table, as a fold over its updates in order. It does no I/O."""

import math
from bisect import bisect_left
from typing import Any, NamedTuple, Self, TypeAlias

from attrs import define, evolve, field

from ..memory.policy import ledger_update_blocked
from ..models.rows import Row, is_early, is_late
from ..models.states import ALL_USES, Status

# Why a slot is unknown. Where several apply, the first is given.
REASONS = (
    *("forgotten", "invalidated", "no_consent", "withdrawn", "withheld", "malformed"),
    *("never_written", "not_a_number", "expired", "not_yet_valid", "gap"),
)
_FEWEST_BETWEEN_MARKS = 1000
# An update's seq and version, and the chain before it. Slots share what they were copied from.
Chain: TypeAlias = tuple[int, int, "Chain | None"]


class Cell(NamedTuple):
    """`since` is the seq of the `set` that the value began with."""

    value: Any = None
    faults: frozenset[str] = frozenset()
    valid_from: int | None = None
    valid_to: int | None = None
    since: int = 0
    chain: Chain | None = None


@define
class Table:
    """`marks` are earlier states, so that a change to the past is replayed only from near it."""

    cells: dict[str, Cell] = field(factory=dict)
    first_written: dict[str, int] = field(factory=dict)
    last: int = -1
    first_gap: int | None = None
    last_gap: int = -1
    has_sources: bool = False
    marks: list["Table"] = field(factory=list)
    unmarked: int = 0

    @property
    def next(self) -> int:
        return max(self.last, 0) + 1

    def copy(self) -> Self:
        return evolve(
            self, cells={**self.cells}, first_written={**self.first_written}, marks=[*self.marks]
        )

    def before(self, seq: int) -> "Table":
        """A table that has not yet taken in this update, or any after it."""
        if seq > self.last:
            return self
        kept = self.marks[: bisect_left(self.marks, seq, key=lambda mark: mark.last)]
        return evolve(kept[-1].copy(), marks=kept) if kept else Table()

    def take(self, row: Row, label: dict[str, Any]) -> None:
        seq, slot = label["seq"], label["slot"]
        if seq > self.next:
            self.first_gap, self.last_gap = self.first_gap or self.next, seq - 1
        if label["op"] == "set":
            base = Cell(since=seq)
        else:
            lacking = frozenset([] if self.first_gap else ["never_written"])
            base = self.cells.get(label.get("from", slot)) or Cell(faults=lacking, since=-1)
        self.cells[slot] = _after(base, row, label)
        self.first_written.setdefault(slot, seq)
        self.last, self.has_sources = seq, self.has_sources or bool(row.links)
        self.unmarked += 1
        if self.unmarked >= max(_FEWEST_BETWEEN_MARKS, 8 * len(self.cells)):
            self.unmarked = 0
            self.marks.append(evolve(self, marks=[]).copy())

    def reason(self, cell: Cell, now: int) -> str | None:
        """`None` if the value is known. A missing update could have written any slot."""
        applies = {
            "expired": is_late(cell.valid_to, now),
            "not_yet_valid": is_early(cell.valid_from, now),
            "gap": cell.since <= self.last_gap and self.first_gap is not None,
        }
        return next((each for each in REASONS if each in cell.faults or applies.get(each)), None)


def is_number(value: object) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def _after(base: Cell, row: Row, label: dict[str, Any]) -> Cell:
    own, value = _faults(row, label), base.value
    if label["op"] != "copy" and not own:
        content = row.fields()["content"]
        operand = content.get("value") if isinstance(content, dict) else None
        if not (isinstance(content, dict) and "value" in content):
            own = {"malformed"}
        elif label["op"] == "set":
            value = operand
        elif not base.faults and base.since >= 0:
            value = _sum(value, operand, label.get("modulus"))
            own = {"not_a_number"} if value is None else own
    faults = base.faults | own if own else base.faults
    starts = [each for each in (base.valid_from, row.valid_from) if each is not None]
    ends = [each for each in (base.valid_to, row.valid_to) if each is not None]
    return Cell(
        None if faults else value,
        faults,
        max(starts, default=None),
        min(ends, default=None),
        base.since,
        (label["seq"], row.version, base.chain),
    )


def _faults(row: Row, label: dict[str, Any]) -> set[str]:
    """Why this update's own value cannot be used. Windows are judged when a slot is read."""
    faults = {str(reason) for reason in ledger_update_blocked(row)}
    # Like a summary, a value does not outlive any withdrawal. The label has the uses at first.
    if row.status == Status.CURRENT and len(row.consent) < label.get("uses", len(ALL_USES)):
        faults.add("withdrawn")
    return faults


def _sum(value: Any, delta: Any, modulus: Any) -> Any:
    if not (is_number(value) and is_number(delta)):
        return None
    total = value + delta
    total = total % modulus if modulus and is_number(total) else total
    return total if is_number(total) else None
