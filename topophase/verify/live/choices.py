"""What a step leaves open: the answer of a fact, or the branch of a weighted transition.

A choice is made when the running code asks for it, so one that is never asked for costs nothing.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

T = TypeVar("T")
Pick = Callable[[str, Sequence[Any]], Any]


def first(name: str, among: Sequence[Any]) -> Any:
    return among[0]


class Choices:
    """The choices of one step. Those that are not `given` are left to `pick`."""

    def __init__(self, given: Mapping[str, Any], pick: Pick = first) -> None:
        self.made: dict[str, Any] = {}
        self.picked: list[tuple[str, Sequence[Any]]] = []
        self._given = given
        self._pick = pick

    def answer(self, name: str, among: Sequence[Any]) -> Any:
        """The same name has the same answer for the whole step."""
        if name not in self.made:
            if name in self._given:
                self.made[name] = self._given[name]
            else:
                self.made[name] = self._pick(name, among)
                self.picked.append((name, among))
        return self.made[name]

    def unused(self, name: str) -> str:
        """This name, numbered if the step has already made a choice under it."""
        found, number = name, 1
        while found in self.made:
            number += 1
            found = f"{name} ({number})"
        return found


def every_way(run: Callable[[Choices], T]) -> Iterator[T]:
    """Run a step once for each way in which its choices can fall."""
    waiting: list[dict[str, Any]] = [{}]
    for given in waiting:
        choices = Choices(given)
        yield run(choices)
        for name, among in choices.picked:
            waiting += [given | {name: other} for other in among[1:]]
            given = given | {name: among[0]}
