"""A real machine as something to fuzz. Each run has a new one, which is never put back."""

from collections import Counter
from random import Random
from typing import Any

from attrs import frozen
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

from ..campaign import machine_round
from ..findings import Finding, FoundError
from ..shrinking import shrink, with_fewer
from ..systems.walk import Move
from ..tally import Tally
from .chart import callback_name, is_weighted
from .kinds import weight
from .loading import LoadedLive
from .runner import MAX_WEIGHT, Step
from .stories import LiveFinding
from .walk import LiveWalk, Observer

_SEEDS = st.integers(0, 2**32)
_STEPS_PER_RULE = 12
_MAX_PENDING = 12  # Ordering them takes cubic time.


@frozen
class LiveTarget:
    loaded: LoadedLive
    observer: Observer | None = None
    rules_per_run: int = 8

    def tally(self) -> Tally:
        chart = self.loaded.runner.chart
        guards = [spec for each in chart.transitions for spec in each.cond if not is_weighted(spec)]
        return Tally(
            Counter(dict.fromkeys(map(chart.edge_name, chart.edges), 0)),
            Counter(dict.fromkeys(map(callback_name, guards), 0)),
            Counter(),
        )

    def round(self, seed: int, end: float, number: int) -> tuple[Tally, Finding | None]:
        return machine_round(self.machine(), self.rules_per_run, self.tally(), seed, end, number)

    def machine(self) -> Any:
        return type("Machine", (_Machine,), {"target": self})

    def shrink(self, finding: Finding) -> Finding:
        if not isinstance(finding, LiveFinding):
            return finding

        def replay(moves: list[Move]) -> Any:
            walk = LiveWalk(self.loaded.runner)
            try:
                walk.begin(finding.moves[0].inputs)
                for move in moves:
                    if walk.can_take(move.event):
                        walk.take(move)
            except FoundError as found:
                return found.finding
            return None

        with self.loaded.runner.stage:
            return shrink(finding, _shorter, replay)


def _shorter(finding: Any) -> Any:
    return with_fewer(finding.moves[1:]) if finding.steps else ()


class _Machine(RuleBasedStateMachine):
    target: LiveTarget

    def __init__(self, tally: Tally, salt: int) -> None:
        super().__init__()
        self._tally, self._salt = tally, salt
        self._runner = self.target.loaded.runner
        self._random = Random()
        self._walk = LiveWalk(
            self._runner, lambda _, among: self._random.choice(among), self.target.observer
        )

    @initialize(seed=_SEEDS)
    def begin(self, seed: int) -> None:
        self.take(seed)

    @rule(seed=_SEEDS)
    def send_some(self, seed: int) -> None:
        self.take(seed)

    def take(self, seed: int) -> None:
        walk = self._walk
        self._random.seed(f"{seed}/{len(walk.steps)}/{self._salt}")
        with self._runner.stage:
            if not walk.steps:
                walk.begin({})
                self._count(walk.steps[0])
            for _ in range(_STEPS_PER_RULE):
                if not (move := self._next_move()):
                    break
                self._tally.operations[move.event] += 1
                self._count(walk.take(move))

    def _next_move(self) -> Move | None:
        """Mostly one that has a transition from here. None once the state has grown too large."""
        state, chart = self._walk.state, self._runner.chart
        growth = weight(state.fields) - weight(self._walk.steps[0].after.fields)
        if growth > MAX_WEIGHT or len(state.pending.jobs) > _MAX_PENDING:
            return None
        moves = self._runner.moves_from(state)
        events = list(dict.fromkeys(move.event for move in moves))
        near = [edge.event for edge in chart.edges if edge.source in state.active]
        near = [each for each in events if each in near or each not in chart.events]
        if not near and self._walk.steps[-1].is_refused:
            return None
        if events and (not near or self._random.random() < 0.2):
            near = events
        if not near:
            return None
        event = self._random.choice(near)
        return self._random.choice([each for each in moves if each.event == event])

    def _count(self, step: Step) -> None:
        self._tally.transitions.update(map(self._runner.chart.edge_name, step.edges))
        objecting = (spec for spec in step.objections if not is_weighted(spec))
        self._tally.guards.update(
            name for name in map(callback_name, objecting) if name in self._tally.guards
        )
