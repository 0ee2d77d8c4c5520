"""The fuzz driver: numbered rounds, until time is up.

`rounds` serves every fuzzer. `campaign` plays a target's rounds, and stops at the first failure.
`machine_round` makes a round of a few runs of a Hypothesis state machine.
"""

import itertools
import time
from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from typing import Any, Protocol, TypeVar
from unittest import mock

import hypothesis
from attrs import evolve, frozen
from hypothesis.internal.conjecture.providers import HypothesisProvider
from hypothesis.stateful import RuleBasedStateMachine, run_state_machine_as_test

from ..models import arguments as check
from ..models.errors import InvalidInput
from ..models.instants import duration
from .findings import Finding, FoundError, Json
from .parallel import in_order
from .tally import Tally, unseen

T = TypeVar("T")
_ROUND = hypothesis.settings(
    max_examples=30,
    database=None,
    deadline=None,
    derandomize=False,
    phases=[hypothesis.Phase.generate],
    print_blob=False,  # Under CI it is on, and would add advice to an error that nobody can follow.
    suppress_health_check=list(hypothesis.HealthCheck),
    verbosity=hypothesis.Verbosity.quiet,
)


class Target(Protocol):
    """Something to fuzz. It is sent to the workers, so it must pickle."""

    @property
    def tally(self) -> Callable[[], Tally]:
        """Makes a tally with nothing counted yet."""

    def round(self, seed: int, end: float, number: int) -> tuple[Tally, Finding | None]:
        """A few runs, decided by the seed and the round's number, and cut short at `end`."""

    def shrink(self, finding: Finding) -> Finding: ...


@frozen
class Report:
    """What a fuzz run exercised, and its failure, shrunk, if it had one."""

    seed: int
    seconds: float
    tally: Tally
    failure: Finding | None

    @property
    def steps(self) -> int:
        return self.tally.steps

    def as_json(self) -> Json:
        tally = self.tally
        return {
            "seed": self.seed,
            "steps": self.steps,
            "seconds": round(self.seconds, 3),
            "untaken_transitions": unseen(tally.transitions),
            "silent_guards": unseen(tally.guards),
            "unreached_pairs": unseen(tally.pairs),
            "operations": tally.operations,
            "transitions": tally.transitions,
            "guards": tally.guards,
            "pairs": tally.pairs,
            "failure": self.failure and self.failure.as_json(),
        }


def deadline(seconds: float) -> float:
    """The wall-clock time this far from now, which means the same in every worker."""
    return time.time() + duration("seconds", seconds) / 1e6


def rounds(play: Callable[[int], T], end: float, workers: int = 1) -> Generator[T, None, None]:
    """The results of `play(0)`, `play(1)` and so on, in order. The first is always played."""
    later = itertools.takewhile(lambda _: time.time() < end, itertools.count(1))
    return in_order(play, itertools.chain([0], later), workers, ahead=2 * workers)


def campaign(
    target: Target,
    seconds: float,
    seed: int,
    workers: int = 1,
    steps: int | None = None,
    progress: Callable[[Tally], None] | None = None,
) -> Report:
    """Fuzz for `seconds`, or until the round in which `steps` is reached, and shrink any failure.

    The same seed gives the same sequences, however many workers share them.
    """
    report = first_failure(target, seconds, seed, workers, steps, progress)
    return evolve(report, failure=target.shrink(report.failure)) if report.failure else report


def first_failure(
    target: Target,
    seconds: float,
    seed: int,
    workers: int = 1,
    steps: int | None = None,
    progress: Callable[[Tally], None] | None = None,
) -> Report:
    """As `campaign`, with the failure as it was found."""
    started, end = time.time(), deadline(seconds)
    if check.count("workers", workers) < 1:
        raise InvalidInput("workers must be 1 or more")
    tally, failure = target.tally(), None
    with closing(rounds(partial(target.round, seed, end), end, workers)) as results:
        for counted, failure in results:
            tally.add(counted)
            if progress:
                progress(tally)
            if failure or (steps is not None and tally.steps >= steps):
                break
    return Report(seed, time.time() - started, tally, failure)


def machine_round(
    base: Any, rules_per_run: int, tally: Tally, seed: int, end: float, number: int
) -> tuple[Tally, Finding | None]:
    """`base` is a `RuleBasedStateMachine` class that takes `tally` and `salt`, and has `take`."""
    found: list[Finding] = []

    def begin(self: RuleBasedStateMachine) -> None:
        base.__init__(self, tally=tally, salt=hash((seed, number, tally.steps)))

    def take(self: RuleBasedStateMachine, *arguments: Any) -> None:
        # However short the time, the first round takes a step: "no failure" must rest on something.
        is_over = time.time() > end and (number > 0 or tally.steps > 0)
        # Stopping with an exception would have Hypothesis replay the run, so the rest idles.
        if found or is_over:
            return
        try:
            base.take(self, *arguments)
        except FoundError as error:
            found.append(error.finding)

    machine = hypothesis.seed(f"{seed}/{number}")(
        type("Round", (base,), {"__init__": begin, "take": take})
    )
    settings = hypothesis.settings(_ROUND, stateful_step_count=rules_per_run)
    # Hypothesis mixes in constants from whatever modules are loaded, so a seed would not repeat.
    with mock.patch.object(HypothesisProvider, "_maybe_draw_constant", _nothing, create=True):
        run_state_machine_as_test(machine, settings=settings)
    return tally, found[0] if found else None


def _nothing(*_: object, **__: object) -> None:
    return None
