"""Fuzzes a `Ledger` against a naive replay. All the memory's own checks are made as well."""

from collections import Counter
from collections.abc import Sequence
from random import Random
from typing import Any

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule

from ...tally import Tally
from ..reference.ledger import REASONS
from .differential import DifferentialRun
from .draws import Style
from .ledger_steps import LedgerSteps
from .oracle import HOME, SLOTS
from .walk import settings

_NAME, _OTHER = "log", "log~2"  # The second's ids lie among those of the first.
_MIX = {
    "set": 8,
    "copy": 8,
    "add": 6,
    "correct": 4,
    "forget": 2,
    "withdraw": 2.5,
    "update": 0.5,
    "end": 1,
    "extend": 0.5,
    "move": 2,
    "clock": 1,
    "value": 1.5,
    "explain": 2,
    "context": 3,
    "include": 2,
    "restart": 0.3,
    "forget_scope": 0.2,
    "batch": 1,
    "commit": 2,
    "rollback": 2,
    "reimport": 0.1,
    "observe": 1,
    "imitate": 1.5,
    "malform": 2,
}
_READS = ("value", "explain", "context", "include", "malform")
# Orders of steps that a mix would seldom give. `lean` is an update that is drawn from the record
# outside the ledger, `upset` a change to that record, and `fade` an update that will expire. `leap`
# leaves a gap, and `fill` comes late into it.
LEDGER_PLOTS = (
    ("observe", "lean", "copy", "lean", "upset", "set", "upset"),
    ("set", "fade", "fade", "fade", "fade", "wait", "wait", "wait"),
    ("set", "batch", "set", "add", "rollback", "batch", "correct", "commit", "forget"),
    ("set", "leap", "fill", "add", "leap", "explain", "fill", "context"),
    ("observe", "lean", "add", "batch", "upset", "rollback", "upset"),
)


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


class LedgerWalk:
    """Chooses steps on a ledger, and has `trial` take and check them."""

    def _start_on(self, trial: DifferentialRun, tally: Tally) -> None:
        # A subclass's own rules reach the store and the model by this name.
        self.trial = trial
        self.tally = tally
        self._slots: Sequence[str] = SLOTS
        self._style = Style()
        self._looks = 0.6  # The chance of comparing the table after a write.

    def take(self, op: str, random: Random) -> None:
        """Take a step of this operation, and mostly compare the table after it.

        Args:
            op: The name of the operation, as on a tape.
            random: Where the step's arguments are drawn from.
        """
        run, name = self.trial, _OTHER if random.random() < 0.05 else _NAME
        step = LedgerSteps(random, run, name, self._slots, self._style).make(op)
        run.take(step)
        self.tally.operations[step["op"]] += 1
        # Now and then several changes pile up before the ledger next looks.
        if op not in _READS and random.random() < self._looks:
            if isinstance(step.get("value"), list) and "malformed" not in step:
                run.take({"op": "value", "ledger": name, "slot": step["slot"]})
            for read in ("table", "unknown"):
                run.take({"op": read, "ledger": name})
            self.tally.guards.update(run.oracle.ledger(HOME, name).unknown().values())


class LedgerRun(LedgerWalk):
    """A whole run, with a mix and thresholds of its own."""

    def __init__(self, trial: DifferentialRun, tally: Tally) -> None:
        self._start_on(trial, tally)

    def wander(self, random: Random, length: int) -> None:
        self.trial.take(settings(random))
        # A table is marked only after eight updates for each slot, so some runs have few.
        self._slots = SLOTS[: random.choice([1, 2, 3, 4])]
        self._style = Style.drawn(random)
        odds = [each * random.lognormvariate(0, 0.8) for each in _MIX.values()]
        for op in random.choices([*_MIX], odds, k=length):
            self.take(op, random)

    def rehearse(self, random: Random, plot: tuple[str, ...]) -> None:
        """On few slots, so that the steps bear on each other."""
        self._slots = SLOTS[: random.choice([1, 1, 2, 3])]
        self._style, self._looks = Style(careless=0), 1
        for op in plot:
            self.take(op, random)


class LedgerMachine(LedgerWalk, RuleBasedStateMachine):
    """After each write, the table and the unknown slots must be what the replay says.

    Args:
        backend: `ram`, `file` or a `postgresql://` URL. Each run has a new, empty store.
        tally: Where to count what the run exercises. By default, a new one.
        salt: Varies the steps that the same choices of Hypothesis lead to.
    """

    def __init__(self, backend: str = "ram", tally: Tally | None = None, salt: int = 0) -> None:
        super().__init__()
        self._start_on(DifferentialRun(backend), tally or ledger_tally())
        self.salt = salt

    append = _rule("append", "set", "copy", "add")
    correct = _rule("correct", "correct")
    end = _rule("end", "forget", "withdraw", "clock", "update", "end")
    move = _rule("move", "move")
    upset = _rule("upset", "batch", "restart")

    def teardown(self) -> None:
        self.trial.close()
