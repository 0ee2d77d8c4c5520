"""Makes a service's failure short, and finds out whether it happens every time."""

import time
from collections.abc import Iterator

from ..shrinking import shrink, with_fewer
from .implementation import Implementation
from .routes import Tour
from .walk import Failure, Route, replay

_SECONDS = 30
_REPLAYS = 10
_SHORT = 10
_OTHER_VALUES = 8


def shrunk(
    implementation: Implementation, tour: Tour, failure: Failure
) -> tuple[Failure, list[str]]:
    """The shortest failure of the same kind that was found, and what to know about replaying it."""
    end = time.time() + _SECONDS

    def again(route: Route) -> Failure | None:
        found = replay(implementation, route)
        return found if found and found.finding.invariant == failure.finding.invariant else None

    def simpler(each: Failure) -> Iterator[Route]:
        for route in _simpler(implementation, tour, each):
            if time.time() > end:
                return
            if _size(route) < _size(each.route):
                yield route

    smallest = shrink(failure, simpler, again)
    notes = []
    if time.time() > end:
        notes.append(f"Shrinking stopped after {_SECONDS} s, so fewer steps may show it too.")
    repeats = sum(again(smallest.route) is not None for _ in range(_REPLAYS))
    if repeats < _REPLAYS:
        notes.append(
            f"It is flaky: these steps failed in {repeats} of {_REPLAYS} replays. Look for chance, "
            "the time, or data that one service leaves for the next."
        )
    return smallest, notes


def _size(route: Route) -> tuple[int, Route]:
    """Fewer steps are simpler, and then values that are listed earlier."""
    return len(route.choices), route


def _simpler(implementation: Implementation, tour: Tour, failure: Failure) -> Iterator[Route]:
    first, choices = failure.route
    yield tour.shortcut(failure.route)
    steps = zip(choices[:-1], failure.finding.steps, strict=False)
    accepted = [choice for choice, step in steps if not step.get("refused")]
    yield Route(first, (*accepted, *choices[-1:]))
    for fewer in with_fewer(choices):
        yield Route(first, tuple(fewer))
    for earlier in range(first):
        yield Route(earlier, choices)
    yield from _with_other_values(implementation, failure.route)
    if len(choices) <= _SHORT:
        # One step with a larger amount may do for two.
        for place in range(len(choices)):
            without = Route(first, choices[:place] + choices[place + 1 :])
            yield from _with_other_values(implementation, without)


def _with_other_values(implementation: Implementation, route: Route) -> Iterator[Route]:
    """With one step given other arguments or facts."""
    first, choices = route
    for place, choice in enumerate(choices):
        for other in implementation.choices[implementation.moves[choice].event][:_OTHER_VALUES]:
            yield Route(first, (*choices[:place], other, *choices[place + 1 :]))
