"""Which steps a service is given. They are chosen by the system alone, before the service runs."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from random import Random
from typing import NamedTuple

from ...fsm import Refusal
from ..systems.search import Search
from .implementation import Implementation
from .walk import Route

_STEPS_PER_LEG = 50
_STATES_CLOSE_BY = 20

_LENGTHS = (10, 30, 30, 100, 300)
_WEIGHTS = (1, 20, 20, 400)
_TRIES = 20
_STEPS_WHEN_STUCK = 3


class Leg(NamedTuple):
    route: Route
    new: frozenset[int] = frozenset()  # Which of its steps the tour has not taken before.


class Tour:
    """Every move from every state that the search explored, nearest states first.

    A service can only be made from a starting record, so each leg goes from one by the shortest way
    to a state with moves left. From there it goes on while there are such states close by.
    """

    def __init__(self, implementation: Implementation, search: Search) -> None:
        self._graph = search.graph
        # Moves that differ only in facts that the system never reads are one move to the search.
        # They are listed next to each other, and in the search's order.
        searched = Counter(move.event for move in search.moves)
        self._in_search = [
            number
            for number, move in enumerate(search.moves)
            for _ in range(len(implementation.choices[move.event]) // searched[move.event])
        ]
        self._from_search: dict[int, int] = {}
        for choice, number in enumerate(self._in_search):
            self._from_search.setdefault(number, choice)
        self.steps = len(self._graph.outcomes) * len(self._in_search)

    def legs(self) -> Iterator[Leg]:
        left: dict[int, list[int]] = {}
        for state in range(len(self._graph.outcomes)):
            while self._moves_left(left, state):
                yield self._leg_from(left, state)

    def route_to(self, state: int) -> Route:
        first, steps = self._graph.path(state)
        return Route(first, tuple(self._from_search[step] for step in steps))

    def shortcut(self, route: Route) -> Route:
        """The same last step from the same state, by the shortest way that the search knows."""
        state = route.first
        for choice in route.choices[:-1]:
            if (after := self._after(state, choice)) is None:
                return route
            state = after
        first, approach = self.route_to(state)
        return Route(first, approach + route.choices[-1:])

    def _leg_from(self, left: dict[int, list[int]], state: int) -> Leg:
        first, approach = self.route_to(state)
        choices, new = list(approach), set()
        # Short legs are quick to shrink, but a long approach must be worth its while.
        most = max(_STEPS_PER_LEG, 4 * len(approach))
        while len(choices) < most and (nearest := self._nearest_with_moves(left, state)):
            state, way = nearest
            choices += [*way, left[state].pop()]
            new.add(len(choices) - 1)
            if (after := self._after(state, choices[-1])) is None:
                break
            state = after
        return Leg(Route(first, tuple(choices)), frozenset(new))

    def _nearest_with_moves(
        self, left: dict[int, list[int]], start: int
    ) -> tuple[int, list[int]] | None:
        """A state close by that has moves left, and the way there."""
        queue: list[tuple[int, list[int]]] = [(start, [])]
        seen = {start}
        for state, way in islice(queue, _STATES_CLOSE_BY):
            if self._moves_left(left, state):
                return state, way
            for choice in self._from_search.values():
                if (after := self._after(state, choice)) is not None and after not in seen:
                    seen.add(after)
                    queue.append((after, [*way, choice]))
        return None

    def _moves_left(self, left: dict[int, list[int]], state: int) -> list[int]:
        """To be taken from the end: first those that stay in this state, then those that leave."""
        if state >= len(self._graph.outcomes):
            return []
        if state not in left:
            choices = range(len(self._in_search))
            left[state] = sorted(choices, key=lambda each: self._after(state, each) != state)[::-1]
        return left[state]

    def _after(self, state: int, choice: int) -> int | None:
        """`None` if the search did not follow this move."""
        if state >= len(self._graph.outcomes):
            return None
        outcome = self._graph.outcome(state, self._in_search[choice])
        return state if isinstance(outcome, str) else outcome


def random_route(implementation: Implementation, random: Random) -> Route:
    """A walk for what the tour cannot see: whatever the service remembers and the record does not.

    Even odds would soon reach a final state. So each walk favours some events, and some values for
    each, and that makes long runs of one event likely.
    """
    declared, moves = implementation.declared, implementation.moves
    groups = [_with_a_favourite(choices, random) for choices in implementation.choices.values()]
    weights = [random.choice(_WEIGHTS) for _ in groups]
    share_of_any = random.choice((0.1, 0.3, 0.7))  # The other steps look for a move that works.

    first = random.randrange(len(declared.starts))
    record, stuck = declared.starts[first], 0
    taken: list[int] = []
    for _ in range(random.choice(_LENGTHS)):
        tries = 1 if random.random() < share_of_any else _TRIES
        for attempt in range(tries):
            # The favourites may all be refused here, so the later tries have none.
            (group,) = random.choices(groups, weights if attempt < _TRIES // 2 else None)
            choice = random.choice(group)
            try:
                moved = declared.move(record, *moves[choice])
            except Exception:
                return Route(first, (*taken, choice))  # The walk meets it again, and reports it.
            if not isinstance(moved, Refusal):
                record, stuck = moved[0], 0
                break
        else:
            stuck += tries > 1
        taken.append(choice)
        if stuck == _STEPS_WHEN_STUCK:
            break
    return Route(first, tuple(taken))


def _with_a_favourite(choices: list[int], random: Random) -> list[int]:
    """Half of the time, one of them is repeated until it makes up most of the list."""
    if random.random() < 0.5:
        return choices
    return choices + [random.choice(choices)] * 3 * len(choices)
