"""Expands a packed state, from what earlier steps have shown."""

from array import array
from collections.abc import Callable
from typing import Any

from ....fsm import DeclarationError, Refusal
from ....fsm.declared import Declared
from ....fsm.parts import Rule
from ....fsm.records import identity
from ...graph import Outcome
from ..walk import Move
from .graph import IS_REFUSED, NOT_FOLLOWED, PackedGraph
from .groups import REFUSED, Group, grouped
from .layout import CannotPackError
from .memo import Answers, Memo
from .watching import GiveUp

_FIRST_GROUPING = 256  # After this many states, and again each time that they grow fourfold.

# Takes a step for real: from the state with this number and record, and by the move with this
# number. It is also given any state invariant that was just seen to break there.
Take = Callable[[int, Any, int, list[Rule]], Outcome]


class KnownSteps:
    """A move's memo holds the bits that it flips, or that it is refused.

    Only an ordinary step gets into a memo. One that breaks an invariant, leaves the listed values
    or raises is taken for real each time.
    """

    def __init__(
        self, declared: Declared, graph: PackedGraph, moves: list[Move], take: Take
    ) -> None:
        self._declared, self._graph, self._moves, self._take = declared, graph, moves, take
        self._memos = [Memo(graph.memos) for _ in moves]
        self._of_steps = [rule for rule in declared.rules if rule.kind == "step"]
        self._of_states = [
            (rule, Answers(graph.memos, rule.holds).of)
            for rule in declared.rules
            if rule.kind == "state"
        ]
        self._unpacked: tuple[int, Any] = -1, None
        self._refusals = array("i", [IS_REFUSED]) * len(moves)
        self._groups: list[Group] = []
        self._next_grouping = 0
        graph.layout.on_growth.append(self._refresh)  # After the memos, whose masks it takes.

    def expand(self, number: int) -> "array[int]":
        if number == self._next_grouping:
            self._regroup()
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
        if self._unpacked[0] != number:
            self._unpacked = number, self._graph.states[number]
        outcome = self._take(number, self._unpacked[1], step, broken)
        if isinstance(outcome, int):
            return outcome
        return NOT_FOLLOWED if outcome is None else IS_REFUSED

    def _learn(self, number: int, step: int) -> int:
        graph, memo = self._graph, self._memos[step]
        code = self._really(number, step, [])
        if code != NOT_FOLLOWED and memo.is_worth_watching():
            state = graph.packed[number]
            result = REFUSED if code == IS_REFUSED else state ^ graph.packed[code]
            memo.keep(state, self._slots_behind(state, self._moves[step], result), result)
        return code

    def _slots_behind(self, state: int, move: Move, change: int) -> set[int] | None:
        """Those that the step reads or writes. `None` unless a watched run ends as the real did."""
        declared, watcher = self._declared, self._graph.memos.watcher

        def step(before: Any) -> Any:
            moved = declared.move(before, *move)
            if isinstance(moved, Refusal):
                return REFUSED
            for rule in self._of_steps:
                if not declared.holds_of_step(rule, before, *move, moved[0]):
                    return None
            return watcher.written(moved[0])

        written, reads = watcher.run(step, state) or (None, set())
        if written is None or REFUSED in (written, change):
            return reads if written == change else None
        # The bits that a write flips depend on what was there, so it counts as a read too.
        return reads | written.keys() if self._leads_to(state, written, state ^ change) else None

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
