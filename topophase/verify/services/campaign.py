"""Compares a service with its system: the tour, then random walks, until one fails or time ends."""

import itertools
import multiprocessing
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from random import Random

from attrs import frozen

from ...models.errors import InvalidInput
from ..campaign import Report, deadline
from ..findings import Json
from ..parallel import in_order
from ..systems.fuzzing import tally_of
from ..systems.search import MAX_STATES, Search
from ..systems.walk import every_move
from .implementation import Implementation, InputNames
from .rounds import Addresses, Counts, Round, play, play_in_worker
from .routes import Leg, Tour, random_route
from .shrinking import shrunk
from .walk import DUTIES, Failure

_STEPS_PER_ROUND = 200
_SHARE_FOR_THE_TOUR = 0.8  # Of the time, so that there is always some for random walks.
# No service is toured faster than this, so to search further would only delay the start.
_MOST_STEPS_PER_SECOND = 50_000
_FEWEST_STATES = 1000


@frozen(kw_only=True)
class ServiceReport(Report):
    counts: Counts
    states: int  # How many the search explored.
    tour_steps: int  # How many a whole tour of those has.
    is_complete: bool  # Whether neither the search nor the tour was cut short.
    limits: list[str]  # What was left out, or what to know about the failure.

    @property
    def at_fault(self) -> str | None:
        if not self.failure:
            return None
        return "service" if self.failure.invariant in DUTIES else "system"

    def as_json(self) -> Json:
        return super().as_json() | {
            "states": self.states,
            "tour_steps": self.tour_steps,
            "toured_steps": self.counts.toured,
            "random_steps": self.counts.random_steps,
            "refusals": self.counts.refusals,
            "complete": self.is_complete,
            "limits": self.limits,
            "at_fault": self.at_fault,
        }


def compare(
    implementation: Implementation,
    seconds: float,
    seed: int,
    *,
    random_steps: int | None = None,
    addresses: Addresses | None = None,
    workers: int = 1,
    progress: Callable[[Counts], None] | None = None,
) -> ServiceReport:
    """The same seed gives the same steps, however many workers share them.

    `seconds` leaves out the search and the shrinking. With `random_steps`, it ends after that many.
    Workers need the `addresses`, and with them a failure is also replayed in a new process.
    """
    declared = implementation.declared
    within_reach = int(seconds * _MOST_STEPS_PER_SECOND / len(every_move(declared.inputs)))
    limit = max(within_reach, len(declared.starts) + _FEWEST_STATES)
    search = Search(declared, min(limit, MAX_STATES))
    read = tuple({move.event: tuple(move.inputs) for move in search.moves}.items())
    implementation.list_moves(read)
    tour = Tour(implementation, search)
    counts, started = Counts(tally_of(declared)), time.time()
    finding = next(iter(search.failures.values()), None)
    failure: Failure | None = None
    if not finding:
        # Rounds that have begun are left to end, since to stop a worker could cut `close()` short.
        rounds = itertools.takewhile(
            lambda _: not failure, _rounds(implementation, tour, seconds, seed, random_steps)
        )
        work = partial(play, implementation)
        if addresses and workers > 1:
            work = partial(play_in_worker, addresses, read)
        with closing(in_order(work, rounds, workers, ahead=2 * workers)) as results:
            for counted, found in results:
                if not failure:
                    counts.add(counted)
                    failure = found
                if progress:
                    progress(counts)
    seconds_taken = time.time() - started

    if failure:
        failure, limits = shrunk(implementation, tour, failure)
        finding = failure.finding
        if addresses and failure.is_the_services and not limits:
            limits = _in_a_new_process(addresses, read, failure)
    else:
        limits = [] if finding else list(_left_out(search, tour, counts))
    is_whole = search.is_complete and not search.is_of_samples
    return ServiceReport(
        seed,
        seconds_taken,
        counts.tally,
        finding,
        counts=counts,
        states=len(search.graph.outcomes),
        tour_steps=tour.steps,
        is_complete=not finding and is_whole and counts.toured == tour.steps,
        limits=limits,
    )


def _rounds(
    implementation: Implementation, tour: Tour, seconds: float, seed: int, random_steps: int | None
) -> Iterator[Round]:
    end_of_tour, end = deadline(seconds * _SHARE_FOR_THE_TOUR), deadline(seconds)
    yield from _in_rounds(tour.legs(), end_of_tour, is_tour=True)
    walks = _random_legs(implementation, Random(seed), random_steps)
    yield from _in_rounds(walks, end, is_tour=False)


def _random_legs(implementation: Implementation, random: Random, most: int | None) -> Iterator[Leg]:
    steps = 0
    while most is None or steps < most:
        route = random_route(implementation, random)
        steps += len(route.choices)
        yield Leg(route)


def _in_rounds(legs: Iterable[Leg], end: float, is_tour: bool) -> Iterator[Round]:
    """The first leg is walked however late it is, so that something is always checked."""
    legs = iter(legs)
    yield Round(list(itertools.islice(legs, 1)), is_tour, end=None)
    batch, steps = [], 0
    for leg in legs:
        if time.time() > end:
            return
        batch.append(leg)
        steps += len(leg.route.choices)
        if steps >= _STEPS_PER_ROUND:
            yield Round(batch, is_tour, end)
            batch, steps = [], 0
    yield Round(batch, is_tour, end)


def _left_out(search: Search, tour: Tour, counts: Counts) -> Iterator[str]:
    graph = search.graph
    if counts.toured < tour.steps:
        yield f"Time ran out after {counts.toured:,} of the tour's {tour.steps:,} steps."
    if not search.is_complete:
        yield (
            f"The search explored {len(graph.outcomes):,} of the {len(graph.states):,} states that "
            "it had found when it stopped. Only random walks went further."
        )
    if search.is_of_samples:
        yield "Of each type, only the values at its bounds and around constants were tried."
    if search.out_of_bounds:
        names = ", ".join(sorted(search.out_of_bounds))
        yield f"Only random walks went on from states with {names} outside the listed values."


def _in_a_new_process(addresses: Addresses, read: InputNames, failure: Failure) -> list[str]:
    """What earlier services left in this process can make every replay fail, but not the tape."""
    round_ = Round([Leg(failure.route)], is_tour=False, end=None)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            _, found = pool.apply(play_in_worker, (addresses, read, round_))
        except InvalidInput as error:
            return [f"The tape may not replay: {error}"]
    if found:
        return []
    return [
        "These steps do not fail in a new process, so the tape may not. Look for data that one "
        "service leaves for the next, such as an attribute of the class."
    ]
