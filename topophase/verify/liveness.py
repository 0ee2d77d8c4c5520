"""Finds a run that ends, or loops for ever, without reaching a goal.

A run goes on for as long as any event is possible. It can loop only within a strongly connected
component of the states in which the goal is false. Weak fairness rules such a component out if a
fair event is possible in all of its states, and none of its steps is that event.
"""

import heapq
from array import array
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from attrs import frozen

from ..fsm import source
from ..fsm.parts import Rule
from .graph import Graph

Step = tuple[int, int]  # A state, and the number of one of its outcomes.


class Action(NamedTuple):
    """What fairness is about: an event, for one instance."""

    event: str
    who: Hashable = None


class Lasso(NamedTuple):
    source: int  # The state from which the goal is owed.
    steps: list[Step]  # From there.
    loop: int  # How many of the last steps repeat. With 0, the run ends.
    passed_over: list[str]  # The events that stay possible all through the loop, and never happen.

    def in_words(self, rule: Rule, before: int) -> str:
        """`before` is the number of steps that lead to `source`."""
        last = before + len(self.steps)
        said = "the run ends without it, since no event is possible"
        if self.loop:
            steps = f"steps {last - self.loop + 1} to {last}" if self.loop > 1 else f"step {last}"
            said = f"{steps} can repeat for ever without it"
        if rule.premise:
            when = f"after step {before}" if before else "at the start"
            goal = source.name_of(rule.test)
            said = f"`{source.name_of(rule.premise.test)}` holds {when}, and {said}"
            said = said.replace("without it", f"without `{goal}`")
        if self.passed_over:
            names = " or ".join(self.passed_over)
            said += f"; if {names} cannot be put off for ever, list it in `fair`"
        return said


@frozen
class Runs:
    """`may_be_accepted` says if a refused step could succeed with values that were not tried."""

    graph: Graph[Any]
    action: Callable[[int, int], Action]
    is_fair: Callable[[str], bool]
    may_be_accepted: Callable[[int, int], bool] = lambda state, step: False

    def without(self, goals: Collection[int], sources: Iterable[int]) -> tuple[Lasso | None, bool]:
        """A run from one of `sources` that never reaches a goal, and whether all runs were seen."""
        owing = [state for state in sources if state not in goals]
        unexplored, is_whole = self.graph.unexplored(), True
        traps: dict[int, set[int]] = {}  # For each state, the component that a run can stay in.
        for component in _components(self.graph, owing, goals):
            is_whole = is_whole and unexplored.isdisjoint(component)
            if self._is_trap(component):
                inside = {*component}
                traps |= dict.fromkeys(component, inside)
        if not traps:
            return None, is_whole
        first, stem, entry = self._nearest(owing, goals, traps)
        loop = self._loop(entry, traps[entry]) if self.possible(entry) else []
        always = [self.possible(state) for state, _ in loop]
        waiting = set.intersection(*always) - {self.action(*step) for step in loop} if loop else ()
        return Lasso(first, stem + loop, len(loop), sorted({a.event for a in waiting})), is_whole

    def possible(self, state: int) -> set[Action]:
        """A step that was not followed counts, so no run is wrongly taken to end or be fair."""
        return {
            self.action(state, step)
            for step, outcome in enumerate(self.graph.outcomes[state])
            if not isinstance(outcome, str) or self.may_be_accepted(state, step)
        }

    def _is_trap(self, component: list[int]) -> bool:
        first = component[0]
        if first >= len(self.graph.outcomes):
            return False
        if len(component) == 1 and first not in (targets := self.graph.successors(first)):
            return not targets and not self.possible(first)
        inside = {*component}
        owed = {action for action in self.possible(first) if self.is_fair(action.event)}
        for state in component:
            if not owed:
                break
            owed &= self.possible(state)
            owed -= {self.action(*step) for step, _ in self._steps(state, inside.__contains__)}
        return not owed

    def _steps(self, state: int, is_allowed: Callable[[int], bool]) -> Iterator[tuple[Step, int]]:
        outcomes = self.graph.outcomes[state] if state < len(self.graph.outcomes) else ()
        for step, target in enumerate(outcomes):
            if isinstance(target, int) and is_allowed(target):
                yield (state, step), target

    def _nearest(
        self, sources: list[int], goals: Collection[int], traps: Collection[int]
    ) -> tuple[int, list[Step], int]:
        """The source, the steps and the trap that make the shortest stem, counted from a start."""
        depths = array("i")
        for state in range(max(sources) + 1):
            came_by = self.graph.came_by(state)
            depths.append(depths[came_by[0]] + 1 if came_by else 0)
        # Of two ways of one length, the one that owes the goal for longer tells more.
        heap = [(depths[state], depths[state], state, (-1, -1)) for state in sources]
        heapq.heapify(heap)
        reached: dict[int, Step] = {}
        while True:
            length, since, state, last = heapq.heappop(heap)
            if state in reached:
                continue
            reached[state] = last
            if state in traps:
                stem = _way_back(reached, state)
                return stem[0][0] if stem else state, stem, state
            for step, target in self._steps(state, lambda each: each not in goals):
                if target not in reached:
                    heapq.heappush(heap, (length + 1, since, target, step))

    def _loop(self, entry: int, inside: set[int]) -> list[Step]:
        """Each fair event happens on the way round, or is impossible somewhere."""
        owed = {action for action in self.possible(entry) if self.is_fair(action.event)}
        loop: list[Step] = []
        state = entry

        def still_owed(step: Step, target: int) -> set[Action]:
            return owed & self.possible(target) - {self.action(*step)}

        def pays_some(step: Step, target: int) -> bool:
            return still_owed(step, target) != owed

        while owed:
            steps, state = self._way(state, inside, pays_some)
            owed = still_owed(steps[-1], state)
            loop += steps
        if state != entry or not loop:
            loop += self._way(state, inside, lambda _, target: target == entry)[0]
        return loop

    def _way(
        self, start: int, inside: set[int], is_last: Callable[[Step, int], bool]
    ) -> tuple[list[Step], int]:
        """The fewest steps, at least one, that end with such a step; and where they lead."""
        reached, queue = {start: (-1, -1)}, [start]
        for state in queue:
            for step, target in self._steps(state, inside.__contains__):
                if is_last(step, target):
                    return [*_way_back(reached, state), step], target
                if target not in reached:
                    reached[target] = step
                    queue.append(target)
        raise AssertionError("every step of a component can be reached from all of it")


