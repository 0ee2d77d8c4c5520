"""The Hypothesis state machine: it chooses rules and seeds, and `DifferentialRun` checks each step.

Hypothesis switches rules off at random for each run, which makes some runs dwell on a few
operations. So that those runs still have something to work on, each rule is followed by two
steps from the whole mix.
"""

from random import Random
from typing import Any

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

from ...tally import Tally
from .differential import DifferentialRun
from .moves import CONVERSATION, ODDS, PLOTS, Moves
from .oracle import HOME, INSPECTIONS, READS, STORE_WIDE

_SEEDS = st.integers(0, 2**32)
# A run leans towards one of these, since a fault mostly needs several steps of one sort.
_THEMES = (
    ("derive", "correct", "withdraw", "forget", "update"),
    ("assemble", "crystallize", "reopen", "disperse", "reject", "forget"),
    ("crystallize", "reject", "assemble"),
    ("relate", "correct", "forget", "gather", "rebalance"),
    ("update", "extend", "clock", "restore", "move", "rebalance"),
    ("get", "search", "records", "export", "correct", "withdraw"),
    ("batch", "observe", "correct"),
    (*CONVERSATION, "context", "outdated"),
    ("reply", "infer", "summarize", "revise", "context"),
    ("say", "reply", "repeat", "clock", "rebalance", "search", "forget_all", "mentions"),
)


def _rule(name: str, *operations: str) -> Any:
    """A rule that takes one of these operations, or else that of its name, and then two of any."""

    def take(self: "MemoryMachine", seed: int) -> None:
        random = self.random(seed)
        for op in [
            random.choice(operations or [name]),
            *random.choices([*ODDS], self.odds, k=2),
        ]:
            self.take(op, random)

    take.__name__ = take.__qualname__ = name
    return rule(seed=_SEEDS)(take)


class MemoryMachine(RuleBasedStateMachine):
    """Drives a real `Memory` and the reference model through legal and illegal operations.

    Args:
        backend: `ram`, `file` or a `postgresql://` URL. Each run has a new, empty store.
        tally: Where to count what the run exercises. By default, a new one.
        salt: Varies the steps that the same choices of Hypothesis lead to.
    """

    def __init__(self, backend: str = "ram", tally: Tally | None = None, salt: int = 0) -> None:
        super().__init__()
        # A subclass's own rules reach the store and the model by this name.
        self.trial = DifferentialRun(backend, tally)
        self.scopes = [HOME]
        self.salt = salt
        self.odds = [*ODDS.values()]

    @initialize(seed=_SEEDS)
    def begin(self, seed: int) -> None:
        random = self.random(seed)
        theme = random.choice(_THEMES)
        self.odds = [odds + 20 if op in theme else odds for op, odds in ODDS.items()]
        self.trial.checks_context = random.random() < (0.4 if "context" in theme else 0.05)
        if random.random() < 0.2:
            # One name begins with the other, to catch a match on a prefix.
            self.scopes += [HOME, f"{HOME}-2"]
        if random.random() < 0.12:
            self.take("embedder", random)
        self.take("observe", random)
        if random.random() < 0.25:
            self._follow_a_plot(random)

    observe = _rule("observe")
    correct = _rule("correct")
    update = _rule("update", "update", "extend")
    end = _rule("end")
    converse = _rule("converse", *CONVERSATION)
    gather = _rule("gather", "gather", "gather", "observe_group")
    withdraw = _rule("withdraw")
    forget = _rule("forget", "forget", "forget", "forget_all")
    derive = _rule("derive")
    relate = _rule("relate")
    assemble = _rule("assemble")
    crystallize = _rule("crystallize")
    reopen = _rule("reopen")
    disperse = _rule("disperse")
    reject = _rule("reject")
    move = _rule("move")
    restore = _rule("restore")
    rebalance = _rule("rebalance")
    clock = _rule("clock")
    read = _rule("read", "trace", "disclose", "mentions", *READS, *INSPECTIONS)
    upset = _rule("upset", "batch", "batch", "batch", "restart", "forget_scope")

    @rule(seed=_SEEDS)
    def plot(self, seed: int) -> None:
        self._follow_a_plot(self.random(seed))

    def _follow_a_plot(self, random: Random) -> None:
        for move in random.choice(PLOTS):
            self.take(move, random)

    def random(self, seed: int) -> Random:
        """The source of the next steps' arguments.

        Args:
            seed: What Hypothesis drew.
        """
        # Hypothesis likes to repeat a value, which would repeat the very same step.
        return Random(f"{seed}/{len(self.trial.steps)}/{self.salt}")

    def take(self, op: str, random: Random) -> None:
        """Take a step of this operation, after whatever steps lead up to it.

        Args:
            op: The name of the operation, as on a tape, or of another move.
            random: Where the step's arguments are drawn from.
        """
        if self.trial.oracle.saved and random.random() < 0.25:
            op = random.choice(["commit", "commit", "rollback"])
        scope = random.choice(self.scopes)
        # With nothing that suits it, a step comes out as one that prepares for it. Crystallizing
        # may need an observation and then a candidate, so a few tries are enough.
        for _ in range(4):
            if self._step(op, scope, random) == op:
                break

    def _step(self, op: str, scope: str, random: Random) -> str:
        run = self.trial
        moves = Moves(random, run.records(scope), run.oracle.now, run.steps)
        move = moves.towards(op)
        step = moves.make(move)
        if step["op"] not in STORE_WIDE:
            if scope != HOME:
                step["scope"] = scope
            if random.random() < (0.15 if run.oracle.saved else 0.04):
                step["fault"] = random.choice([True, 2, 3, 5, 99])
        run.take(step)
        return move

    def teardown(self) -> None:
        self.trial.close()
