"""The memory core, or a ledger on it, as something to fuzz."""

from collections.abc import Callable
from functools import partialmethod
from typing import Any

from attrs import frozen
from hypothesis.stateful import RuleBasedStateMachine

from ...campaign import Report, campaign, machine_round
from ...findings import Finding
from ...tally import Tally
from .backends import checked
from .differential import core_tally
from .ledger import LedgerMachine, ledger_tally
from .machine import MemoryMachine
from .shrinking import shrink_steps


@frozen
class MemoryTarget:
    machine_class: type[RuleBasedStateMachine]
    tally: Callable[[], Tally]
    rules_per_run: int
    backend: str

    def round(self, seed: int, end: float, number: int) -> tuple[Tally, Finding | None]:
        return machine_round(self.machine(), self.rules_per_run, self.tally(), seed, end, number)

    def machine(self) -> Any:
        begin = partialmethod(self.machine_class.__init__, backend=self.backend)
        return type("Machine", (self.machine_class,), {"__init__": begin})

    def shrink(self, finding: Finding) -> Finding:
        return shrink_steps(finding, self.backend)


def core_target(backend: str = "ram") -> MemoryTarget:
    return MemoryTarget(MemoryMachine, core_tally, rules_per_run=7, backend=checked(backend))


def ledger_target(backend: str = "ram") -> MemoryTarget:
    return MemoryTarget(LedgerMachine, ledger_tally, rules_per_run=8, backend=checked(backend))


def fuzz(
    *,
    seconds: float = 10,
    seed: int = 0,
    backend: str = "ram",
    workers: int = 1,
    steps: int | None = None,
) -> Report:
    """Fuzz the memory core for `seconds`, or until about `steps`. See the report's `failure`.

    Args:
        seconds: How long to go on for, not counting the shrinking of a failure.
        seed: The same seed gives the same steps.
        backend: `ram`, `file` or a `postgresql://` URL. Each run has a new, empty store.
        workers: How many processes share the runs.
        steps: Stop sooner, at the end of the round in which this many steps are reached.
    """
    return campaign(core_target(backend), seconds, seed, workers, steps)
