"""The fuzzer as a Hypothesis state machine, for pytest: it chooses rules and seeds for a `Walk`.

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
from .moves import CONVERSATION, ODDS
from .oracle import INSPECTIONS, READS
from .walk import Walk

_SEEDS = st.integers(0, 2**32)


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


class MemoryMachine(Walk, RuleBasedStateMachine):
    """Drives a real `Memory` and the reference model through legal and illegal operations.

    Args:
        backend: `ram`, `file` or a `postgresql://` URL. Each run has a new, empty store.
        tally: Where to count what the run exercises. By default, a new one.
        salt: Varies the steps that the same choices of Hypothesis lead to.
    """

    def __init__(self, backend: str = "ram", tally: Tally | None = None, salt: int = 0) -> None:
        super().__init__()
        self._start_on(DifferentialRun(backend, tally))
        self.salt = salt

    @initialize(seed=_SEEDS)
    def begin(self, seed: int) -> None:
        self._begin(self.random(seed))

    observe = _rule("observe")
    correct = _rule("correct")
    update = _rule("update", "update", "extend")
    end = _rule("end")
    converse = _rule("converse", *CONVERSATION)
    gather = _rule("gather", "gather", "gather", "observe_group", "observe_all")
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

    def random(self, seed: int) -> Random:
        """The source of the next steps' arguments.

        Args:
            seed: What Hypothesis drew.
        """
        # Hypothesis likes to repeat a value, which would repeat the very same step.
        return Random(f"{seed}/{len(self.trial.steps)}/{self.salt}")

    def teardown(self) -> None:
        self.trial.close()
