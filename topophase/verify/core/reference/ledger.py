"""A ledger by naive replay. Its updates are plain observations of the reference model."""

from typing import Any

from .composites import ReferenceScope
from .state import USES, Json, Record, refuse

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
Slot = tuple[Any, set[str], list[str]]  # A value, what is wrong with it, and the ids behind it.


class ReferenceLedger:
    def __init__(self, scope: ReferenceScope, name: str) -> None:
        self.scope, self.name = scope, name
        own = [r for r in scope._records.values() if r.label.get("ledger") == name]
        self.log: dict[int, Record] = {r.label["seq"]: r for r in own}

    def _replay(self, end: int | None = None) -> tuple[dict[str, Slot], bool]:
        """The slots just before update `end`, and whether an update is missing by then."""
        slots: dict[str, Slot] = {}
        is_missing = False
        for seq in range(1, max(self.log, default=0) + 1 if end is None else end):
            if seq not in self.log:
                is_missing = True
                slots = {name: (v, bad | {"gap"}, ids) for name, (v, bad, ids) in slots.items()}
                continue
            r = self.log[seq]
            op, slot = r.label["op"], r.label["slot"]
            nothing: Slot = (None, {"gap" if is_missing else "never_written"}, [])
            value, bad, ids = (
                (None, set(), [])
                if op == "set"
                else slots.get(r.label.get("from") or slot, nothing)
            )
            own = set(self.scope._blocked(r)) - {"cold"}
            own |= {"no_consent"} if "derive" not in r.consent else set()
            own |= {"withdrawn"} if r.has_lost_a_use else set()
            content = r.latest.text.get("content", {})
            bad = bad | own | ({"malformed"} if op != "copy" and "value" not in content else set())
            if op == "set":
                value = content.get("value")
            elif (
                op == "add"
                and bad <= {"expired", "not_yet_valid", "gap"}
                and ids
                and self._is_rooted(ids)
            ):
                if type(value) is int and type(content["value"]) is int:
                    value = value + content["value"]
                    value = value % r.label["modulus"] if "modulus" in r.label else value
                else:
                    bad.add("not_a_number")
            slots[slot] = (value, bad, [*ids, r.id])
        return slots, is_missing

    def _is_rooted(self, ids: list[str]) -> bool:
        return bool(self.scope._records[ids[0]].label["op"] == "set")

    def _append(self, label: Json, content: Json, seq: int | None = None, **fields: Any) -> Json:
        last = max(self.log, default=0)
        seq = seq or last + 1
        if seq in self.log:
            return self.scope.get(self.log[seq].id)
        slots, is_missing = self._replay(seq)
        if label["op"] != "set" and not is_missing:
            read = slots.get(label.get("from") or label["slot"])
            refuse(identity=read is None)
            if read and label["op"] == "add" and seq > last:
                refuse(representation=not read[1] and type(read[0]) is not int)
        id, label = f"{self.name}~{seq:019}", label | {"ledger": self.name, "seq": seq}
        fields = {"source": self.name, "consent": USES, **fields}
        return self.scope.observe(content, id=id, label=label, searchable=[], **fields) | {
            "label": label
        }

    def set(self, slot: str, value: Any, **more: Any) -> Json:
        return self._append({"op": "set", "slot": slot}, {"value": value}, **more)

    def copy(self, slot: str, from_slot: str, **more: Any) -> Json:
        return self._append({"op": "copy", "slot": slot, "from": from_slot}, {}, **more)

    def add(self, slot: str, delta: int, modulus: int | None = None, **more: Any) -> Json:
        label = {"op": "add", "slot": slot} | ({"modulus": modulus} if modulus else {})
        return self._append(label, {"value": delta}, **more)

    def table(self) -> Json:
        return {slot: value for slot, (value, bad, _) in self._replay()[0].items() if not bad}

    def unknown(self) -> dict[str, str]:
        slots = self._replay()[0].items()
        return {slot: min(bad, key=list(REASONS).index) for slot, (_, bad, _) in slots if bad}

    def value(self, slot: str) -> Any:
        self.explain(slot)
        refuse([REASONS[self.unknown()[slot]]] if slot in self.unknown() else [])
        return self.table()[slot]

    def explain(self, slot: str) -> list[Json]:
        slots = self._replay()[0]
        refuse(identity=slot not in slots)
        return [self.scope.get(id) for id in slots[slot][2]]
