"""A user's system as something to fuzz. Unlike the search, it goes beyond the fields' `values`."""

from collections.abc import Iterator
from itertools import product
from random import Random
from typing import Any

from attrs import frozen
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

from ...fsm import Refusal
from ...fsm.declared import Declared
from ...fsm.records import values_of
from ...fsm.value_types import type_of
from ..campaign import machine_round
from ..findings import Finding, FoundError
from ..shrinking import shrink, with_fewer
from ..tally import Tally, transition_name
from ..values import plain
from .drawing import Pool, picked, pools
from .loading import Loaded
from .walk import Choice, Walk, WalkFinding, chosen_move, chosen_start, every_move, walked

_SEEDS = st.integers(0, 2**32)
_STEPS_PER_RULE = 4


@frozen
class SystemTarget:
    loaded: Loaded
    rules_per_run: int = 15

    def tally(self) -> Tally:
        return tally_of(self.loaded.declared)

    def round(self, seed: int, end: float, number: int) -> tuple[Tally, Finding | None]:
        return machine_round(self.machine(), self.rules_per_run, self.tally(), seed, end, number)

    def machine(self) -> Any:
        declared = self.loaded.declared
        rules = {f"send_{event}": _rule(declared, event) for event in declared.movers}
        members = {"loaded": self.loaded, "begin": _beginning(declared), **rules}
        return type("Machine", (_Machine,), members)

    def shrink(self, finding: Finding) -> Finding:
        if not isinstance(finding, WalkFinding) or finding.first is None:
            return finding
        declared = self.loaded.declared
        moves = every_move(declared.inputs)

        def simpler(found: Any) -> Iterator[list[Choice]]:
            choices = [found.first, *found.choices]
            yield from ([found.first, *fewer] for fewer in with_fewer(found.choices))
            for place, choice in enumerate(choices):
                event = moves[choice.number % len(moves)].event
                for other in _plainer(choice, declared.inputs[event] if place else declared.values):
                    yield [*choices[:place], other, *choices[place + 1 :]]

        def replay(choices: list[Choice]) -> Any:
            try:
                if chosen_start(declared, choices[0]) is not None:
                    walked(declared, moves, choices[0], choices[1:])
            except FoundError as found:
                return found.finding
            return None

        return shrink(finding, simpler, replay)


def _plainer(choice: Choice, among: dict[str, tuple[Any, ...]]) -> Iterator[Choice]:
    """With a sample in the place of a drawn value, or with a whole number nearer to a sample."""
    for name, value in choice.drawn.items():
        yield Choice(choice.number, {n: each for n, each in choice.drawn.items() if n != name})
        distance = value - among[name][0] if type(value) is int else 0
        while distance := distance // 2 + (distance < 0 and distance % 2):
            if value - distance in (type_of(among[name]) or ()):
                yield Choice(choice.number, choice.drawn | {name: value - distance})


def tally_of(declared: Declared) -> Tally:
    of_no_machine = [guard.name for guards in declared.guards.values() for guard in guards]
    return Tally.of(declared.tables, of_no_machine)


def _rule(declared: Declared, event: str) -> Any:
    def send(self: _Machine, seed: int, pool: Pool) -> None:
        self.take(event, seed, pool)

    send.__name__ = send.__qualname__ = f"send_{event}"
    return rule(seed=_SEEDS, pool=pools(list(declared.inputs.values())))(send)


def _beginning(declared: Declared) -> Any:
    def begin(self: _Machine, seed: int, pool: Pool) -> None:
        self.take(None, seed, pool)

    return initialize(seed=_SEEDS, pool=pools([declared.values]))(begin)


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

    def take(self, event: str | None, seed: int, pool: Pool) -> None:
        """The event that Hypothesis chose, then a few that have an edge from where that led."""
        declared = self._declared
        random = Random(f"{seed}/{len(self._walk.choices)}/{self._salt}")
        if event is None:
            self._begin(pool, random)
            return
        for _ in range(_STEPS_PER_RULE):
            seed_of_facts = hash((seed, len(self._walk.choices), self._salt)) % 2**32
            number = random.choice(self._worth_trying(event)) + seed_of_facts * len(self._moves)
            held = list(values_of(self._walk.record).values()) if pool else []
            self._step(Choice(number, picked(declared.inputs[event], pool, held, random)))
            near = [
                edge.event
                for table in declared.tables
                for edge in table.edges
                if edge.source in table.states_in(self._walk.record)
            ]
            if not (near := near + list(declared.guards)):
                break
            event = random.choice(near)

    def _worth_trying(self, event: str) -> list[int]:
        """Of a `Many`, only the instances that have an edge for the event, if any does."""
        choices, record = self._choices[event], self._walk.record
        for table in (table for table in self._declared.movers[event] if table.count):
            ready = [n for n in choices if table.has_edge(record, event, self._moves[n].inputs)]
            choices = ready or choices
        return choices

    def _begin(self, pool: Pool, random: Random) -> None:
        declared = self._declared
        free = {name: each for name, each in declared.values.items() if name not in declared.start}
        first = Choice(random.randrange(len(declared.starts)), picked(free, pool, [], random))
        if chosen_start(declared, first) is None:
            first = Choice(first.number, {})
        self._walk = walked(declared, self._moves, first, [])
        self._count_pairs()

    def _step(self, choice: Choice) -> None:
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
        self._count_pairs()

    def _count_pairs(self) -> None:
        if self._tally.pairs:
            self._tally.pairs.update(pairs_of(self._declared, self._walk.record))


def pairs_of(declared: Declared, record: Any) -> list[str]:
    """The states of the first two machines, as a tally names them. A `Many` may be in several."""
    states = [dict.fromkeys(table.states_in(record)) for table in declared.tables[:2]]
    return ["/".join(str(plain(state)) for state in pair) for pair in product(*states)]
