"""Proves that a goal stays reachable, by working out which records are a few steps from it."""

import z3

from ....fsm.parts import Rule
from .induction import Induction
from .model import Model, Path
from .shapes import Shape
from .solving import Formula, Solver, UndecidedError, with_values

_MAX_STEPS = 12


def ways_back(
    rule: Rule, model: Model, induction: Induction, solver: Solver
) -> dict[Shape, Formula] | None:
    """For each shape, a condition that is proved, and from which the goal can be reached.

    `None` if some record may need more than a few steps. `induction` must have proved every
    invariant, since a step that breaks one is refused, and leads nowhere.
    """
    near = {shape: model.truth(shape, rule).surely for shape in induction.facts}
    shown: dict[Shape, Formula] = {}
    for _ in range(_MAX_STEPS):
        for shape in [shape for shape in near if shape not in shown]:
            if solver.example(induction.known(shape), z3.Not(near[shape])) is None:
                shown[shape], near[shape] = near[shape], z3.BoolVal(True)
        if len(shown) == len(near):
            return shown
        near |= {
            shape: z3.simplify(z3.Or(near[shape], *_steps_to(near, model.paths(shape), solver)))
            for shape in near
            if shape not in shown
        }
    return None


def _steps_to(near: dict[Shape, Formula], paths: list[Path], solver: Solver) -> list[Formula]:
    """For each path, the records from which some inputs take it to one that is near."""
    found = []
    for path in paths:
        if path.trouble or path.after is None or path.after not in near:
            continue
        leads = z3.And(path.condition, with_values(near[path.after], path.values))
        if inputs := [z3.Int(name) for name in path.call.holes]:
            leads = _for_some(inputs, leads, solver)
        found.append(leads)
    return found


def _for_some(inputs: list[Formula], formula: Formula, solver: Solver) -> Formula:
    """Without a quantifier. Another part of the solver confirms that it claims no more."""
    eliminate = z3.TryFor(z3.Tactic("qe2"), int(1000 * solver.seconds_left()) + 1)
    try:
        found = eliminate(z3.Exists(inputs, formula)).as_expr()
    except z3.Z3Exception:
        raise UndecidedError from None
    if solver.example(found, z3.ForAll(inputs, z3.Not(formula)), quantified=True) is not None:
        raise UndecidedError
    return found
