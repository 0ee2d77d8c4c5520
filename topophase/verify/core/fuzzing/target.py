"""The memory core, or a ledger on it, as something to fuzz: which runs make up a round."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from random import Random

from attrs import evolve, frozen

from ...campaign import Report, campaign
from ...findings import Finding, FoundError
from ...tally import Tally
from .. import transfers
from ..transfers import unmodelled
from .backends import checked
from .differential import DifferentialRun, core_tally, replay
from .ledger import LEDGER_PLOTS, LedgerRun, ledger_tally
from .plotting import PLOTS
from .shrinking import shrink_steps
from .walk import SPOILINGS, Runs

Run = Callable[[Random, Tally, str], None]
_ON_FILES = 0.08  # The share of the runs, when no back end is named. They are slower.
_PLOTS_PER_ROUND = 12
_TRANSFERS_PER_ROUND = 10
_ROUNDS_PER_LONG_RUN = 6
_ROUNDS_PER_CROWD = 16


def _wander(random: Random, tally: Tally, backend: str, length: int, full_checks: float) -> None:
    with closing(DifferentialRun(backend, tally, full_checks)) as trial:
        Runs(trial).wander(random, length)
        trial.finish()


def _build_and_break(random: Random, tally: Tally, backend: str, size: int) -> None:
    with closing(DifferentialRun(backend, tally, full_checks=0.08)) as trial:
        Runs(trial).build_and_break(random, size)
        trial.finish()


def _rehearse(random: Random, tally: Tally, backend: str, plot: tuple[str, ...]) -> None:
    with closing(DifferentialRun(backend, tally, full_checks=0.1)) as trial:
        Runs(trial).rehearse(random, plot)
        trial.finish()


def _misuse(random: Random, tally: Tally, backend: str, spoiling: tuple[str, ...]) -> None:
    with closing(DifferentialRun(backend, tally, full_checks=0.02)) as trial:
        Runs(trial).misuse(random, spoiling)
        trial.finish()


def _ledger(random: Random, tally: Tally, backend: str, steps: int | tuple[str, ...]) -> None:
    """`steps` is how many to take, or else a plot."""
    # A ledger's own tally counts why its slots were unknown, in the place of the guards.
    is_own = tally.guards.keys() == ledger_tally().guards.keys()
    with closing(DifferentialRun(backend, None if is_own else tally, full_checks=0.02)) as trial:
        run = LedgerRun(trial, tally if is_own else ledger_tally())
        if isinstance(steps, int):
            run.wander(random, steps)
        else:
            run.rehearse(random, steps)
        trial.finish()


def _core_runs(number: int) -> Iterator[Run]:
    yield partial(_wander, length=12, full_checks=1)
    yield partial(_wander, length=40, full_checks=0.1)
    yield partial(_build_and_break, size=24 if number % 2 else 10)
    for place in range(number * _PLOTS_PER_ROUND, (number + 1) * _PLOTS_PER_ROUND):
        yield partial(_rehearse, plot=PLOTS[place % len(PLOTS)])
    yield from (partial(_misuse, spoiling=each) for each in SPOILINGS[number % 5 :: 5])
    yield partial(_ledger, steps=100 if number % 4 == 2 else 25)
    yield from (partial(_ledger, steps=plot) for plot in LEDGER_PLOTS[number % 2 :: 2])
    for place in range(number * _TRANSFERS_PER_ROUND, (number + 1) * _TRANSFERS_PER_ROUND):
        yield partial(transfers.run, transfers.IN_TURN[place % len(transfers.IN_TURN)])
    if number % _ROUNDS_PER_CROWD == 4:
        yield partial(transfers.run, unmodelled.around_one_record)
    if number % _ROUNDS_PER_LONG_RUN == _ROUNDS_PER_LONG_RUN - 1:
        is_wandering = number // _ROUNDS_PER_LONG_RUN % 2 == 0
        wander = partial(_wander, length=250, full_checks=0.02)
        yield wander if is_wandering else partial(_build_and_break, size=120)


def _ledger_runs(number: int) -> Iterator[Run]:
    yield from (partial(_ledger, steps=steps) for steps in (10, 25, 25, 100, *LEDGER_PLOTS))


@frozen
class MemoryTarget:
    """With no `backend`, most runs are in RAM and some on files."""

    runs: Callable[[int], Iterator[Run]]
    tally: Callable[[], Tally]
    backend: str | None

    def round(self, seed: int, end: float, number: int) -> tuple[Tally, Finding | None]:
        tally = self.tally()
        for place, run in enumerate(self.runs(number)):
            # However short the time, the first run is made: "no failure" must rest on something.
            if time.time() > end and (number or place):
                break
            random = Random(f"{seed}/{number}/{place}")
            is_on_file = random.random() < _ON_FILES
            backend = self.backend or ("file" if is_on_file else "ram")
            try:
                run(random, tally, backend)
            except FoundError as error:
                return tally, evolve(error.finding, is_on_file=backend == "file")
        return tally, None

    def shrink(self, finding: Finding) -> Finding:
        backend = self.backend or ("file" if finding.is_on_file else "ram")
        if isinstance(finding, transfers.TransferFinding):
            return evolve(transfers.shrink(finding, backend), is_on_file=finding.is_on_file)
        shrunk = shrink_steps(finding, backend)
        if self.backend is None and finding.is_on_file and replay(list(shrunk.steps), "ram"):
            return shrink_steps(evolve(shrunk, is_on_file=False), "ram")
        return evolve(shrunk, is_on_file=finding.is_on_file)


def core_target(backend: str | None = None) -> MemoryTarget:
    return MemoryTarget(_core_runs, core_tally, None if backend is None else checked(backend))


def ledger_target(backend: str | None = None) -> MemoryTarget:
    return MemoryTarget(_ledger_runs, ledger_tally, None if backend is None else checked(backend))


def fuzz(
    *,
    seconds: float = 10,
    seed: int = 0,
    backend: str | None = None,
    workers: int = 1,
    steps: int | None = None,
) -> Report:
    """Fuzz the memory core for `seconds`, or until about `steps`. See the report's `failure`.

    It lowers the engine's thresholds in the processes that it runs in, so use no other `Memory` in
    this process meanwhile.

    Args:
        seconds: How long to go on for, not counting the shrinking of a failure.
        seed: The same seed gives the same steps.
        backend: `ram`, `file` or a `postgresql://` URL. By default most runs are in RAM, and some
            on files. Each run has a new, empty store.
        workers: How many processes share the runs.
        steps: Stop sooner, at the end of the round in which this many steps are reached.
    """
    return campaign(core_target(backend), seconds, seed, workers, steps)
