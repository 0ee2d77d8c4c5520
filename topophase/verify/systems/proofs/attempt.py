"""Tries to prove a system's rules, and else to break them."""

from collections.abc import Callable, Collection
from contextlib import suppress
from decimal import Decimal
from enum import Flag
from functools import partial
from typing import Any

from ....fsm import Refusal
from ....fsm.declared import Declared
from ....fsm.inputs import drawn
from ....fsm.parts import Ranges, Rule
from ....fsm.reach import Reach
from ....fsm.records import values_of
from ....fsm.value_types import type_of
from ...findings import FoundError
from ..constants import constants_by_name
from ..packed.layout import CannotPackError
from ..proving import Effort, Proofs, types_in
from ..search import Search
from ..walk import CRASH, Move, Walk
from .induction import Induction
from .model import StartAgainError, SystemModel
from .returning import ways_back
from .shapes import Shape
from .solving import Formula, OutOfTimeError, Solver, UndecidedError
from .unrolling import Taken, Unrolling, breaking, in_trouble
from .wording import facts_in_words, obstacle_in_words

STATES_FOR_GUESSES = 1000
_MAX_CONSTANTS = 30


def attempt(search: Search, settled: Collection[str], effort: Effort, may_prove: bool) -> Proofs:
    """`settled` has the rules that already have a counterexample or a witness."""
    found = _Attempt(search, settled, effort)
    try:
        if may_prove:
            found.prove()
        found.look_ahead()
    except CannotPackError:
        name = search.declared.record.__name__
        found.proofs.obstacles[""] = (
            f"a {name} holds more than the values of its fields, so the solver was not used."
        )
    return found.proofs


