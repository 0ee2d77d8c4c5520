"""Truth tables, folded into cases. A case gives the values that some variables may have.

A table is folded by building its decision tree, and dropping each test that makes no difference.
"""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from math import prod
from typing import Any, NamedTuple

from ..values import plain

Case = dict[str, list[Any]]
Variables = Mapping[str, Sequence[Any]]
MAX_COMBINATIONS = 50_000


class _Leaf(NamedTuple):
    answer: Hashable


class _Branch(NamedTuple):
    variable: str
    subtrees: tuple["_Leaf | _Branch", ...]  # One for each of the variable's values.


_Tree = _Leaf | _Branch


def size(variables: Variables) -> int:
    """How many combinations of values there are."""
    return prod(map(len, variables.values()))


def tabulate(
    variables: Variables, judge: Callable[[dict[str, Any]], Hashable]
) -> dict[Any, list[Case]]:
    """For each answer of `judge`, the cases that give it. They name only variables that matter."""
    tree = _decision_tree(variables, list(variables), {}, judge)
    found: dict[Any, list[Case]] = {}
    for case, answer in _cases(tree, variables, {}):
        found.setdefault(answer, []).append(case)
    return found


def _decision_tree(
    variables: Variables,
    undecided: list[str],
    chosen: dict[str, Any],
    judge: Callable[[dict[str, Any]], Hashable],
) -> _Tree:
    """The tree over the `undecided` variables, given the values `chosen` for the others."""
    if not undecided:
        return _Leaf(judge(chosen))
    name, *rest = undecided
    subtrees = tuple(
        _decision_tree(variables, rest, chosen | {name: value}, judge) for value in variables[name]
    )
    if len(set(subtrees)) == 1:
        return subtrees[0]  # This variable makes no difference here.
    return _Branch(name, subtrees)


def _cases(tree: _Tree, variables: Variables, so_far: Case) -> Iterator[tuple[Case, Hashable]]:
    """Each way down the tree, and its answer. Values that lead to equal subtrees go together."""
    if isinstance(tree, _Leaf):
        yield so_far, tree.answer
        return
    values_by_subtree: dict[_Tree, list[Any]] = {}
    for value, subtree in zip(variables[tree.variable], tree.subtrees, strict=True):
        values_by_subtree.setdefault(subtree, []).append(plain(value))
    for subtree, values in values_by_subtree.items():
        yield from _cases(subtree, variables, so_far | {tree.variable: values})


def covers(cases: list[Case], chosen: Mapping[str, Any]) -> bool:
    """Whether these values of the variables fall under any of the cases."""
    return any(all(chosen[name] in values for name, values in case.items()) for case in cases)


def case_in_words(case: Case) -> str:
    if not case:
        return "always"
    return " and ".join(_condition(name, values) for name, values in case.items())


def in_words(cases: list[Case] | None, most: int = 6) -> list[str]:
    """A line for each of the first `most` cases. `None` is a table that was too large to make."""
    if cases is None:
        return ["too many combinations to list"]
    if not cases:
        return ["never"]
    lines = [case_in_words(case) for case in cases[:most]]
    if len(cases) > most:
        lines.append(f"and {len(cases) - most} more cases")
    return lines


def listed(values: Sequence[Any], joiner: str = ", ") -> str:
    """Values as text. Four or more consecutive integers are shortened, as in "1 to 4"."""
    if len(values) > 3 and _are_consecutive_integers(values):
        return f"{values[0]} to {values[-1]}"
    return joiner.join(_value_in_words(value) for value in values)


def _are_consecutive_integers(values: Sequence[Any]) -> bool:
    if any(type(value) is not int for value in values):  # `isinstance` would let `bool` through.
        return False
    return list(values) == list(range(values[0], values[0] + len(values)))


def _value_in_words(value: Any) -> str:
    """Text needs no quotes, unless it is empty."""
    return value if isinstance(value, str) and value else repr(value)


def _condition(name: str, values: list[Any]) -> str:
    if len(values) == 1 and isinstance(values[0], bool):
        return name if values[0] else f"not {name}"
    return f"{name} is {listed(values, ' | ')}"
