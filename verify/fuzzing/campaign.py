"""Runs the state machine in numbered rounds until the time is up or something fails."""

import itertools
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from random import Random
from unittest import mock

import hypothesis
from attrs import frozen
from hypothesis.internal.conjecture.providers import HypothesisProvider
from hypothesis.stateful import run_state_machine_as_test

from ...engine import arguments as check
from ...engine.instants import duration
from ...models.errors import InvalidInput
from ..findings import Finding, FoundError
from ..parallel import in_order
from .machine import MemoryMachine
from .shrinking import shrink
from .tally import Tally
from .trial import BACKENDS

_ROUND = hypothesis.settings(
    max_examples=30,
    stateful_step_count=7,
    database=None,
    deadline=None,
    derandomize=False,
    phases=[hypothesis.Phase.generate],
    suppress_health_check=list(hypothesis.HealthCheck),
    verbosity=hypothesis.Verbosity.quiet,
)
Round = tuple[Tally, Finding | None]


@frozen
class Report:
    seed: int
    seconds: float
    tally: Tally
    failure: Finding | None

    @property
    def steps(self) -> int:
        return self.tally.steps


def fuzz(
    *,
    seconds: float = 10,
    seed: int = 0,
    backend: str = "ram",
    workers: int = 1,
    steps: int | None = None,
    progress: Callable[[Tally], None] | None = None,
) -> Report:
    """Fuzz the memory core for `seconds`, or until the round in which `steps` is reached.

    The same seed gives the same sequences, however many workers share them.
    """
    duration("seconds", seconds)
    if backend not in BACKENDS:
        raise check.unknown("backend", backend, BACKENDS)
    if check.count("workers", workers) < 1:
        raise InvalidInput("workers must be 1 or more")
    started, tally, failure = time.time(), Tally(), None
    play = partial(_round, seed, backend, started + seconds)
    numbers = itertools.takewhile(lambda _: time.time() < started + seconds, itertools.count())
    with closing(in_order(play, numbers, workers, ahead=2 * workers)) as rounds:
        for counted, failure in rounds:
            tally.add(counted)
            if progress:
                progress(tally)
            if failure or (steps is not None and tally.steps >= steps):
                break
    return Report(seed, time.time() - started, tally, failure and shrink(failure, backend))


def _round(seed: int, backend: str, end: float, number: int) -> Round:
    tally = Tally()
    found: list[Finding] = []

    class Machine(MemoryMachine):
        def __init__(self) -> None:
            super().__init__(backend, tally, salt=hash((seed, number, tally.steps)))

        def take(self, op: str, random: Random) -> None:
            # Stopping with an exception would have Hypothesis replay the run, so the rest idles.
            if found or time.time() > end:
                return
            try:
                super().take(op, random)
            except FoundError as error:
                found.append(error.finding)

    # Hypothesis mixes in constants from whatever modules are loaded, so a seed would not repeat.
    with mock.patch.object(HypothesisProvider, "_maybe_draw_constant", _nothing, create=True):
        run_state_machine_as_test(hypothesis.seed(f"{seed}/{number}")(Machine), settings=_ROUND)
    return tally, next(iter(found), None)


def _nothing(*_: object, **__: object) -> None:
    return None
