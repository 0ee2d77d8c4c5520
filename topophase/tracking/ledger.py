"""`Ledger`: a log of updates to slots, kept as observations, and the table that they make."""

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager
from copy import deepcopy
from itertools import takewhile
from typing import Any, Unpack, cast

from ..invariants.neighbours import existing
from ..memory.calls import Call, Effect
from ..memory.fields import ObservationFields
from ..memory.memory import Memory, engine_of
from ..memory.reading.lines import as_line
from ..memory.reading.reader import Reader
from ..memory.refs import pointers
from ..models import arguments as check
from ..models.errors import InvalidInput, NotFound, Refused, refused_as
from ..models.records import Context, Observation, Ref
from ..models.rows import SERVING
from ..models.states import ALL_USES, Invariant
from ..storage.protocol import ScopeTransaction
from .following import MAX_SEQ, follower, update_id
from .table import Cell, Table, is_number

# The calls that a tape can make on a ledger.
LEDGER_CALLS = (
    Call("set", Effect.WRITE),
    Call("copy", Effect.WRITE),
    Call("add", Effect.WRITE),
    Call("value", Effect.READ),
    Call("table", Effect.READ),
    Call("unknown", Effect.READ),
    Call("explain", Effect.READ),
    Call("context", Effect.READ),
)
_LONGEST_NAME = 200
_OWN_FIELDS = ("id", "content", "form", "label", "searchable")
# The invariant under which `value` is refused, by the reason that a slot is unknown.
_INVARIANTS = {
    "forgotten": Invariant.FORGET,
    **dict.fromkeys(["invalidated", "gap"], Invariant.STALENESS),
    **dict.fromkeys(["no_consent", "withdrawn", "withheld"], Invariant.CONSENT),
    **dict.fromkeys(["expired", "not_yet_valid"], Invariant.VALIDITY),
    **dict.fromkeys(["malformed", "not_a_number"], Invariant.REPRESENTATION),
    "never_written": Invariant.IDENTITY,
}