def _way_back(reached: dict[int, Step], state: int) -> list[Step]:
    steps = []
    while (last := reached[state])[0] >= 0:
        steps.append(last)
        state = last[0]
    return steps[::-1]


def _components(graph: Graph[Any], roots: list[int], goals: Collection[int]) -> Iterator[list[int]]:
    """Tarjan's algorithm, without recursion, on what `roots` reach without passing a goal."""
    done = len(graph.states) + 1  # Higher than any place on the stack, so it lowers nothing.
    low = array("i", [0]) * len(graph.states)  # Zero for a state that was not visited.
    for goal in goals:
        low[goal] = done
    stack: list[int] = []

    def visit(state: int) -> tuple[int, int, Iterator[int]]:
        stack.append(state)
        low[state] = len(stack)
        return state, len(stack), iter(graph.successors(state))

    for root in roots:
        path = [] if low[root] else [visit(root)]
        while path:
            state, place, targets = path[-1]
            for target in targets:
                if not low[target]:
                    path.append(visit(target))
                    break
                low[state] = min(low[state], low[target])
            else:
                path.pop()
                if low[state] < place:
                    low[path[-1][0]] = min(low[path[-1][0]], low[state])
                    continue
                component = stack[place - 1 :]
                del stack[place - 1 :]
                for each in component:
                    low[each] = done
                yield component


class Seen(NamedTuple):
    """One state of a run that a tape has played, and the step that led to it."""

    key: Hashable
    action: Action | None  # `None` at the start, and after a refusal.
    holds: Callable[[Rule], bool]
    possible: Callable[[], set[Action]]


def is_counterexample(
    rule: Rule, run: Sequence[Seen], loop: int, is_fair: Callable[[str], bool]
) -> bool:
    """Whether this very run breaks the rule, if its last `loop` steps repeat for ever."""
    reached = [number for number, state in enumerate(run) if state.holds(rule)]
    since = reached[-1] + 1 if reached else 0
    is_owed = any(each.holds(rule.premise) for each in run[since:]) if rule.premise else not reached
    if not is_owed or since > len(run) - 1 - loop:
        return False
    if not loop:
        return not run[-1].possible()
    taken = {each.action for each in run[-loop:]}
    if None in taken or run[-1].key != run[-1 - loop].key:
        return False
    waiting = set.intersection(*(each.possible() for each in run[-loop:])) - taken
    return not any(is_fair(action.event) for action in waiting)
