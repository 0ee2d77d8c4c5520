"""Helping facts: simple comparisons that are guessed to hold of every record of one shape."""

import bisect
import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import combinations, groupby
from typing import NamedTuple

import z3

from .solving import Formula

Sum = tuple[tuple[str, int], ...]  # Holes, each with the sign 1 or -1.
_MAX_FOR_PAIRS, _MAX_FOR_TRIPLES = 16, 6  # Holes.
_MAX_RAISES = 3  # Of the bound on a sum of several holes, before it is given up.


class Fact(NamedTuple):
    """The sum is at most `bound` or, with a `modulus`, leaves `bound` when divided by that."""

    sum: Sum
    bound: int
    modulus: int = 0

    @property
    def complexity(self) -> int:
        """The plainest facts are the first to be used."""
        is_a_comparison = sum(sign for _, sign in self.sum) == 0 and self.bound in (-1, 0)
        if len(self.sum) == 1 and not self.modulus:
            return 0
        return 1 if is_a_comparison else 2 if len(self.sum) <= 2 else 3

    def opposite(self) -> "Fact":
        """Together the two say that the sum is `bound`."""
        return Fact(_negated(self.sum), -self.bound)

    def in_words(self, is_equality: bool = False) -> str:
        left, right = ([name for name, sign in self.sum if sign == side] for side in (1, -1))
        if self.modulus:
            return f"{left[0]} % {self.modulus} == {self.bound}"
        if not left:
            return f"{' + '.join(right)} {'==' if is_equality else '>='} {-self.bound}"
        sign, bound = "==" if is_equality else "<=", self.bound
        if right and bound == -1 and not is_equality:
            sign, bound = "<", 0
        more = f" {'+' if bound > 0 else '-'} {abs(bound)}" if bound else ""
        return f"{' + '.join(left)} {sign} {' + '.join(right) + more if right else bound}"


@cache
def formula_of(fact: Fact) -> Formula:
    total = z3.Sum([z3.Int(name) if sign > 0 else -z3.Int(name) for name, sign in fact.sum])
    return total % fact.modulus == fact.bound if fact.modulus else total <= fact.bound


class Facts:
    """The strongest that are true of all the records that were admitted.

    A bound that a record passes moves on to the next of `marks`, so it moves only a few times.
    """

    def __init__(self, numbers: Mapping[str, int], marks: Sequence[int]) -> None:
        self._marks = marks
        self._bounds = {each: _value(each, numbers) for each in _sums(list(numbers))}
        self._raises: dict[Sum, int] = {}
        self._first = dict(numbers)
        self._steps = dict.fromkeys(numbers, 0)  # Each value differs from the first by a multiple.
        self._formula: Formula = None

    def admit(self, numbers: Mapping[str, int], is_from_solver: bool = False) -> bool:
        """Weaken them until they are true of these numbers. Returns whether any had to be."""
        steps = {n: math.gcd(step, numbers[n] - self._first[n]) for n, step in self._steps.items()}
        passed = [each for each, bound in self._bounds.items() if _value(each, numbers) > bound]
        if not passed and steps == self._steps:
            return False
        self._steps, self._formula = steps, None
        for each in passed:
            marks = self._marks if len(each) <= 2 else (-1, 0, 1)
            place = bisect.bisect_left(marks, _value(each, numbers))
            self._raises[each] = self._raises.get(each, 0) + (is_from_solver and len(each) > 1)
            if place == len(marks) or self._raises[each] > _MAX_RAISES:
                del self._bounds[each]
            else:
                self._bounds[each] = marks[place]
        return True

    def __iter__(self) -> Iterator[Fact]:
        yield from (Fact(each, bound) for each, bound in self._bounds.items())
        for name, step in self._steps.items():
            if step > 1:
                yield Fact(((name, 1),), self._first[name] % step, step)

    @property
    def formula(self) -> Formula:
        if self._formula is None:
            self._formula = z3.And([formula_of(fact) for fact in self])
        return self._formula

    def imply(self, fact: Fact) -> bool:
        """A fact about a hole that this shape does not have says nothing against it."""
        if any(name not in self._first for name, _ in fact.sum):
            return True
        if fact.modulus:
            name = fact.sum[0][0]
            return (self._steps[name] % fact.modulus, self._first[name] % fact.modulus) == (
                0,
                fact.bound,
            )
        return self._bounds.get(fact.sum, math.inf) <= fact.bound


def _value(each: Sum, numbers: Mapping[str, int]) -> int:
    return sum(numbers[name] * sign for name, sign in each)


def _negated(each: Sum) -> Sum:
    return tuple((name, -sign) for name, sign in each)


def _sums(holes: list[str]) -> list[Sum]:
    """Each hole; each sum of a few, or of a tuple's, or of all; and each of those less another."""
    groups: list[Sequence[str]] = [[name] for name in holes]
    groups += combinations(holes, 2) if len(holes) <= _MAX_FOR_PAIRS else ()
    wide = [list(each) for _, each in groupby(holes, lambda name: name.partition("[")[0])]
    wide += [holes, *([other for other in holes if other != name] for name in holes)]
    found: list[Sum] = []
    for group in [*groups, *(each for each in wide if len(each) > 1)]:
        added = tuple((name, 1) for name in group)
        most = _MAX_FOR_PAIRS if len(group) == 1 or group in wide else _MAX_FOR_TRIPLES
        others = [name for name in holes if name not in group] if len(holes) <= most else []
        found += [added, *((*added, (name, -1)) for name in others)]
    return list(dict.fromkeys(tuple(sorted(s)) for each in found for s in (each, _negated(each))))
