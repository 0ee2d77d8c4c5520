"""Breadth-first search, for the memory core and for users' systems alike."""

import gc
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import compress
from typing import Any, Generic, TypeVar

from ..fsm.records import identity

S = TypeVar("S", bound=Hashable)
T = TypeVar("T")
# The number of the next state, the reason for a refusal, or `None` for "not followed".
Outcome = int | str | None


class Graph(Generic[S]):
    """States are numbered as they are reached, so a lower number is never further away."""

    def __init__(self, key: Callable[[S], Hashable] | None = None) -> None:
        """Two states are one if they are equal or, given `key`, if their keys are."""
        self._key = key
        self._states: list[S] = []
        self._outcomes: list[list[Outcome]] = []
        self._numbers: dict[Hashable, int] = {}
        self._came_by: list[tuple[int, int] | None] = []
        self.states: Sequence[S] = self._states
        self.outcomes: Sequence[list[Outcome]] = self._outcomes  # By state, then by step.

    def __len__(self) -> int:
        return len(self._numbers)

    def reach(self, state: S, came_by: tuple[int, int] | None = None) -> tuple[int, bool]:
        """The state's number, and whether it is new. `came_by` is a state and a step."""
        key = self._key(state) if self._key else state
        number = self._numbers.setdefault(key, len(self._states))
        if is_new := number == len(self._states):
            self._states.append(state)
            self._came_by.append(came_by)
        return number, is_new

    def grow(self, expand: Callable[[int], Any], stop: Callable[[int], bool]) -> bool:
        """Expand each state in turn. Returns whether it went on until no new state appeared."""
        # Every state stays alive, so the collector's passes over them would only cost time.
        thresholds = gc.get_threshold()
        gc.set_threshold(100_000)
        try:
            number = len(self.outcomes)
            while number < len(self._numbers):
                if stop(number):
                    return False
                self._add_outcomes(expand(number))
                number += 1
        finally:
            gc.set_threshold(*thresholds)
        return True

    def _add_outcomes(self, outcomes: Any) -> None:
        self._outcomes.append(outcomes)

    def number_of(self, state: S) -> int | None:
        return self._numbers.get(state)

    def came_by(self, state: int) -> tuple[int, int] | None:
        """The state and the step by which it was first reached. A start has none."""
        return self._came_by[state]

    def outcome(self, state: int, step: int) -> Outcome:
        return self.outcomes[state][step] if state < len(self.outcomes) else None

    def successors(self, state: int) -> list[int]:
        outcomes = self.outcomes[state] if state < len(self.outcomes) else ()
        return [target for target in outcomes if isinstance(target, int)]

    def answers(self, function: Callable[[S], T]) -> Iterator[T]:
        """What a pure function gives for each state, in order."""
        return map(function, self.states)

    def where(self, test: Callable[[S], object]) -> set[int]:
        return set(compress(range(len(self.states)), self.answers(test)))

    def first_of_each(self, fields: Iterable[str]) -> list[int]:
        """For each combination of these attributes' values, the first state that has it."""
        names, found = list(fields), dict[Hashable, int]()
        for number, state in enumerate(self.states):
            found.setdefault(identity([getattr(state, name) for name in names]), number)
        return list(found.values())

    def unexplored(self) -> set[int]:
        """The states that were not expanded, or that have a step which was not followed."""
        found = set(range(len(self.outcomes), len(self.states)))
        return found | {number for number, each in enumerate(self.outcomes) if None in each}

    def stuck(self) -> Iterator[int]:
        """The states in which every step is refused, or changes nothing."""
        for number, outcomes in enumerate(self.outcomes):
            if all(isinstance(each, str) or each == number for each in outcomes):
                yield number

    def path(self, state: int) -> tuple[int, list[int]]:
        """A starting state, and the fewest steps that lead from it to this one."""
        steps: list[int] = []
        while came_by := self.came_by(state):
            state = came_by[0]
            steps.append(came_by[1])
        return state, steps[::-1]

    def commutes(self, state: int, one: int, other: int) -> bool | None:
        """Whether both orders refuse the same steps and end alike. `None` if that is not known."""
        ends = self._after(state, one, other), self._after(state, other, one)
        return None if None in ends else ends[0] == ends[1]

    def cut_off_from(self, goals: Iterable[int]) -> list[int]:
        """The states from which none of these can be reached, in order."""
        is_linked = bytearray(len(self.states))
        for state in goals:
            is_linked[state] = True
        # Most steps lead to a later state, so one pass backwards leaves few edges to be stored.
        before: dict[int, list[int]] = {}
        for state in reversed(range(len(is_linked))):
            if not is_linked[state]:
                targets = self.successors(state)
                is_linked[state] = any(map(is_linked.__getitem__, targets))
                for target in () if is_linked[state] else targets:
                    before.setdefault(target, []).append(state)
        queue = [state for state in before if is_linked[state]]
        for state in queue:
            for source in before.get(state, ()):
                if not is_linked[source]:
                    is_linked[source] = True
                    queue.append(source)
        return [state for state, linked in enumerate(is_linked) if not linked]

    def _after(self, state: int, *steps: int) -> tuple[int, set[int]] | None:
        refused = set()
        for step in steps:
            outcome = self.outcome(state, step)
            if outcome is None:
                return None
            if isinstance(outcome, int):
                state = outcome
            else:
                refused.add(step)
        return state, refused