class Ledger:
    """A named log of updates to slots. Any threads and processes can write it.

    The ledger's name and its slots' names outlive forgetting, as ids do.

    Args:
        memory: The scope that holds the log.
        name: Ledgers with the same name in one scope are the same ledger.
    """

    def __init__(self, memory: Memory, name: str) -> None:
        if not isinstance(memory, Memory):
            raise check.wrong_type("memory", "a Memory", memory)
        self._memory = memory
        self._engine = engine_of(memory)
        self._name = check.label("the ledger's name", name, _LONGEST_NAME)
        self._follower = follower(self._engine.store, self._engine.scope, self._name)

    def __repr__(self) -> str:
        return f"<Ledger {self._name!r}>"

    def set(
        self, slot: str, value: Any, *, seq: int | None = None, **fields: Unpack[ObservationFields]
    ) -> Observation:
        """Write a JSON value. What was copied from the slot earlier is left alone.

        Args:
            slot: The name of what is tracked.
            value: Any JSON value.
            seq: The update's place in the log; by default, the next. If that place is taken,
                nothing is written, and the update that has it is returned.
            **fields: As for `Memory.observe`, but for `id`, `form`, `label` and `searchable`, which
                the ledger gives. The `source` is the ledger's name by default.
        """
        return self._append({"op": "set", "slot": slot}, {"value": value}, seq, {**fields})

    def copy(
        self,
        slot: str,
        from_slot: str,
        *,
        seq: int | None = None,
        **fields: Unpack[ObservationFields],
    ) -> Observation:
        """Write the value that the other slot has at this point.

        Args:
            slot: The slot to write.
            from_slot: The slot to read.
            seq: As for `set`.
            **fields: As for `set`.
        """
        label = {"op": "copy", "slot": slot, "from": check.label("from_slot", from_slot)}
        return self._append(label, {}, seq, {**fields})

    def add(
        self,
        slot: str,
        delta: float,
        modulus: float | None = None,
        *,
        seq: int | None = None,
        **fields: Unpack[ObservationFields],
    ) -> Observation:
        """Add to the slot's own number.

        Args:
            slot: A slot that holds a number.
            delta: What to add. It can be negative.
            modulus: If given, the sum is taken modulo this.
            seq: As for `set`.
            **fields: As for `set`.
        """
        label: dict[str, Any] = {"op": "add", "slot": slot}
        if modulus is not None:
            label["modulus"] = _number("modulus", modulus)
            if modulus <= 0:
                raise InvalidInput("modulus must be above zero")
        return self._append(label, {"value": _number("delta", delta)}, seq, {**fields})

    def value(self, slot: str) -> Any:
        """One slot's value. If it is unknown this is refused, with the reason.

        Args:
            slot: A slot that has been written.
        """
        with self._current() as (table, transaction):
            cell = _written(table, "value", slot)
            if reason := table.reason(cell, self._engine.now(transaction)):
                raise Refused("value", _INVARIANTS[reason], f"slot {slot!r} is unknown: {reason}")
            return deepcopy(cell.value)

    def table(self) -> dict[str, Any]:
        """The slots whose values are known."""
        return {slot: deepcopy(cell.value) for slot, cell, why in self._cells() if why is None}

    def unknown(self) -> dict[str, str]:
        """The other slots, and why."""
        return {slot: why for slot, _, why in self._cells() if why}

    def explain(self, slot: str) -> list[Observation]:
        """The updates that the slot's value came through, oldest first.

        Args:
            slot: A slot that has been written.
        """
        with self._current() as (table, transaction):
            newest_first = [ref.id for ref in self._refs(_written(table, "explain", slot))]
            reader = Reader(transaction, self._engine.now(transaction))
            return [
                reader.observation(row) for row in existing(transaction, reversed(newest_first))
            ]

    def context(self, *, max_chars: int = 4000) -> Context:
        """The table as lines for a prompt, as far as it fits, with the updates behind them.

        Args:
            max_chars: The most characters that the text may have.
        """
        # Each line is charged for a line break, and the last has none.
        room = check.count("max_chars", max_chars) + 1
        cells = self._cells()
        every = [self._line(slot, cell, why) for slot, cell, why in cells]
        is_cut = sum(len(line) + 1 for line in every) > room
        if is_cut:
            room -= len(self._remark(len(cells))) + 1
        lines: list[str] = []
        refs: dict[Ref, None] = {}
        for line, (_, cell, why) in zip(every, cells, strict=True):
            if len(line) >= room:
                continue
            room -= len(line) + 1
            lines.append(line)
            if why is None:
                # From where a chain meets another slot's, they are the same.
                unseen = takewhile(lambda ref: ref not in refs, self._refs(cell))
                refs.update(dict.fromkeys(unseen))
        if is_cut and room >= 0:
            lines.append(self._remark(len(cells) - len(lines)))
        return Context(text="\n".join(lines), refs=(*refs,), sources=(*refs,), not_derivable=())

    def _line(self, slot: str, cell: Cell, why: str | None) -> str:
        said = f"is unknown: {why}" if why else f"= {json.dumps(cell.value, ensure_ascii=False)}"
        return "- " + as_line(self._name, ["current value"], f"{slot} {said}")

    def _remark(self, omitted: int) -> str:
        return "- " + as_line(self._name, ["cut short"], f"{omitted} more slots are not shown")

    def _append(
        self, label: dict[str, Any], content: Any, seq: int | None, fields: dict[str, Any]
    ) -> Observation:
        label["slot"], seq = check.label("slot", label["slot"]), check.optional_count("seq", seq)
        if own := fields.keys() & _OWN_FIELDS:
            raise InvalidInput(f"a ledger gives its updates their {min(own)}")
        if fields.get("source") is None:
            fields["source"] = self._name
        uses = ALL_USES
        if fields.get("consent") is not None:
            uses = fields["consent"] = check.uses("consent", fields["consent"])
        memory, store = self._memory, self._engine.store
        for name in fields.keys() & {"derived_from", "quotes"}:
            if isinstance(fields[name], Iterator):  # They are read here, and again by `observe`.
                fields[name] = check.items(name, fields[name])
        outer = store.open_batch()
        with refused_as(label["op"]), memory.batch():
            with self._follower.current(store, self._engine.scope, outer) as (table, transaction):
                seq = check.count("seq", table.next) if seq is None else seq
                id = update_id(self._name, seq)
                earlier = transaction.latest(id)
                if earlier and earlier.label:
                    return Reader(transaction, self._engine.now(transaction)).observation(earlier)
                _check_readable(table, label, seq, self._engine.now(transaction))
                drawn_from = pointers("derived_from", fields.get("derived_from"))
                for source in existing(transaction, [ref.id for ref in drawn_from]):
                    uses &= source.consent
                quotes = pointers("quotes", fields.get("quotes"))
                for quoted in existing(transaction, [ref.id for ref in quotes]):
                    uses -= SERVING - quoted.consent
            # Consent only shrinks, so its size now is how to tell a later withdrawal.
            if uses != ALL_USES:
                label["uses"] = len(uses)
            label |= {"ledger": self._name, "seq": seq}
            return memory.observe(content, id=id, label=label, searchable=[], **fields)

    def _current(self) -> AbstractContextManager[tuple[Table, ScopeTransaction]]:
        store = self._engine.store
        return self._follower.current(store, self._engine.scope, store.open_batch())

    def _cells(self) -> list[tuple[str, Cell, str | None]]:
        with self._current() as (table, transaction):
            now = self._engine.now(transaction)
            return [(slot, cell, table.reason(cell, now)) for slot, cell in table.cells.items()]

    def _refs(self, cell: Cell) -> Iterator[Ref]:
        """Newest first."""
        chain = cell.chain
        while chain:
            seq, version, chain = chain
            yield Ref(update_id(self._name, seq), version)


def ledger_names(memory: Memory) -> list[str]:
    """The names of a scope's ledgers, sorted."""
    names, after = set(), None
    while found := memory.records(where={"label.ledger": {"$exists": True}}, after=after, limit=1):
        after, name = found[0].id, cast(Any, found[0]).label["ledger"]
        if isinstance(name, str) and after.startswith(f"{name}~"):
            names.add(name)
            after = max(after, update_id(name, MAX_SEQ))  # Past the rest of its updates.
    return sorted(names)


def _number(name: str, value: object) -> Any:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise check.wrong_type(name, "a number", value)
    return check.json_value(name, value)


def _written(table: Table, operation: str, slot: str) -> Cell:
    if cell := table.cells.get(check.label("slot", slot)):
        return cell
    raise NotFound(operation, Invariant.IDENTITY, f"slot {slot!r} has never been written")


def _check_readable(table: Table, label: dict[str, Any], seq: int, now: int) -> None:
    """An update that is still missing may be the one that writes the slot."""
    slot = label.get("from", label["slot"])
    if label["op"] == "set" or (table.first_gap or table.next) < seq:
        return
    if table.first_written.get(slot, seq) >= seq:
        raise NotFound(label["op"], Invariant.IDENTITY, f"slot {slot!r} has never been written")
    cell = table.cells[slot]
    is_known = seq > table.last and table.reason(cell, now) is None
    if label["op"] == "add" and is_known and not is_number(cell.value):
        raise Refused("add", Invariant.REPRESENTATION, f"slot {slot!r} does not hold a number")
