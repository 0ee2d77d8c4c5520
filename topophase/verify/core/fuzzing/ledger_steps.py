"""Makes up the steps on a ledger, and the ordinary writes that bear on one."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from random import Random
from typing import Any

from ...findings import Json
from .differential import DifferentialRun
from .draws import Style
from .oracle import HOME, SLOTS

_MALFORMED: tuple[Json, ...] = (
    {"op": "add", "delta": "1"},
    {"op": "add", "delta": True},
    {"op": "add", "delta": 1, "modulus": 0},
    {"op": "add", "delta": 1, "modulus": "7"},
    {"op": "set", "value": 1, "form": "text"},
    {"op": "set", "value": 1, "searchable": []},
    {"op": "set", "value": 1, "seq": -1},
    {"op": "copy", "from_slot": " "},
)


def _inference(sources: list[str]) -> Json:
    return {"kind": "system_inference", "confidence": 0.5, "derived_from": sources}


class LedgerSteps:
    """Makes up the next step on a ledger, given the log that the model has.

    `style.careless` is a factor on the chance of anything that leaves a slot unknown.
    """

    def __init__(
        self, random: Random, run: DifferentialRun, name: str, slots: Sequence[str], style: Style
    ) -> None:
        self._random = random
        self._name, self._slots, self._style = name, slots, style
        self._now = datetime.fromisoformat(run.oracle.now)
        self._log = run.oracle.ledger(HOME, name).log
        self._quoted = [id for each in self._log.values() for id, _ in each.latest.quotes]
        self._has_origin = any(
            step.get("id") == "origin" and "source" in step for step in run.steps
        )
        self._marker = f"value{len(run.steps) + 1}x"

    def make(self, op: str) -> Json:
        choice, ids = self._random.choice, [each.id for each in self._log.values()]
        if op in ("correct", "forget", "withdraw", "update", "end", "extend", "move") and not ids:
            op = "set"
        if not self._has_origin and self._random.random() < 0.1:
            op = "observe"
        slot: Json = {"op": op, "ledger": self._name, "slot": choice(self._slots)}
        match op:
            case "set":
                return slot | {"value": self._value()} | self._fields(ids)
            case "copy":
                return slot | {"from_slot": choice(self._slots)} | self._fields(ids)
            case "add":
                moduli: list[Json] = [{}, {}, {"modulus": 7}, {"modulus": 0.75}]
                slot |= {"delta": choice([-3, 1, 48, 0.5]), **choice(moduli)}
                return slot | self._fields(ids)
            case "lean":
                return slot | {"op": "set", "value": self._value()} | _inference(["origin"])
            case "fade":
                step = self.make(choice(["copy", "add"]))
                return step | self._window() if "slot" in step else step
            case "leap":
                seq = max(self._log, default=0) + 2
                return slot | {"op": "copy", "from_slot": choice(SLOTS), "seq": seq}
            case "fill":
                seq = max([*self._log, 1]) - 1
                return slot | {"op": "set", "value": self._value(), "seq": seq}
            case "upset":
                return self._upset()
            case "wait":
                return {"op": "clock", "at": self._time(1)}
            case "value" | "explain":
                return slot
            case "context":
                return {"op": op, "ledger": self._name, **self._room()}
            case "include":
                names = choice([[self._name], ["log~2", "log"], ["none", "log", "log"]])
                return {"op": "context", "query": "origin0x", "include": names, **self._room()}
            case "malform":
                return slot | choice(_MALFORMED) | {"malformed": True}
            case "imitate":
                return self._imitation()
            case "extend":
                return {"op": op, "id": choice(ids), "until": choice([None, self._time(3)])}
            case "correct":
                return {
                    "op": op,
                    "id": choice([*ids, *ids, *ids, "origin"]),
                    "content": {choice(["value"] * 9 + ["other"]): self._value()},
                } | ({"quotes": [choice(ids)]} if self._random.random() < 0.1 else {})
            case "update":
                return {
                    "op": op,
                    "id": choice([*ids[:1], "origin"]),
                    "content": "origin0x news0x",
                    "new_id": f"next{len(ids)}",
                }
            case "end":
                return {"op": op, "id": choice([*ids, "origin"]), "at": self._time(0, 0, 1)}
            case "observe":
                return self._origin()
            case "forget":
                return {"op": op, "id": choice(ids)}
            case "withdraw":
                return {
                    "op": op,
                    "id": choice([*ids, *self._quoted, "origin"]),
                    "uses": [choice(["present", "derive", "share", "retrieve", "assemble"])],
                }
            case "move":
                return {
                    "op": op,
                    "id": choice(ids),
                    "tier": choice(["hot", "warm", "cold", "cold"]),
                }
            case "clock":
                return {"op": op, "at": self._time(1, 1, -1)}
        return {"op": op}

    def _origin(self) -> Json:
        """A record outside the ledger, for updates to be drawn from and to quote."""
        step = {"op": "observe", "id": "origin", "content": "origin0x", "source": "form"}
        uses = ["present", "derive", *self._random.sample(["retrieve", "share", "assemble"], 2)]
        return step | self._random.choice([{}, {"consent": uses}])

    def _upset(self) -> Json:
        changes: list[Json] = [
            {"op": "end"},
            {"op": "update", "content": "news0x", "new_id": f"news{len(self._log)}"},
            {"op": "correct", "content": "news0x"},
            {"op": "withdraw", "uses": [self._random.choice(["present", "derive", "share"])]},
            {"op": "forget"},
        ]
        return self._random.choice(changes) | {"id": "origin"}

    def _window(self) -> Json:
        return {self._random.choice(["valid_to"] * 3 + ["valid_from"]): self._time(1, 2, 3)}

    def _room(self) -> Json:
        return self._random.choice(
            [{}, *({"max_chars": self._random.randrange(n)} for n in (130, 260))]
        )

    def _imitation(self) -> Json:
        """An ordinary record in the next update's place, with one thing wrong about it."""
        seq = max(self._log, default=0) + self._random.choice([1, 1, 2])
        label = {"ledger": self._name, "seq": seq, "op": "set", "slot": self._slots[0]}
        flaws: list[Json] = [
            {"seq": seq + 1},
            {"seq": str(seq)},
            {"ledger": "other"},
            {"op": "swap"},
        ]
        flaws += [{"slot": 1}, {"from": 1}, {"modulus": "7"}, {"uses": True}]
        step: Json = {"op": "observe", "id": f"{self._name}~{seq:019}", "content": {"value": 1}}
        if self._random.random() < 0.15:
            step["content"], flaws = "value0x value", [{}]
        return step | {"source": "form", "label": label | self._random.choice(flaws)}

    def _value(self) -> Any:
        number = self._random.randrange(100)
        return self._random.choice(
            [*[number] * 7, 2.5, True, self._marker, [self._marker, "\u0436\n"], None]
        )

    def _fields(self, ids: list[str]) -> Json:
        last = max(self._log, default=0)
        missing = [seq for seq in range(1, last) if seq not in self._log]
        inference = _inference(self._random.choice([ids[-1:], ["origin"]]))
        options: list[tuple[float, Json]] = [
            (0.12, {"seq": self._random.randint(0, last + 3)}),
            (0.5 if missing else 0, {"seq": self._random.choice(missing or [0])}),
            (0.1, {"valid_to": self._time(1, 2, 3)}),
            (0.04, {"valid_from": self._time(1)}),
            (0.06, {"consent": ["present", self._random.choice(["derive", "share"])]}),
            (0.15, inference),
            (0.15 if ids else 0, {"quotes": [self._random.choice([*ids, *ids, "origin"])]}),
            (0.05, {"source": self._marker}),
            (0.03, {"fault": True}),
        ]
        chosen: Json = {}
        for odds, fields in options:
            if fields is not inference:
                is_favoured = odds > 0.03 and self._style.favours(min(fields))
                odds = 0.6 if is_favoured else odds * self._style.careless
            if self._random.random() < odds:
                chosen |= fields
        return chosen

    def _time(self, *hours: int) -> str:
        return f"{self._now + timedelta(hours=self._random.choice(hours)):%Y-%m-%dT%H:%M:%SZ}"
