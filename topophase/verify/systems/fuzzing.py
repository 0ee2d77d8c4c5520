"""A user's system as something to fuzz. Unlike the search, it goes beyond the fields' `values`."""

from random import Random
from typing import Any

from attrs import frozen
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

from ...fsm import Refusal
from ...fsm.declared import Declared
from ..findings import Finding, FoundError
from ..shrinking import shrink, with_fewer
from ..tally import Tally, transition_name
from ..values import plain
from .loading import Loaded
from .walk import Walk, WalkFinding, chosen_move, every_move, walked

_SEEDS = st.integers(0, 2**32)
_STEPS_PER_RULE = 4


@frozen
class SystemTarget:
    loaded: Loaded
    rules_per_run: int = 15

    def tally(self) -> Tally:
        return Tally.of(self.loaded.declared.tables)

    def machine(self) -> Any:
        declared = self.loaded.declared
        rules = {f"send_{event}": _rule(event) for event in declared.movers}
        return type("Machine", (_Machine,), {"loaded": self.loaded, **rules})

    def shrink(self, finding: Finding) -> Finding:
        if not isinstance(finding, WalkFinding) or finding.first is None:
            return finding
        declared, first = self.loaded.declared, finding.first
        moves = every_move(declared.inputs)

        def replay(choices: list[int]) -> Any:
            try:
                walked(declared, moves, first, choices)
            except FoundError as found:
                return found.finding
            return None

        return shrink(finding, lambda each: with_fewer(each.choices), replay)


def _rule(event: str) -> Any:
    def send(self: _Machine, seed: int) -> None:
        self.take(event, seed)

    send.__name__ = send.__qualname__ = f"send_{event}"
    return rule(seed=_SEEDS)(send)


class _Machine(RuleBasedStateMachine):
    loaded: Loaded

    def __init__(self, tally: Tally, salt: int) -> None:
        super().__init__()
        self._tally, self._salt = tally, salt
        self._declared = self.loaded.declared
        self._moves = every_move(self._declared.inputs)
        self._choices: dict[str, list[int]] = {event: [] for event in self._declared.movers}
        for number, move in enumerate(self._moves):
            self._choices[move.event].append(number)
        self._walk = Walk(self._declared, None)

    @initialize(seed=_SEEDS)
    def begin(self, seed: int) -> None:
        self.take(None, seed)

    def take(self, event: str | None, seed: int) -> None:
        """The event that Hypothesis chose, then a few that have an edge from where that led."""
        random = Random(f"{seed}/{len(self._walk.choices)}/{self._salt}")
        if event is None:
            first = random.randrange(len(self._declared.starts))
            self._walk = walked(self._declared, self._moves, first, [])
            self._count_pair()
            return
        for _ in range(_STEPS_PER_RULE):
            seed_of_facts = hash((seed, len(self._walk.choices), self._salt)) % 2**32
            self._step(random.choice(self._choices[event]) + seed_of_facts * len(self._moves))
            record = self._walk.record
            tables = self._declared.tables
            near = [e.event for t in tables for e in t.edges if e.source == getattr(record, t.name)]
            if not near:
                break
            event = random.choice(near)

    def _step(self, choice: int) -> None:
        move = chosen_move(self._declared, self._moves, choice)
        self._tally.operations[move.event] += 1
        self._walk.choices.append(choice)
        moved = self._walk.take(move)
        if isinstance(moved, Refusal):
            self._tally.guards.update(moved.guards)
            return
        _, edges = moved
        for table, edge in edges:
            name = transition_name(table.name, edge.source, edge.event, edge.target)
            self._tally.transitions[name] += 1
        self._count_pair()

    def _count_pair(self) -> None:
        if self._tally.pairs:
            self._tally.pairs[pair_of(self._declared, self._walk.record)] += 1


def pair_of(declared: Declared, record: Any) -> str:
    """The states of the first two machines, as a tally names them."""
    return "/".join(str(plain(getattr(record, table.name))) for table in declared.tables[:2])
