"""The memory core as something to fuzz."""

from functools import partialmethod
from typing import Any

from attrs import frozen

from ...campaign import Report, campaign
from ...findings import Finding
from ...tally import Tally
from .backends import checked
from .differential import core_tally
from .machine import MemoryMachine
from .shrinking import shrink


@frozen
class CoreTarget:
    backend: str = "ram"
    rules_per_run: int = 7

    def tally(self) -> Tally:
        return core_tally()

    def machine(self) -> Any:
        begin = partialmethod(MemoryMachine.__init__, backend=self.backend)
        return type("Machine", (MemoryMachine,), {"__init__": begin})

    def shrink(self, finding: Finding) -> Finding:
        return shrink(finding, self.backend)


def fuzz(
    *,
    seconds: float = 10,
    seed: int = 0,
    backend: str = "ram",
    workers: int = 1,
    steps: int | None = None,
) -> Report:
    """Fuzz the memory core for `seconds`, or until about `steps`. See the report's `failure`."""
    return campaign(CoreTarget(checked(backend)), seconds, seed, workers, steps)
