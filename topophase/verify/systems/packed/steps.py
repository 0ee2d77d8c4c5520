"""Expands a packed state, from what earlier steps have shown."""

from collections.abc import Callable
from typing import Any

from ....fsm import DeclarationError, Refusal
from ....fsm.declared import Declared
from ....fsm.parts import Rule
from ....fsm.records import identity
from ...graph import Outcome
from ..walk import Move
from .graph import PackedGraph
from .layout import CannotPackError
from .memo import Answers, Memo
from .watching import GiveUp

# Takes a step for real: from the state with this number and record, and by the move with this
# number. It is also given any state invariant that was just seen to break there.
Take = Callable[[int, Any, int, list[Rule]], Outcome]


class KnownSteps:
    """A move's memo holds the bits that it flips, or the negative code of its refusal.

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

    def expand(self, number: int) -> list[int]:
        state, number_of = self._graph.packed[number], self._graph.numbers.get
        codes: list[int] = []
        for memo in self._memos:
            change = memo.known.get(state & memo.mask)
            if change is None and (change := memo.find(state)) is None:
                codes.append(self._learn(number, len(codes)))
            elif change < 0:
                codes.append(change)
            elif (target := number_of(state ^ change)) is not None:
                codes.append(target)
            else:
                codes.append(self._arrive(state ^ change, number, len(codes)))
        return codes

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
        return (
            self._really(source, step, broken) if broken else self._graph.add(state, source, step)
        )

    def _really(self, number: int, step: int, broken: list[Rule]) -> int:
        if self._unpacked[0] != number:
            self._unpacked = number, self._graph.states[number]
        return self._graph.code_of(self._take(number, self._unpacked[1], step, broken))

    def _learn(self, number: int, step: int) -> int:
        graph, memo = self._graph, self._memos[step]
        code = self._really(number, step, [])
        if code != graph.code_of(None) and memo.is_worth_watching():
            state = graph.packed[number]
            result = code if code < 0 else state ^ graph.packed[code]
            memo.keep(state, self._slots_behind(state, self._moves[step], code), result)
        return code

    def _slots_behind(self, state: int, move: Move, code: int) -> set[int] | None:
        """Those that the step reads or writes. `None` unless a watched run ends as the real did."""
        declared, graph = self._declared, self._graph

        def step(before: Any) -> Any:
            moved = declared.move(before, *move)
            if isinstance(moved, Refusal):
                return moved
            holds = (declared.holds_of_step(r, before, *move, moved[0]) for r in self._of_steps)
            return graph.memos.watcher.written(moved[0]) if all(holds) else None

        result, reads = graph.memos.watcher.run(step, state) or (None, set())
        if isinstance(result, Refusal):
            return reads if graph.code_of(result.guard or move.event) == code else None
        if result is None or code < 0:
            return None
        # The bits that a write flips depend on what was there, so it counts as a read too.
        return reads | result.keys() if self._leads_to(state, result, graph.packed[code]) else None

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
