"""Runs a Hypothesis state machine in numbered rounds, until time is up or something fails."""

import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import Any, Protocol, TypeVar
from unittest import mock

import hypothesis
from attrs import frozen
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
    suppress_health_check=list(hypothesis.HealthCheck),
    verbosity=hypothesis.Verbosity.quiet,
)


class Target(Protocol):
    """Something to fuzz. It is sent to the workers, so it must pickle."""

    @property
    def rules_per_run(self) -> int: ...

    def tally(self) -> Tally: ...

    def machine(self) -> Any:
        """A `RuleBasedStateMachine` class that takes `tally` and `salt`, and steps in `take`."""

    def shrink(self, finding: Finding) -> Finding: ...


@frozen
class Report:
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


def campaign(
    target: Target,
    seconds: float,
    seed: int,
    workers: int = 1,
    steps: int | None = None,
    progress: Callable[[Tally], None] | None = None,
) -> Report:
    """Fuzz for `seconds`, or until the round in which `steps` is reached.

    The same seed gives the same sequences, however many workers share them.
    """
    duration("seconds", seconds)
    if check.count("workers", workers) < 1:
        raise InvalidInput("workers must be 1 or more")
    started, tally, failure = time.time(), target.tally(), None
    play = partial(_round, target, seed, started + seconds)
    numbers = itertools.takewhile(lambda _: time.time() < started + seconds, itertools.count())
    with closing(in_order(play, numbers, workers, ahead=2 * workers)) as rounds:
        for counted, failure in rounds:
            tally.add(counted)
            if progress:
                progress(tally)
            if failure or (steps is not None and tally.steps >= steps):
                break
    return Report(seed, time.time() - started, tally, failure and target.shrink(failure))


def with_fewer(steps: Sequence[T]) -> Iterator[list[T]]:
    """For shrinking: without half of the steps, and so on down to without one, then any two."""
    size = max(1, len(steps) // 2)
    while size:
        for start in range(0, len(steps), size):
            yield [*steps[:start], *steps[start + size :]]
        size //= 2
    for pair in itertools.combinations(range(len(steps)), 2):
        yield [step for number, step in enumerate(steps) if number not in pair]


def _round(target: Target, seed: int, end: float, number: int) -> tuple[Tally, Finding | None]:
    tally, base = target.tally(), target.machine()
    found: list[Finding] = []

    def begin(self: RuleBasedStateMachine) -> None:
        base.__init__(self, tally=tally, salt=hash((seed, number, tally.steps)))

    def take(self: RuleBasedStateMachine, *arguments: Any) -> None:
        # Stopping with an exception would have Hypothesis replay the run, so the rest idles.
        if found or time.time() > end:
            return
        try:
            base.take(self, *arguments)
        except FoundError as error:
            found.append(error.finding)

    machine = hypothesis.seed(f"{seed}/{number}")(
        type("Round", (base,), {"__init__": begin, "take": take})
    )
    settings = hypothesis.settings(_ROUND, stateful_step_count=target.rules_per_run)
    # Hypothesis mixes in constants from whatever modules are loaded, so a seed would not repeat.
    with mock.patch.object(HypothesisProvider, "_maybe_draw_constant", _nothing, create=True):
        run_state_machine_as_test(machine, settings=settings)
    return tally, next(iter(found), None)


def _nothing(*_: object, **__: object) -> None:
    return None
