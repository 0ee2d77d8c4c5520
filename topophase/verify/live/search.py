"""Every state that a real machine can reach, and what is true of them."""

import time
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from attrs import evolve

from ...fsm import DeclarationError
from ...fsm.parts import Rule
from ..findings import Finding
from ..graph import Graph, Outcome
from ..liveness import Runs
from ..systems.loading import explained
from ..systems.walk import CRASH, Move
from ..values import shown
from . import stories
from .choices import Choices, every_way
from .kinds import weight
from .observations import Observations
from .outside import Outside, sources_of
from .runner import MAX_WEIGHT, Runner, Step
from .snapshots import CONFIGURATION, HISTORY, PENDING, Snapshot


class Bounds(NamedTuple):
    """The search stops at the first of these that it reaches."""

    states: int
    values: int  # Of any one attribute.
    seconds: float


USUAL = Bounds(states=50_000, values=1000, seconds=60)
DEEP = Bounds(states=1_000_000, values=20_000, seconds=600)
MAX_PENDING = 4
MAX_WAYS = 10_000  # In which the choices of one step can fall.
_REPEATS = 3


class LiveSearch:
    """A step is not followed if it fails. Use it inside `with runner.stage:`."""

    def __init__(self, runner: Runner, bounds: Bounds = USUAL, start: Step | None = None) -> None:
        self.runner = runner
        self.graph: Graph[Snapshot] = Graph()
        self.failures: dict[str, Finding] = {}
        self.seen = Observations()
        self.limits: dict[str, None] = {}  # Where it stopped short.
        self.two_results: dict[str, str] = {}  # In words, by event.
        self._bounds, self._deadline = bounds, time.monotonic() + bounds.seconds
        self._reached_by: list[Step] = []  # By state.
        self._tried: list[list[Move]] = []  # By state, in the order of its outcomes.
        self._values: dict[str, set[Any]] = {}
        self._is_stopped = False

        self.sources = sources_of(runner)
        runner.camera.read = self.sources.read
        self._starts = starts = [start] if start else list(self._ways(runner.start, "make"))
        self._most_weight = MAX_WEIGHT + weight(starts[0].after.fields)
        self.outside = Outside(runner, self.sources, starts[0].after)
        for step in starts:
            self.seen.add(step, None)
            self._reach(step, None)
            self._note_failure([step])
        # From a start that is already wrong, every later failure would be the same one again.
        has_ended = not self.failures and self.graph.grow(self._expand, self._should_stop)
        self.is_complete = has_ended and not self.limits

    def steps_to(self, state: int) -> list[Step]:
        first, later = self.graph.path(state)
        return [self._reached_by[number] for number in [first, *later]]

    def doubts(self) -> list[str]:
        """Reasons to think that the machine can do more than the search saw."""
        watcher = self.runner.stage.watcher
        return [*self.two_results.values(), *watcher.doubts, *self.outside.doubts()]

    def judge(self, rule: Rule) -> bool | None:
        """Whether it holds of the states found. `None` if steps not followed could change that."""
        if rule.kind in ("reachable", "stays_reachable"):
            return self._reachable(rule)
        if rule.is_liveness:
            return self._liveness(rule)
        if rule.name in self.failures:
            return False
        return True if self.is_complete and CRASH not in self.failures else None

    def compare(self, before: Snapshot | None, step: Step) -> None:
        """Note if a step on a new machine ends otherwise than it did in the search."""
        if before is None:
            alike = [each for each in self._starts if each.move == step.move]
            if alike and all(each.after != step.after for each in alike):
                self._note_two_results("make", "`make`", alike[0].after, step.after)
            return
        number = self.graph.number_of(before)
        if number is None or number >= len(self._tried):
            return
        tried = zip(self._tried[number], self.graph.outcomes[number], strict=True)
        ends = [outcome for move, outcome in tried if move == step.move]
        if ends and None not in ends:
            found = [self.graph.states[each] if isinstance(each, int) else before for each in ends]
            if step.after not in found:
                self._note_differing_step(number, step, found[0])

    def _expand(self, number: int) -> list[Outcome]:
        before, runner = self.graph.states[number], self.runner
        outcomes: list[Outcome] = []
        self._tried.append(tried := [])
        for move in runner.moves_from(before):
            if runner.is_foregone(before, move):  # Fuzzing sends these too, and compares.
                tried.append(move)
                outcomes.append(move.event)
                continue
            for step in self._ways(partial(runner.step, before, move), move.event):
                tried.append(step.move)
                outcomes.append(self._follow(number, move, step))
        return outcomes

    def _ways(self, run: Any, event: str) -> Iterator[Step]:
        for count, step in enumerate(every_way(run), 1):
            yield step
            if count == MAX_WAYS:
                self.limits[
                    f"The facts and branches of {event} can fall in over {MAX_WAYS:,} ways, and "
                    "the rest were only fuzzed."
                ] = None
                return

    def _follow(self, number: int, move: Move, step: Step) -> Outcome:
        before = self.graph.states[number]
        if self.seen.add(step, before):
            self._repeat(number, move, step)
        if step.crash or step.broken:
            names = [CRASH] if step.crash else [rule.name for rule in step.broken]
            if any(name not in self.failures for name in names):
                self._note_failure([*self.steps_to(number), step])
            return None
        if step.is_refused and step.after == before:
            return move.event
        if len(step.after.pending.jobs) > MAX_PENDING:
            self.limits[
                f"Delayed events pile up ({step.after.pending.jobs[-1].event}), and steps that "
                f"leave more than {MAX_PENDING} waiting were only fuzzed. `cancel_event` drops one "
                "that is no longer wanted."
            ] = None
            return None
        return self._reach(step, number)

    def _reach(self, step: Step, origin: int | None) -> int:
        came_by = None if origin is None else (origin, len(self.graph.states))
        number, is_new = self.graph.reach(step.after, came_by)
        if is_new:
            self._reached_by.append(step)
            self._count_values(step.after)
        return number

    def _count_values(self, state: Snapshot) -> None:
        for name, key in state.fields:
            values = self._values.setdefault(name, set())
            if key in values or name in (CONFIGURATION, HISTORY, PENDING):
                continue
            values.add(key)
            if len(values) > self._bounds.values:
                self._stop(f"{name} took over {self._bounds.values:,} values", name)
            elif weight(key) > self._most_weight:
                self._stop(f"{name} grew by over {MAX_WEIGHT:,} items or bits", name)

    def _should_stop(self, number: int) -> bool:
        bounds = self._bounds
        if len(self.graph.states) > bounds.states:
            self._stop(f"that is its limit, and {self._widest()} had the most values")
        elif time.monotonic() > self._deadline:
            self._stop(f"{bounds.seconds} s had passed, and {self._widest()} had the most values")
        return self._is_stopped

    def _widest(self) -> str:
        counts = Counter(name for name, _ in {f for s in self.graph.states for f in s.fields})
        return counts.most_common(1)[0][0]

    def _stop(self, why: str, growing: str | None = None) -> None:
        if self._is_stopped:
            return
        self._is_stopped = True
        name = (growing or self._widest()).removeprefix("model.")
        self.limits[
            f"The search stopped at {len(self.graph.states):,} states: {why}. If it grows without "
            f'end and decides nothing, pass ignore=["{name}"]; otherwise bound it, or try --deep.'
        ] = None

    def _repeat(self, number: int, move: Move, step: Step) -> None:
        """Each new kind of step is taken a few more times, to see that it ends the same way."""
        before = self.graph.states[number]
        for _ in range(_REPEATS):
            self.outside.look()
            again = self.runner.step(before, move, Choices(step.move.inputs))
            if again.after != step.after:
                self._note_differing_step(number, again, step.after)

    def _note_differing_step(self, number: int, step: Step, other: Snapshot) -> None:
        way = ", ".join(str(each.move) for each in self.steps_to(number)[1:])
        place = f"{step.move}, {f'after {way}' if way else 'at the start'},"
        self._note_two_results(step.move.event, place, other, step.after)

    def _note_two_results(self, event: str, place: str, one: Snapshot, other: Snapshot) -> None:
        first, second = one.readable(), other.readable()
        ends = [shown(stories.changes(*pair)) for pair in ((second, first), (first, second))]
        what = f": {ends[0]}, and then {ends[1]}" if ends[0] else ""
        self.two_results.setdefault(
            event,
            f"{place} gave two results from one state{what}. Make what varies a fact, or name an "
            "attribute that decides nothing in `ignore`.",
        )

    def _note_failure(self, steps: list[Step]) -> None:
        if finding := stories.failure_in(steps):
            for name in finding.invariants:
                self.failures.setdefault(name, finding)

    def _where(self, rule: Rule) -> set[int] | None:
        """The states of which it holds. `None` if it raised."""
        found = set()
        for number, state in enumerate(self.graph.states):
            try:
                if self.runner.is_true(rule, state):
                    found.add(number)
            except DeclarationError:
                raise
            except Exception as error:
                crash = stories.told(self.steps_to(number), CRASH, CRASH, explained(error))
                self.failures.setdefault(CRASH, evolve(crash, tape=()))
                return None
        return found

    def _liveness(self, rule: Rule) -> bool | None:
        graph, goals = self.graph, self._where(rule)
        starts = {number for number in range(len(graph)) if not graph.came_by(number)}
        sources = self._where(rule.premise) if rule.premise else starts
        if goals is None or sources is None or self.doubts():
            return None
        runs = Runs(graph, lambda state, step: self._tried[state][step].action, self.runner.is_fair)
        lasso, is_whole = runs.without(goals, sorted(sources))
        if not lasso:
            return True if is_whole and self.is_complete and CRASH not in self.failures else None
        steps = self.steps_to(lasso.source)
        got = lasso.in_words(rule, before=len(steps) - 1)
        steps += [
            self.runner.again(graph.states[n], self._tried[n][step]) for n, step in lasso.steps
        ]
        finding = stories.of_rules(steps, [rule], got, {"check": rule.name, "loop": lasso.loop})
        self.failures[rule.name] = evolve(finding, loop=lasso.loop)
        return False

    def _reachable(self, rule: Rule) -> bool | None:
        graph, goals = self.graph, self._where(rule)
        if goals is None:
            return None
        unexplored = set(range(len(graph.states))) if self.doubts() else graph.unexplored()
        if rule.kind == "reachable":
            if goals or unexplored:
                return bool(goals) or None
            got = f"it is false of all {len(graph.states):,} reachable states"
            self.failures[rule.name] = Finding(rule.name, rule.words or rule.name, got, ())
            return False
        if stuck := graph.cut_off_from(goals | unexplored):
            got = "from here, no sequence of events reaches it"
            steps = self.steps_to(stuck[0])
            self.failures[rule.name] = stories.of_rules(steps, [rule], got, {"check": rule.name})
            return False
        return True if self.is_complete and not graph.cut_off_from(goals) else None
