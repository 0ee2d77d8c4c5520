"""One round of a comparison: a few walks, each with a new service, here or in a worker."""

import signal
import sys
import time
from collections import Counter
from contextlib import redirect_stdout
from functools import cache
from typing import NamedTuple

from attrs import Factory, define

from ...fsm import Refusal
from ...models.errors import InvalidInput
from ..findings import FoundError
from ..systems.fuzzing import pairs_of, tally_of
from ..tally import Tally, transition_name
from .implementation import Implementation, InputNames
from .loading import load_both
from .routes import Leg
from .walk import Failure, Route, ServiceWalk

Addresses = tuple[str, str]  # Of the system, and of its implementation.


class Round(NamedTuple):
    legs: list[Leg]
    is_tour: bool
    end: float | None  # When to stop, even in the middle of a leg.


@define
class Counts:
    tally: Tally
    refusals: Counter[str] = Factory(Counter)  # The service's, by the type of exception.
    toured: int = 0  # Each move from each state counts once.
    random_steps: int = 0

    def add(self, other: "Counts") -> None:
        self.tally.add(other.tally)
        self.refusals.update(other.refusals)
        self.toured += other.toured
        self.random_steps += other.random_steps


def play(implementation: Implementation, round_: Round) -> tuple[Counts, Failure | None]:
    counts = Counts(tally_of(implementation.declared))
    for leg in round_.legs:
        if _is_over(round_):
            break
        if failure := _play_leg(implementation, round_, leg, counts):
            return counts, failure
    return counts, None


def _is_over(round_: Round) -> bool:
    return round_.end is not None and time.time() > round_.end


def _play_leg(
    implementation: Implementation, round_: Round, leg: Leg, counts: Counts
) -> Failure | None:
    declared, tally = implementation.declared, counts.tally
    first, choices = leg.route
    walk, taken = ServiceWalk(implementation, declared.starts[first]), 0
    try:
        with walk:
            walk.begin()
            if tally.pairs:
                tally.pairs.update(pairs_of(declared, walk.record))
            for choice in choices:
                move = implementation.moves[choice]
                taken += 1
                tally.operations[move.event] += 1
                moved = walk.take(move)
                if isinstance(moved, Refusal):
                    tally.guards.update(moved.guards)
                else:
                    tally.transitions.update(
                        transition_name(table.name, edge.source, edge.event, edge.target)
                        for table, edge in moved[1]
                    )
                    if tally.pairs:
                        tally.pairs.update(pairs_of(declared, walk.record))
                if _is_over(round_):
                    break
    except FoundError as found:
        return Failure(found.finding, Route(first, choices[:taken]))
    finally:
        counts.refusals.update(walk.refusals)
        if round_.is_tour:
            counts.toured += sum(step < taken for step in leg.new)
        else:
            counts.random_steps += taken
    return None


def play_in_worker(
    addresses: Addresses, read: InputNames, round_: Round
) -> tuple[Counts, Failure | None]:
    """A class need not pickle, so a worker loads it again."""
    # After Ctrl-C the pool terminates its workers. As an exception, that lets `close()` run.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with redirect_stdout(sys.stderr):
            return play(_load_once(addresses, read), round_)
    except KeyboardInterrupt:
        sys.exit()
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


@cache
def _load_once(addresses: Addresses, read: InputNames) -> Implementation:
    try:
        _, implementation = load_both(*addresses)
    except InvalidInput as error:
        raise InvalidInput(f"in a second process, {error}") from None
    implementation.list_moves(read)
    return implementation
