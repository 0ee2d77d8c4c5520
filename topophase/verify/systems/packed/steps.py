"""Expands a packed state, from what earlier steps have shown."""

from array import array
from collections.abc import Callable
from typing import Any

from ....fsm import DeclarationError, Refusal
from ....fsm.declared import Declared
from ....fsm.effects import Taken
from ....fsm.parts import Rule
from ....fsm.records import identity
from ...graph import Outcome
from ..walk import Move
from .graph import IS_REFUSED, NOT_FOLLOWED, PackedGraph
from .groups import Group, grouped
from .layout import CannotPackError
from .memo import REFUSED, Answers, Memo, MoveMemo
from .stand_ins import GiveUp

_FIRST_GROUPING = 256  # After this many states, and again each time that they grow fourfold.

# Takes a step for real: from the state with this number and record, and by the move with this
# number. It is also given any state invariant that was just seen to break there.
Take = Callable[[int, Any, int, list[Rule]], Outcome]


class KnownSteps:
    """Only an ordinary step gets into a memo.

    One that breaks an invariant, leaves the listed values or raises is taken for real each time.
    """

    def __init__(
        self, declared: Declared, graph: PackedGraph, moves: list[Move], take: Take
    ) -> None:
        self._declared, self._graph, self._moves, self._take = declared, graph, moves, take
        self._memos = [MoveMemo(graph.memos) for _ in moves]
        self._edges: dict[object, list[Taken]] = {}  # By the memo of their effect.
        self._of_steps = [rule for rule in declared.rules if rule.kind == "step"]
        self._of_states = [
            (rule, Answers(graph.memos, rule.holds).of)
            for rule in declared.rules
            if rule.kind == "state"
        ]
        self._unpacked = -1  # The state whose record is `_before`.
        self._before: Any = None
        self._refusals = array("i", [IS_REFUSED]) * len(moves)
        self._groups: list[Group] = []
        self._next_grouping = 0

    def expand(self, number: int) -> "array[int]":
        if number == self._next_grouping:
            self._regroup()
        if self._graph.memos.has_grown:
            self._refresh()
        state, number_of = self._graph.packed[number], self._graph.numbers.get
        row, later = self._refusals[:], []
        for group in self._groups:
            accepted = group.known.get(state & group.mask)
            for step, change in group.find(state) if accepted is None else accepted:
                if change is None or (target := number_of(state ^ change)) is None:
                    later.append((step, change))
                else:
                    row[step] = target
        if later:
            later.sort()  # So that new states are numbered as in the plain search.
            for step, change in later:
                if change is None:
                    row[step] = self._learn(number, step)
                elif (target := number_of(state ^ change)) is None:
                    row[step] = self._arrive(state ^ change, number, step)
                else:
                    row[step] = target
        return row

    def _regroup(self) -> None:
        self._graph.memos.room += sum(len(group.known) for group in self._groups)
        self._groups = grouped(self._graph.memos, self._memos, self._graph.packed)
        self._next_grouping = 4 * self._next_grouping or _FIRST_GROUPING

    def _refresh(self) -> None:
        self._graph.memos.has_grown = False
        for group in self._groups:
            group.refresh()

    def _arrive(self, state: int, source: int, step: int) -> int:
        """A state invariant is asked once of each state, when that is new."""
        broken = []
        try:
            for rule, holds in self._of_states:
                if not holds(state):
                    broken.append(rule)
        except (DeclarationError, CannotPackError):
            raise
        except Exception:
            return self._really(source, step, [])
        if broken:
            return self._really(source, step, broken)
        return self._graph.add(state, source, step)

    def _really(self, number: int, step: int, broken: list[Rule]) -> int:
        if self._unpacked != number:
            self._unpacked, self._before = number, self._graph.states[number]
        outcome = self._take(number, self._before, step, broken)
        if isinstance(outcome, int):
            return outcome
        return NOT_FOLLOWED if outcome is None else IS_REFUSED

    def _learn(self, number: int, step: int) -> int:
        """Take the step for real. Keep what it shows, if a watched run ends in the same way."""
        graph, memo, move = self._graph, self._memos[step], self._moves[step]
        state, code = graph.packed[number], self._really(number, step, [])
        if code == NOT_FOLLOWED:
            return code
        of_effect = memo.of_guards.find(state)
        if of_effect is None and memo.of_guards.is_worth_watching():
            of_effect = self._learn_guards(state, memo, move, code)
        if type(of_effect) is Memo and code >= 0 and of_effect.find(state) is None:
            self._learn_effect(state, of_effect, move, graph.packed[code])
        return code

    def _learn_guards(self, state: int, memo: MoveMemo, move: Move, code: int) -> object:
        choose, watcher = self._declared.choose, self._graph.memos.watcher
        watched = watcher.run(lambda record: choose(record, *move), state, may_copy=False)
        edges, reads = watched or (None, None)
        if isinstance(edges, Refusal) and code == IS_REFUSED:
            result: object = REFUSED
        elif code >= 0 and isinstance(edges, list) and self._chooses(edges, move):
            result = memo.of_effect(edge for _, edge in edges)
            self._edges[result] = edges
        else:
            result = reads = None
        memo.of_guards.keep(state, reads, result)
        return result

    def _chooses(self, edges: list[Taken], move: Move) -> bool:
        try:
            real = self._declared.choose(self._before, *move)
        except Exception:
            return False
        return isinstance(real, list) and [id(e) for _, e in edges] == [id(e) for _, e in real]

    def _learn_effect(self, state: int, memo: Memo, move: Move, after: int) -> None:
        declared, watcher = self._declared, self._graph.memos.watcher

        def follow(before: Any) -> Any:
            record = declared.follow(before, *move, self._edges[memo])
            for rule in self._of_steps:
                if not declared.holds_of_step(rule, before, *move, record):
                    return None
            return watcher.written(record)

        if memo.is_worth_watching():
            written, reads = watcher.run(follow, state, memo.may_copy) or (None, set())
            is_same = written is not None and self._leads_to(state, written, after)
            # The bits that a write flips depend on what was there, so it counts as a read too.
            memo.keep(state, reads.union(written or ()) if is_same else None, state ^ after)

    def _leads_to(self, state: int, written: dict[int, Any], after: int) -> bool:
        for place, value in written.items():
            slot = self._graph.layout.slots[place]
            real = slot.values[after & slot.mask]
            # A value that holds the stand-in differs, since `identity` goes by the true class.
            if value is not real and not self._is_same(value, real):
                return False
            state = state & ~slot.mask | after & slot.mask
        return state == after

    def _is_same(self, value: Any, real: Any) -> bool:
        try:
            return identity(value) == identity(real)
        except GiveUp:
            return False
