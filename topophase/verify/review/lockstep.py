"""Searches two versions in lockstep, for the steps on which they disagree.

Both versions get the same events, arguments and facts. The search goes on after their data has come
apart, since a changed effect can make a later step possible. It stops where only one accepts.
"""

from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from ...fsm.parts import Ranges
from ..findings import Json
from ..graph import Graph, Outcome
from ..systems.walk import Move, every_move
from ..values import plain
from .change import Kind
from .predicted import NOT_KNOWN
from .runnable import Result, Runnable, RunnableSystem
from .tried import Tried


class Pair(NamedTuple):
    """What each version made of one step."""

    old: Result
    new: Result

    @property
    def move(self) -> Move:
        return Move(self.new.move.event, self.old.move.inputs | self.new.move.inputs)


class Divergence(NamedTuple):
    kind: Kind
    run: list[Pair]  # The start, and each step up to the one on which the two disagree.
    had_come_apart: bool  # Their data or states already differed before that step.


class Versions:
    """Takes a step on both, and says how the results differ."""

    def __init__(self, old: Runnable, new: Runnable) -> None:
        self.old, self.new = old, new
        self._seen: dict[Hashable, tuple[set[str], set[str]]] = {}

    def key(self, pair: Pair) -> Hashable:
        return self.old.key(pair.old.state), self.new.key(pair.new.state)

    def starts(self, given: Iterable[Json] | None) -> list[Pair]:
        """A `System` starts from each of the `given` records' fields, and a `Live` from `make`."""
        if given is None:
            with self.old.running():
                before = self.old.starts()
            with self.new.running():
                return list(_alike(before, self.new.starts()))
        given, results = list(given), []
        for version in (self.old, self.new):
            assert isinstance(version, RunnableSystem)
            with version.running():
                results.append([version.start(each) for each in given])
        return list(map(Pair, *results))

    def take(self, before: Pair, moves: list[Move], facts: Ranges) -> Iterator[Pair]:
        results = []
        for version, state in ((self.old, before.old.state), (self.new, before.new.state)):
            with version.running():
                results.append([version.take(state, move, facts) for move in moves])
        for was, now in zip(*results, strict=True):
            yield from _alike(was, now)

    def differences(self, before: Pair | None, step: Pair) -> list[Kind]:
        old, new = step
        if NOT_KNOWN in (old.crash, new.crash):
            return []
        was_taken, is_taken = (not (each.refusal or each.crash) for each in step)
        if was_taken != is_taken:
            return ["permitted" if is_taken else "refused"]
        if bool(old.crash) != bool(new.crash):
            return ["redirected"]  # One refuses, and the other raises.
        if old.crash or old.state is None:
            return []
        found: list[Kind] = []
        if before and self._refuses_broken and bool(old.broken) != bool(new.broken):
            found.append("permitted" if old.broken else "refused")
        machines, fields = self.apart(step)
        earlier_machines, earlier_fields = self.apart(before) if before else (set(), set())
        if machines - earlier_machines:
            found.append("redirected")
        elif fields - earlier_fields:
            found.append("data")
        return found

    def can_go_on(self, before: Pair | None, step: Pair) -> bool:
        old, new = step
        if old.crash or new.crash or old.state is None or new.state is None:
            return False
        is_stopped = before and self._refuses_broken and (old.broken or new.broken)
        return bool(old.refusal) == bool(new.refusal) and not is_stopped

    def apart(self, pair: Pair) -> tuple[set[str], set[str]]:
        """The machines, and the fields, that both versions have and that differ."""
        key = self.key(pair)
        if key not in self._seen:
            old, new = pair.old.state, pair.new.state
            self._seen[key] = (
                _differing(self.old.active(old), self.new.active(new)),
                _differing(self.old.fields(old), self.new.fields(new)),
            )
        return self._seen[key]

    @cached_property
    def _refuses_broken(self) -> bool:
        """`System.step` refuses what would break an invariant. A real machine does not."""
        return isinstance(self.new, RunnableSystem)


def _differing(one: Json, other: Json) -> set[str]:
    return {name for name in one.keys() & other.keys() if one[name] != other[name]}


def _alike(was: list[Result], now: list[Result]) -> Iterator[Pair]:
    """The results that got the same answer to each fact that both asked for."""
    if len(was) == len(now) == 1:
        yield Pair(was[0], now[0])
        return
    answers = [plain(each.move.inputs) for each in was]
    for new in now:
        asked = plain(new.move.inputs)
        yield from (
            Pair(old, new) for old, a in zip(was, answers, strict=True) if not _differing(a, asked)
        )


class LockstepSearch:
    """Breadth first, so the first divergence of each sort has the shortest run."""

    def __init__(self, versions: Versions, tried: Tried, steps: int, is_bounded: bool) -> None:
        """It takes about so many `steps`. If `is_bounded`, it stays within the listed values."""
        self._versions, self._tried, self._is_bounded = versions, tried, is_bounded
        self._moves = every_move(tried.events)
        self._steps_left = steps
        self._sorts: set[Any] = set()
        self.graph: Graph[Any] = Graph(versions.key)
        self.divergences: list[Divergence] = []
        self.left_bounds: set[str] = set()  # The fields that a step took outside their values.
        self.has_gaps = False  # A spec file could not answer for some step.

        for start in versions.starts(tried.starts):
            if is_bounded or not (start.old.broken and start.new.broken):
                self._note(None, start)
        self.is_complete = self.graph.grow(self._expand, stop=lambda _: self._steps_left <= 0)
        self.is_complete &= not tried.is_cut

    def _expand(self, number: int) -> list[Outcome]:
        before, versions = self.graph.states[number], self._versions
        due = [*versions.new.due(before.new.state), *versions.old.due(before.old.state)]
        moves = self._moves + [Move(name, {}) for name in dict.fromkeys(due)]
        for step in versions.take(before, moves, self._tried.facts):
            self._steps_left -= 1
            is_unchanged = step.old.state is before.old.state and step.new.state is before.new.state
            if not (is_unchanged and step.old.refusal and step.new.refusal):
                self._note(number, step)
        return []  # Only the ways to states are needed, and not the graph's other edges.

    def _note(self, origin: int | None, step: Pair) -> None:
        versions = self._versions
        before = None if origin is None else self.graph.states[origin]
        self.has_gaps |= NOT_KNOWN in (step.old.crash, step.new.crash)
        for kind in versions.differences(before, step):
            had_come_apart = before is not None and any(versions.apart(before))
            sort = kind, step.new.move.event, repr([s.transitions for s in step]), had_come_apart
            if sort not in self._sorts:
                self._sorts.add(sort)
                run = [*self._run_to(origin), step]
                self.divergences.append(Divergence(kind, run, had_come_apart))
        if not versions.can_go_on(before, step):
            return
        beyond = {*versions.old.beyond(step.old.state), *versions.new.beyond(step.new.state)}
        if beyond and self._is_bounded and origin is not None:
            self.left_bounds |= beyond
        else:
            self.graph.reach(step, None if origin is None else (origin, len(self.graph)))

    def _run_to(self, state: int | None) -> list[Pair]:
        if state is None:
            return []
        first, later = self.graph.path(state)
        return [self.graph.states[number] for number in [first, *later]]
