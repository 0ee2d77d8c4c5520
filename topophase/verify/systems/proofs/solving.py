"""Asks Z3, the solver that CrossHair comes with, within a time limit."""

import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import z3

Formula = Any  # Z3 has no type annotations.


class UndecidedError(Exception):
    """The solver could not say. That is never taken for a yes or a no."""


class OutOfTimeError(UndecidedError):
    """The time for this part of the work is up."""


class Solver:
    def __init__(self, seconds_per_question: float) -> None:
        self._seconds_per_question = seconds_per_question
        self._end = 0.0

    def allow(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    def seconds_left(self) -> float:
        """For one question. Raises `OutOfTimeError` if there are none."""
        left = self._end - time.monotonic()
        if left <= 0:
            raise OutOfTimeError
        return min(left, self._seconds_per_question)

    def example(self, *formulas: Formula, quantified: bool = False) -> Any:
        """Values that make them all true, or `None` if there are none."""
        solver = z3.SolverFor("LIA") if quantified else z3.SimpleSolver()
        return solver.model() if self._can_be_true(solver, formulas, []) else None

    def needed(self, formulas: list[Formula], optional: list[Formula]) -> list[int] | None:
        """Some of `optional`, by index, with which `formulas` cannot be true. `None` if none do."""
        switches = [z3.Bool(f"switch {number}") for number in range(len(optional))]
        switched = map(z3.Implies, switches, optional)
        solver = z3.SimpleSolver()
        if self._can_be_true(solver, [*formulas, *switched], switches):
            return None
        return sorted(int(str(each.decl().name()).split()[1]) for each in solver.unsat_core())

    def _can_be_true(self, solver: Any, formulas: Iterable[Formula], given: list[Formula]) -> bool:
        solver.set(timeout=int(1000 * self.seconds_left()) + 1)
        solver.add(*formulas)
        answer = solver.check(*given)
        if answer == z3.unknown:
            if "keyboard" in solver.reason_unknown():
                raise KeyboardInterrupt
            self.seconds_left()
            raise UndecidedError
        return bool(answer == z3.sat)


def as_term(number: Any) -> Formula:
    return z3.IntVal(number) if isinstance(number, int) else number


def with_values(formula: Formula, values: Mapping[str, Formula]) -> Formula:
    """All at once, so a value may mention any of the names."""
    return z3.substitute(formula, *((z3.Int(name), term) for name, term in values.items()))


def number_in(example: Any, term: Formula) -> int:
    value = example.eval(term, model_completion=True)
    if not z3.is_int_value(value):  # Such as a power that the solver does not work out.
        raise UndecidedError
    return int(value.as_long())


def numbers_in(example: Any, names: Iterable[str]) -> dict[str, int]:
    return {name: number_in(example, z3.Int(name)) for name in names}


def is_true_in(example: Any, formula: Formula) -> bool:
    return bool(z3.is_true(example.eval(formula, model_completion=True)))


def terms_in(formulas: Iterable[Formula]) -> Iterator[Formula]:
    """Each once."""
    queue, seen = list(formulas), set()
    for term in queue:
        if term.get_id() not in seen:
            seen.add(term.get_id())
            queue += term.children()
            yield term
