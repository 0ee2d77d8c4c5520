"""A ledger by naive replay. Its updates are plain observations of the reference model."""

import json
from typing import Any, NamedTuple

from .composites import ReferenceScope
from .state import USES, Json, Record, refuse
from .wording import line

# Why a slot can be unknown, with the invariant that reading it then breaks. The first is reported.
REASONS = {
    "forgotten": "forget",
    "invalidated": "staleness",
    "no_consent": "consent",
    "withdrawn": "consent",
    "malformed": "representation",
    "never_written": "identity",
    "not_a_number": "representation",
    "expired": "validity",
    "not_yet_valid": "validity",
    "gap": "staleness",
}


class Slot(NamedTuple):
    """A value, the `REASONS` for which it is unknown, and the ids of the updates behind it."""

    value: Any
    reasons: set[str]
    ids: list[str]


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _is_update(r: Record, ledger: str) -> bool:
    """Anyone can write a record with such an id and label. It counts only if all of that fits."""
    label = {"from": "", "modulus": 0, "uses": 0} | r.label
    types = [type(label.get(name)) for name in ("seq", "slot", "from")]
    if types != [int, str, str] or not (_is_number(label["modulus"]) and _is_number(label["uses"])):
        return False
    is_in_place = label.get("ledger") == ledger and r.id == f"{ledger}~{label['seq']:019}"
    return is_in_place and label.get("op") in ("set", "copy", "add")


class ReferenceLedger:
    """One ledger as the scope has it now. It sees no later update, so make one for each step."""

    def __init__(self, scope: ReferenceScope, name: str) -> None:
        self.scope, self.name = scope, name
        own = [r for r in scope._records.values() if _is_update(r, name)]
        self.log: dict[int, Record] = {r.label["seq"]: r for r in own}

    def _replay(self, end: int | None = None) -> tuple[dict[str, Slot], bool]:
        """The slots just before update `end`, and whether an update is missing by then."""
        if end is None:
            end = max(self.log, default=0) + 1
        slots: dict[str, Slot] = {}
        is_missing = False
        for seq in range(0 if 0 in self.log else 1, end):
            if seq not in self.log:
                # The missing update might have written any slot.
                is_missing = True
                for slot in slots.values():
                    slot.reasons.add("gap")
                continue
            r = self.log[seq]
            if r.label["op"] == "set":
                read = Slot(None, set(), [])
            else:
                unwritten = Slot(None, {"gap" if is_missing else "never_written"}, [])
                read = slots.get(r.label.get("from") or r.label["slot"], unwritten)
            slots[r.label["slot"]] = self._apply(r, read)
        return slots, is_missing

    def _apply(self, update: Record, read: Slot) -> Slot:
        """What an update writes, given the slot that it reads."""
        op = update.label["op"]
        content = update.latest.text.get("content", {})
        content = content if isinstance(content, dict) else {}
        value = read.value
        reasons = read.reasons | (set(self.scope._blocked(update)) - {"cold"})
        if "derive" not in update.consent:
            reasons.add("no_consent")
        if update.has_lost_a_use:
            reasons.add("withdrawn")
        if op != "copy" and "value" not in content:
            reasons.add("malformed")
        # These reasons hide a value, but leave it there to be added to.
        has_value = reasons <= {"expired", "not_yet_valid", "gap"}
        if op == "set":
            value = content.get("value")
        elif op == "add" and has_value and self._begins_with_set(read.ids):
            if _is_number(value) and _is_number(content["value"]):
                value += content["value"]
                if "modulus" in update.label:
                    value %= update.label["modulus"]
            else:
                reasons.add("not_a_number")
        return Slot(value, reasons, [*read.ids, update.id])

    def _begins_with_set(self, ids: list[str]) -> bool:
        return bool(ids and self.scope._records[ids[0]].label["op"] == "set")

    def _append(self, label: Json, content: Json, seq: int | None = None, **fields: Any) -> Json:
        """Store an update as the next, or as number `seq`. One that is already there stands."""
        last = max(self.log, default=0)
        seq = last + 1 if seq is None else seq
        id = f"{self.name}~{seq:019}"
        if id in self.scope._records and self.scope._records[id].label:
            return self.scope.get(id)
        slots, is_missing = self._replay(seq)
        if label["op"] != "set" and not is_missing:
            read = slots.get(label.get("from") or label["slot"])
            refuse(identity=read is None)
            if read and label["op"] == "add" and seq > last:
                refuse(representation=not read.reasons and not _is_number(read.value))
        label = label | {"ledger": self.name, "seq": seq}
        fields = {"source": self.name, "consent": USES, **fields}
        shown = self.scope.observe(content, id=id, label=label, searchable=[], **fields)
        if len(shown["consent"]) < len(USES):
            label["uses"] = len(shown["consent"])
        return shown

    def set(self, slot: str, value: Any, **more: Any) -> Json:
        return self._append({"op": "set", "slot": slot}, {"value": value}, **more)

    def copy(self, slot: str, from_slot: str, **more: Any) -> Json:
        return self._append({"op": "copy", "slot": slot, "from": from_slot}, {}, **more)

    def add(self, slot: str, delta: float, modulus: float | None = None, **more: Any) -> Json:
        label: Json = {"op": "add", "slot": slot}
        if modulus:
            label["modulus"] = modulus
        return self._append(label, {"value": delta}, **more)

    def table(self) -> Json:
        slots, _ = self._replay()
        return {name: slot.value for name, slot in slots.items() if not slot.reasons}

    def unknown(self) -> dict[str, str]:
        slots, _ = self._replay()
        rank = list(REASONS).index
        return {name: min(slot.reasons, key=rank) for name, slot in slots.items() if slot.reasons}

    def value(self, slot: str) -> Any:
        self.explain(slot)  # It refuses a slot that was never written.
        if reason := self.unknown().get(slot):
            refuse([REASONS[reason]])
        return self.table()[slot]

    def explain(self, slot: str) -> list[Json]:
        slots, _ = self._replay()
        refuse(identity=slot not in slots)
        return [self.scope.get(id) for id in slots[slot].ids]

    def context(self, max_chars: int = 4000) -> Json:
        """The slots in the order in which they were first written, as far as they fit."""
        slots, _ = self._replay()
        unknown = self.unknown()

        def said(name: str) -> str:
            if name in unknown:
                return f"{name} is unknown: {unknown[name]}"
            return f"{name} = {json.dumps(slots[name].value, ensure_ascii=False)}"

        def text(names: list[str], left_out: int) -> str:
            lines = [line(self.name, ["current value"], said(name)) for name in names]
            if left_out:
                lines.append(line(self.name, ["cut short"], f"{left_out} more slots are not shown"))
            return "\n".join(f"- {each}" for each in lines)

        shown = list(slots)
        if len(text(shown, 0)) > max_chars:
            shown = []
            for name in slots:
                if len(text([*shown, name], len(slots))) <= max_chars:
                    shown.append(name)
        has_room = len(text([], len(slots))) <= max_chars or len(shown) == len(slots)
        behind = [id for name in shown if name not in unknown for id in slots[name].ids[::-1]]
        refs = [[*r.ref] for r in self.scope._each(dict.fromkeys(behind))]
        whole = text(shown, len(slots) - len(shown)) if has_room else ""
        return {"text": whole, "refs": refs, "sources": refs, "not_derivable": []}
