"""Breadth-first search, for the memory core and for users' systems alike."""

import gc
from collections.abc import Callable, Hashable, Iterator
from typing import Generic, TypeVar

S = TypeVar("S", bound=Hashable)
# The number of the next state, the reason for a refusal, or `None` for "not followed".
Outcome = int | str | None


class Graph(Generic[S]):
    """States are numbered as they are reached, so a lower number is never further away."""

    def __init__(self, key: Callable[[S], Hashable] | None = None) -> None:
        """Two states are one if they are equal or, given `key`, if their keys are."""
        self._key = key
        self.states: list[S] = []
        self.outcomes: list[list[Outcome]] = []  # By state, then by step.
        self._numbers: dict[Hashable, int] = {}
        self._came_by: list[tuple[int, int] | None] = []

    def reach(self, state: S, came_by: tuple[int, int] | None = None) -> tuple[int, bool]:
        """The state's number, and whether it is new. `came_by` is a state and a step."""
        key = self._key(state) if self._key else state
        number = self._numbers.setdefault(key, len(self.states))
        if is_new := number == len(self.states):
            self.states.append(state)
            self._came_by.append(came_by)
        return number, is_new

    def number_of(self, state: S) -> int | None:
        return self._numbers.get(state)

    def unexplored(self) -> set[int]:
        """The states that were not expanded, or that have a step which was not followed."""
        found = set(range(len(self.outcomes), len(self.states)))
        return found | {number for number, each in enumerate(self.outcomes) if None in each}

    def grow(self, expand: Callable[[int], list[Outcome]], stop: Callable[[int], bool]) -> bool:
        """Expand each state in turn. Returns whether it went on until no new state appeared."""
        # Every state stays alive, so the collector's passes over them would only cost time.
        thresholds = gc.get_threshold()
        gc.set_threshold(100_000)
        try:
            while (number := len(self.outcomes)) < len(self.states):
                if stop(number):
                    return False
                self.outcomes.append(expand(number))
        finally:
            gc.set_threshold(*thresholds)
        return True

    def path(self, state: int) -> tuple[int, list[int]]:
        """A starting state, and the fewest steps that lead from it to this one."""
        steps: list[int] = []
        while came_by := self._came_by[state]:
            state = came_by[0]
            steps.append(came_by[1])
        return state, steps[::-1]

    def commutes(self, state: int, one: int, other: int) -> bool | None:
        """Whether both orders refuse the same steps and end alike. `None` if that is not known."""
        ends = self._after(state, one, other), self._after(state, other, one)
        return None if None in ends else ends[0] == ends[1]

    def leading_to(self, goals: set[int]) -> set[int]:
        """The states from which one of these can be reached."""
        before: list[list[int]] = [[] for _ in self.states]
        for source, target in self.edges():
            before[target].append(source)
        found, queue = set(goals), list(goals)
        for state in queue:
            queue += (new := {each for each in before[state] if each not in found})
            found |= new
        return found

    def edges(self) -> Iterator[tuple[int, int]]:
        for source, outcomes in enumerate(self.outcomes):
            yield from ((source, target) for target in outcomes if isinstance(target, int))

    def _after(self, state: int, *steps: int) -> tuple[int, set[int]] | None:
        refused = set()
        for step in steps:
            outcome = self.outcomes[state][step] if state < len(self.outcomes) else None
            if outcome is None:
                return None
            if isinstance(outcome, int):
                state = outcome
            else:
                refused.add(step)
        return state, refused