class _Attempt:
    def __init__(self, search: Search, settled: Collection[str], effort: Effort) -> None:
        self._search, self._declared, self._effort = search, search.declared, effort
        self._rules = [rule for rule in search.declared.rules if rule.name not in settled]
        self._solver = Solver(effort.seconds / 5)
        self._model = SystemModel(search, self._solver)
        self._is_inductive = False
        self.proofs = Proofs()

    def prove(self) -> None:
        if uses_a_flag(self._declared):
            self.proofs.obstacles[""] = "CrossHair gives wrong answers about an `enum.Flag`."
            return
        self._solver.allow(self._effort.seconds)
        try:
            until_done(self._prove)
        except OutOfTimeError:
            self.proofs.obstacles[""] = (
                f"the solver had not finished after {self._effort.seconds} s. It takes each mix of "
                "states and listed values in turn, so list fewer, or try --deep."
            )

    def look_ahead(self) -> None:
        self._solver.allow(self._effort.seconds / 2)
        with suppress(UndecidedError):
            until_done(self._look_ahead)

    def _prove(self) -> None:
        declared, proofs, states = self._declared, self.proofs, self._search.graph.states
        induction = Induction(self._model, self._solver, marks_of(declared))
        if obstacle := induction.run(states[:: 1 + len(states) // STATES_FOR_GUESSES]):
            proofs.obstacles[""] = obstacle_in_words(obstacle, declared)
            return
        proved = {rule.name for rule in induction.rules}
        if wrong := proved - {rule.name for rule in self._rules}:
            proofs.obstacles[""] = (
                f"the solver does not see how `{min(wrong)}` breaks, so it has misread the code."
            )
            return
        self._is_inductive = True
        self._solver.allow(self._effort.seconds / 2)
        claims: dict[Shape, list[Formula]] = {}
        for rule in self._rules:
            if obstacle := induction.obstacles.get(rule.name):
                proofs.obstacles[rule.name] = obstacle_in_words(obstacle, declared, rule.name)
            elif rule.kind == "stays_reachable" and not induction.obstacles:
                with suppress(UndecidedError):
                    ways = ways_back(rule, self._model, induction, self._solver) or {}
                    proved |= {rule.name} if ways else set()
                    for shape, claim in ways.items():
                        claims.setdefault(shape, []).append(claim)
        proofs.proved = proved & {rule.name for rule in self._rules}
        if proofs.proved:
            self._solver.allow(self._effort.seconds / 2)
            try:
                used = induction.used(claims)
            except UndecidedError:  # Then it is not known which of them could be spared.
                used = {shape: list(facts) for shape, facts in induction.facts.items()}
            proofs.helping_facts = facts_in_words(used, induction.facts)

    def _look_ahead(self) -> None:
        proofs, unrolling = self.proofs, Unrolling(self._model, self._solver, self._model.rules)
        for depth in range(self._effort.steps + 1):
            left = [
                rule
                for rule in self._rules
                if rule.kind in ("state", "step", "reachable")
                and rule.name not in {*proofs.proved, *proofs.failures}
            ]
            if (self._is_inductive and not left) or CRASH in proofs.failures:
                return
            can_go_on = unrolling.deepen()
            self._try(unrolling, in_trouble)
            for rule in left:
                goal = rule if rule.kind == "reachable" else None
                self._try(unrolling, partial(breaking, unrolling, rule), goal)
            if unrolling.is_exact:
                proofs.steps_searched = depth if can_go_on else self._effort.steps
            if not can_go_on:
                return

    def _try(
        self,
        unrolling: Unrolling,
        target: Callable[[Taken, int], Formula],
        goal: Rule | None = None,
    ) -> None:
        """Only a run that does the same on a real walk counts."""
        for moves in unrolling.ways_to(target):
            try:
                walk = self._walked(moves)
            except FoundError as found:
                names = found.finding.invariants
                is_new = any(name not in self.proofs.failures for name in names)
                self.proofs.failures = dict.fromkeys(names, found.finding) | self.proofs.failures
                if is_new:
                    return
                continue
            with suppress(Exception):
                if walk and goal and goal.holds(walk.record):
                    self.proofs.proved.add(goal.name)
                    return

    def _walked(self, moves: list[Move]) -> Walk | None:
        declared = self._declared
        try:
            start = declared.new(**moves[0].inputs)
        except Exception:  # Then it is no starting record.
            return None
        if not fit(moves[0].inputs, declared.values):
            return None
        walk = Walk(declared, start, independent=())
        walk.begin()
        for event, inputs in moves[1:]:
            if not fit(inputs, declared.facts | declared.arguments.get(event, {})):
                return None
            if isinstance(walk.take(Move(event, drawn(inputs, declared.facts, seed=0))), Refusal):
                return None
        return walk


def fit(given: dict[str, Any], among: Ranges) -> bool:
    """The solver may not have understood a type's predicate."""
    kinds = {name: kind for name in given.keys() & among.keys() if (kind := type_of(among[name]))}
    return all(given[name] in kind for name, kind in kinds.items())


def marks_of(declared: Declared) -> list[int]:
    """The bounds that a helping fact may have: the constants, and the numbers beside them."""
    numbers = [limit for _, kind in types_in(declared) for _, limit in kind.limits]
    numbers += [each for constants, _ in constants_by_name(declared) for each in constants]
    numbers += values_of(declared.starts[0]).values()
    listed = [declared.values, declared.facts, *declared.arguments.values()]
    numbers += [each for among in listed for values in among.values() for each in values[:5]]
    whole = [int(each) for each in numbers if _is_whole(each)]
    sizes = list(dict.fromkeys([0, *map(abs, whole)]))[:_MAX_CONSTANTS]
    return sorted({sign * size + d for size in sizes for sign in (1, -1) for d in (-1, 0, 1)})


def uses_a_flag(declared: Declared) -> bool:
    held = [value for start in declared.starts[:1] for value in values_of(start).values()]
    return any(map(_is_flag, Reach([*declared.code(), *held], declared.classes).values))


def until_done(work: Callable[[], None]) -> None:
    while True:
        with suppress(StartAgainError):
            return work()


def _is_whole(value: Any) -> bool:
    """The number in a guard that is written as text comes as a `Decimal`."""
    return type(value) is int or (type(value) is Decimal and value.is_finite())


def _is_flag(value: Any) -> bool:
    return isinstance(value, Flag) or (isinstance(value, type) and issubclass(value, Flag))
