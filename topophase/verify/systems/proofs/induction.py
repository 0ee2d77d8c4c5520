"""Proves invariants by induction: they hold at every start, and every step keeps them.

It begins with all the invariants, and the strongest helping facts that fit the searched states.
Whatever a step can break is dropped or weakened, until no step breaks any of the rest (Houdini).
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import z3

from ....fsm.parts import Rule
from .facts import Fact, Facts, formula_of
from .model import Model, Path
from .shapes import Shape, split
from .solving import (
    Formula,
    OutOfTimeError,
    Solver,
    UndecidedError,
    is_true_in,
    number_in,
    numbers_in,
    with_values,
)


class Obstacle(NamedTuple):
    """A step that could not be proved. Its record need not be reachable."""

    path: Path
    numbers: dict[str, int] | None  # `None` if the solver could not decide.


class Induction:
    def __init__(self, model: Model, solver: Solver, marks: Sequence[int]) -> None:
        self._model, self._solver, self._marks = model, solver, marks
        self.rules = [rule for rule in model.rules if rule.kind in ("state", "step")]
        self.facts: dict[Shape, Facts] = {}  # No record of any other shape can be reached.
        self.obstacles: dict[str, Obstacle] = {}  # For each invariant that was dropped.
        self._waiting: dict[Shape | None, None] = {None: None}

    def run(self, reachable: Sequence[Any]) -> Obstacle | None:
        """Afterwards `rules` and `facts` are proved, unless it returns what keeps all from that."""
        for record in reachable:
            self._admit(*split(record, self._model.open))
        while self._waiting:
            shape = next(iter(self._waiting))
            del self._waiting[shape]
            for path in self._model.paths(shape):
                try:
                    if obstacle := self._weaken_for(path):
                        return obstacle
                except OutOfTimeError:
                    raise
                except UndecidedError:
                    return Obstacle(path, None)
        return None

    def known(self, shape: Shape | None) -> Formula:
        """All that is held to be true of the reachable records of this shape."""
        if shape is None:
            return z3.BoolVal(True)
        return z3.And(self.facts[shape].formula, self._invariants(shape))

    def used(self, claims: dict[Shape, list[Formula]]) -> dict[Shape, list[Fact]]:
        """The few facts that the proof needs. `claims` are what else was concluded from them."""
        used: dict[Shape, list[Fact]] = {shape: [] for shape in self.facts}
        for shape, formulas in claims.items():
            for claim in formulas:
                used[shape] += self._more_for(shape, used[shape], z3.Not(claim))
        paths = [path for shape in [None, *self.facts] for path in self._model.paths(shape)]
        waiting = dict(enumerate(paths))
        while waiting:
            _, path = waiting.popitem()
            kept = z3.And([formula_of(fact) for fact in used.get(path.after or None, ())])  # type: ignore[arg-type]
            broken = z3.And(path.condition, z3.Not(self._kept_by(path, kept)))
            if path.before and (more := self._more_for(path.before, used[path.before], broken)):
                used[path.before] += more
                waiting |= {n: each for n, each in enumerate(paths) if each.after == path.before}
        return used

    def _more_for(self, shape: Shape, used: list[Fact], broken: Formula) -> list[Fact]:
        """Facts of this shape that, with those in use, rule `broken` out. None can be spared."""
        given = [broken, self._invariants(shape), *map(formula_of, used)]
        if self._solver.example(*given) is None:
            return []
        for complexity in range(4):
            offered = [fact for fact in self.facts[shape] if fact.complexity <= complexity]
            needed = self._solver.needed(given, [formula_of(fact) for fact in offered])
            if needed is not None:
                break
        found = [offered[number] for number in needed or ()]
        for fact in sorted(found, key=lambda each: -each.complexity):
            others = [each for each in found if each != fact]
            if self._solver.example(*given, *map(formula_of, others)) is None:
                found = others
        return found

    def _invariants(self, shape: Shape) -> Formula:
        return z3.And([self._model.truth(shape, r).surely for r in self.rules if r.kind == "state"])

    def _kept_by(self, path: Path, facts: Formula) -> Formula:
        """That the invariants and these facts hold after the step."""
        if path.trouble or path.after not in self.facts or path.after is None:
            return z3.BoolVal(False)
        of_steps = all(rule.name not in path.broken for rule in self.rules)
        return with_values(z3.And(of_steps, facts, self._invariants(path.after)), path.values)

    def _weaken_for(self, path: Path) -> Obstacle | None:
        while True:
            facts = self.facts[path.after].formula if path.after in self.facts else None
            broken = z3.Not(self._kept_by(path, facts))
            example = self._solver.example(self.known(path.before), path.condition, broken)
            if example is None:
                return None
            holes = [*(path.before.holes if path.before else ()), *path.call.holes]
            obstacle = Obstacle(path, numbers_in(example, holes))
            if path.trouble or path.after is None:
                return obstacle
            numbers = {name: number_in(example, term) for name, term in path.values.items()}
            has_weakened = self._admit(path.after, numbers, is_from_solver=True)
            dropped = [rule for rule in self.rules if self._breaks(rule, path, example)]
            if dropped:
                self.rules = [rule for rule in self.rules if rule not in dropped]
                self.obstacles |= {rule.name: obstacle for rule in dropped}
                self._waiting |= dict.fromkeys(self.facts)
            elif not has_weakened:
                raise UndecidedError

    def _breaks(self, rule: Rule, path: Path, example: Any) -> bool:
        if rule.kind == "step" or path.after is None:
            return rule.name in path.broken
        holds = self._model.truth(path.after, rule).surely
        return not is_true_in(example, with_values(holds, path.values))

    def _admit(self, shape: Shape, numbers: dict[str, int], is_from_solver: bool = False) -> bool:
        if shape not in self.facts:
            self.facts[shape] = Facts(numbers, self._marks)
        elif not self.facts[shape].admit(numbers, is_from_solver):
            return False
        self._waiting[shape] = None
        return True
