"""Fuzzes a `Ledger` against a naive replay. All the memory's own checks are made as well."""

from collections import Counter
from datetime import datetime, timedelta
from random import Random
from typing import Any

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule

from ...findings import Json
from ...tally import Tally
from ..reference.ledger import REASONS
from .differential import DifferentialRun
from .markers import markers
from .oracle import HOME, SLOTS

_NAME = "log"
_MIX = {
    "set": 8,
    "copy": 8,
    "add": 5,
    "correct": 4,
    "forget": 2,
    "withdraw": 1.5,
    "update": 0.5,
    "end": 1,
    "move": 2,
    "clock": 1,
    "value": 1,
    "explain": 2,
    "restart": 0.5,
    "forget_scope": 0.2,
    "batch": 1,
    "commit": 2,
    "rollback": 2,
    "reimport": 0.2,
    "observe": 1,
}


def ledger_tally() -> Tally:
    """The guards' place is taken by the reasons for which a slot was seen to be unknown."""
    return Tally(Counter(), Counter(dict.fromkeys(REASONS, 0)), Counter())


def _rule(name: str, *operations: str) -> Any:
    def take(self: "LedgerMachine", seed: int) -> None:
        random = Random(f"{seed}/{len(self.trial.steps)}/{self.salt}")
        for op in [random.choice(operations), *random.choices([*_MIX], [*_MIX.values()], k=2)]:
            self.take(op, random)

    take.__name__ = take.__qualname__ = name
    return rule(seed=st.integers(0, 2**32))(take)


class LedgerMachine(RuleBasedStateMachine):
    """After each write, the table and the unknown slots must be what the replay says.

    Args:
        backend: `ram`, `file` or a `postgresql://` URL. Each run has a new, empty store.
        tally: Where to count what the run exercises. By default, a new one.
        salt: Varies the steps that the same choices of Hypothesis lead to.
    """

    def __init__(self, backend: str = "ram", tally: Tally | None = None, salt: int = 0) -> None:
        super().__init__()
        # A subclass's own rules reach the store and the model by this name.
        self.trial = DifferentialRun(backend)
        self.trial.checks_context = False  # Search leaves a ledger's updates out.
        self.tally = tally or ledger_tally()
        self.salt = salt

    append = _rule("append", "set", "copy", "add")
    correct = _rule("correct", "correct")
    end = _rule("end", "forget", "withdraw", "clock", "update", "end")
    move = _rule("move", "move")
    upset = _rule("upset", "batch", "restart")

    def take(self, op: str, random: Random) -> None:
        """Take a step of this operation, and mostly compare the table after it.

        Args:
            op: The name of the operation, as on a tape.
            random: Where the step's arguments are drawn from.
        """
        run = self.trial
        step = _Steps(random, run).make(op)
        run.take(step)
        self.tally.operations[step["op"]] += 1
        # Now and then several changes pile up before the ledger next looks.
        if op not in ("value", "explain") and random.random() < 0.8:
            for read in ("table", "unknown"):
                run.take({"op": read, "ledger": _NAME})
            self.tally.guards.update(run.oracle.ledger(HOME, _NAME).unknown().values())

    def teardown(self) -> None:
        self.trial.close()


class _Steps:
    """Makes up the next step on a ledger, given the log that the model has."""

    def __init__(self, random: Random, run: DifferentialRun) -> None:
        self._random = random
        self._now = datetime.fromisoformat(run.oracle.now)
        self._log = run.oracle.ledger(HOME, _NAME).log
        self._quoted = [id for each in self._log.values() for id, _ in each.latest.quotes]
        self._marker = f"value{len(markers(run.steps)) + 1}x"

    def make(self, op: str) -> Json:
        choice, ids = self._random.choice, [each.id for each in self._log.values()]
        if op in ("correct", "forget", "withdraw", "update", "end", "move") and not ids:
            op = "set"
        slot = {"op": op, "ledger": _NAME, "slot": choice(SLOTS)}
        match op:
            case "set":
                return slot | {"value": self._value()} | self._fields(ids)
            case "copy":
                return slot | {"from_slot": choice(SLOTS)} | self._fields(ids)
            case "add":
                return (
                    slot
                    | {"delta": choice([-3, 1, 48])}
                    | choice([{}, {"modulus": 7}])
                    | self._fields(ids)
                )
            case "value" | "explain":
                return slot
            case "correct":
                return {
                    "op": op,
                    "id": choice(ids),
                    "content": {choice(["value"] * 9 + ["other"]): self._value()},
                } | ({"quotes": [choice(ids)]} if self._random.random() < 0.1 else {})
            case "update":
                return {
                    "op": op,
                    "id": choice([*ids[:1], "origin"]),
                    "content": "news",
                    "new_id": f"next{len(ids)}",
                }
            case "end":
                return {"op": op, "id": choice([*ids, "origin"]), "at": self._time(0, 0, 1)}
            case "observe":
                return {"op": op, "id": "origin", "content": "a source", "source": "form"}
            case "forget":
                return {"op": op, "id": choice(ids)}
            case "withdraw":
                return {
                    "op": op,
                    "id": choice([*ids, *self._quoted]),
                    "uses": [choice(["present", "derive", "share", "retrieve"])],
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

    def _value(self) -> Any:
        number = self._random.randrange(100)
        return self._random.choice([number, number, number, self._marker, [self._marker], None])

    def _fields(self, ids: list[str]) -> Json:
        last = max(self._log, default=0)
        missing = [seq for seq in range(1, last) if seq not in self._log]
        inference = {
            "kind": "system_inference",
            "confidence": 0.5,
            "derived_from": self._random.choice([ids[-1:], ["origin"]]),
        }
        options: list[tuple[float, Json]] = [
            (0.12, {"seq": self._random.randint(1, last + 3)}),
            (0.5 if missing else 0, {"seq": self._random.choice(missing or [0])}),
            (0.1, {"valid_to": self._time(1, 2)}),
            (0.04, {"valid_from": self._time(1)}),
            (0.06, {"consent": ["present", self._random.choice(["derive", "share"])]}),
            (0.08, inference),
            (0.15 if ids else 0, {"quotes": [self._random.choice([*ids, *ids, "origin"])]}),
            (0.03, {"fault": True}),
        ]
        chosen: Json = {}
        for odds, fields in options:
            if self._random.random() < odds:
                chosen |= fields
        return chosen

    def _time(self, *hours: int) -> str:
        return f"{self._now + timedelta(hours=self._random.choice(hours)):%Y-%m-%dT%H:%M:%SZ}"
