"""Truth tables, folded into cases. A case gives the values that some variables may have."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from math import prod
from typing import Any

from ..values import plain

Case = dict[str, list[Any]]
Variables = Mapping[str, Sequence[Any]]
MAX_COMBINATIONS = 50_000


def size(variables: Variables) -> int:
    return prod(map(len, variables.values()))


def tabulate(
    variables: Variables, judge: Callable[[dict[str, Any]], Hashable]
) -> dict[Any, list[Case]]:
    """For each answer of `judge`, the cases that give it. They name only variables that matter."""
    found: dict[Any, list[Case]] = {}
    for case, answer in _cases(_tree(variables, list(variables), {}, judge), variables, {}):
        found.setdefault(answer, []).append(case)
    return found


def _tree(
    variables: Variables,
    names: list[str],
    chosen: dict[str, Any],
    judge: Callable[[dict[str, Any]], Hashable],
) -> tuple[Any, ...]:
    """Either `(answer,)`, or a variable and a subtree for each of its values."""
    if not names:
        return (judge(chosen),)
    name, *rest = names
    branches = tuple(
        _tree(variables, rest, chosen | {name: value}, judge) for value in variables[name]
    )
    return branches[0] if len(set(branches)) == 1 else (name, branches)


def _cases(tree: tuple[Any, ...], variables: Variables, case: Case) -> Iterator[tuple[Case, Any]]:
    if len(tree) == 1:
        yield case, tree[0]
        return
    name, branches = tree
    alike: dict[Any, list[Any]] = {}
    for value, branch in zip(variables[name], branches, strict=True):
        alike.setdefault(branch, []).append(plain(value))
    for branch, values in alike.items():
        yield from _cases(branch, variables, case | {name: values})


def covers(cases: list[Case], chosen: Mapping[str, Any]) -> bool:
    return any(all(chosen[name] in values for name, values in case.items()) for case in cases)


def case_in_words(case: Case) -> str:
    return " and ".join(_condition(name, values) for name, values in case.items()) or "always"


def in_words(cases: list[Case] | None, most: int = 6) -> list[str]:
    if cases is None:
        return ["too many combinations to list"]
    more = [f"and {len(cases) - most} more cases"] * (len(cases) > most)
    return [*map(case_in_words, cases[:most]), *more] or ["never"]


def listed(values: Sequence[Any], joiner: str = ", ") -> str:
    is_run = all(type(each) is int for each in values) and len(values) > 3
    if is_run and list(values) == list(range(values[0], values[0] + len(values))):
        return f"{values[0]} to {values[-1]}"
    return joiner.join(each if isinstance(each, str) and each else repr(each) for each in values)


def _condition(name: str, values: list[Any]) -> str:
    if len(values) == 1 and isinstance(values[0], bool):
        return name if values[0] else f"not {name}"
    return f"{name} is {listed(values, ' | ')}"
