"""Has the solver choose a start, a few steps and all their values, so as to reach some target."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import z3

from ....fsm.parts import Rule
from ..walk import Move
from .model import Model, Path
from .shapes import Shape
from .solving import Formula, Solver, UndecidedError, is_true_in, number_in, with_values

_TRIES = 3  # For one target at one depth, since a way that was followed only roughly may be wrong.
_SIZES = (10, 10**3, 10**6, 10**9)  # The smallest values make the plainest story.


class Taken(NamedTuple):
    path: Path
    is_taken: Formula
    is_passed: Formula  # It is taken, and breaks no invariant.


class Unrolling:
    """A hole's value after `n` steps is called `name@n`. Depth 0 is the start."""

    def __init__(self, model: Model, solver: Solver, kept: list[Rule]) -> None:
        """A run does not go on from a step that breaks one of the `kept` rules."""
        self._model, self._solver, self._kept = model, solver, kept
        self._layers: list[list[Taken]] = []
        self._formulas: list[Formula] = []
        self._inputs: dict[str, None] = {}
        self.is_exact = True  # Whether no path so far was followed only roughly.

    def deepen(self) -> bool:
        """Add a step. Returns whether any can be taken."""
        depth, model = len(self._layers), self._model
        sources: dict[Shape | None, list[Formula]] = {} if depth else {None: [z3.BoolVal(True)]}
        for taken in self._layers[-1] if depth else ():
            if taken.path.after:
                sources.setdefault(taken.path.after, []).append(taken.is_passed)
        layer: list[Taken] = []
        for shape, ways in sources.items():
            for path in model.paths(shape):
                names = _at(shape.holes if shape else (), depth - 1) | _at(path.call.holes, depth)
                self._inputs |= {f"{name}@{depth}": None for name in path.call.holes}
                after = [
                    z3.Int(f"{name}@{depth}") == with_values(term, names)
                    for name, term in path.values.items()
                ]
                is_taken, is_passed = (z3.Bool(f"{w} {len(layer)}@{depth}") for w in ("t", "p"))
                step = z3.And(z3.Or(ways), with_values(path.condition, names), *after)
                rules = [self.holds(r, path, depth) for r in self._kept if _is_checked(r)]
                self._formulas.append(z3.Implies(is_taken, step))
                self._formulas.append(z3.Implies(is_passed, z3.And(is_taken, *rules)))
                layer.append(Taken(path, is_taken, is_passed))
        self._layers.append(layer)
        return bool(layer)

    def holds(self, rule: Rule, path: Path, depth: int) -> Formula:
        if rule.kind == "step" or path.after is None:
            return z3.BoolVal(rule.name not in path.broken)
        truth = self._model.truth(path.after, rule)
        self.is_exact = self.is_exact and truth.surely.eq(truth.seemingly)
        return with_values(truth.seemingly, _at(path.after.holes, depth))

    def ways_to(self, target: Callable[[Taken, int], Formula]) -> Iterator[list[Move]]:
        """Runs whose last step is such a one. The first move of each has the start's fields."""
        depth = len(self._layers) - 1
        ends = [(taken, target(taken, depth)) for taken in self._layers[-1]]
        ends = [(taken, end) for taken, end in ends if not z3.is_false(z3.simplify(end))]
        for _ in range(_TRIES):
            wanted = z3.Or([end for _, end in ends])
            if not ends or (example := self._solver.example(*self._formulas, wanted)) is None:
                return
            example = self._smallest(wanted, example)
            last = next(taken for taken, end in ends if is_true_in(example, end))
            yield self._moves_to(last, example)
            self.is_exact = False
            ends = [(taken, end) for taken, end in ends if taken is not last]

    def _smallest(self, wanted: Formula, found: Any) -> Any:
        inputs = [z3.Int(name) for name in self._inputs]
        for size in _SIZES:
            small = [z3.And(each <= size, each >= -size) for each in inputs]
            try:
                if (example := self._solver.example(*self._formulas, wanted, *small)) is not None:
                    return example
            except UndecidedError:
                break
        return found

    def _moves_to(self, last: Taken, example: Any) -> list[Move]:
        paths = [last.path]
        for layer in reversed(self._layers[:-1]):
            into = (taken for taken in layer if taken.path.after == paths[0].before)
            paths.insert(0, next(t.path for t in into if is_true_in(example, t.is_passed)))
        return [
            path.call.move({n: number_in(example, v) for n, v in _at(path.call.holes, d).items()})
            for d, path in enumerate(paths)
        ]


def breaking(unrolling: Unrolling, rule: Rule, taken: Taken, depth: int) -> Formula:
    """As a target: that this step breaks the rule or, if the rule is a goal, reaches it."""
    if taken.path.after is None:
        return z3.BoolVal(False)
    holds = unrolling.holds(rule, taken.path, depth)
    if rule.kind == "reachable":
        return z3.And(taken.is_passed, holds)
    return z3.And(taken.is_taken, z3.Not(holds))


def in_trouble(taken: Taken, depth: int) -> Formula:
    """As a target: that this step raises, or was not followed exactly."""
    return z3.And(taken.is_taken, bool(taken.path.trouble))


def _is_checked(rule: Rule) -> bool:
    return rule.kind in ("state", "step")


def _at(names: Any, depth: int) -> dict[str, Formula]:
    return {name: z3.Int(f"{name}@{depth}") for name in names}
