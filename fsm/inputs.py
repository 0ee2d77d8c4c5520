"""A step's arguments and facts, watched to see which facts the user's code really asks for.

Reading source tells which facts an event probably depends on, but it can miss one. So a step is
given inputs that notice when any other is asked for. A call of `step` then fails, a search
starts again with that fact too, and the fuzzer draws a value for it.
"""

from collections.abc import Callable, Mapping
from functools import partial
from random import Random
from typing import Any, Self

from ..models.errors import InvalidInput

Ranges = dict[str, tuple[Any, ...]]


class Inputs(dict[str, Any]):
    """`answer` supplies a fact that is asked for and was not given."""

    def __init__(self, given: Mapping[str, Any], answer: Callable[[str], Any]) -> None:
        super().__init__(given)
        self._answer = answer

    def __missing__(self, name: str) -> Any:
        return self._answer(name)


def missing(name: str) -> InvalidInput:
    return InvalidInput(f"this step depends on {name}; pass {name}=...")


class Required(dict[str, Any]):
    """The inputs of a call, to which nothing can be added.

    A `with` block raises `InvalidInput` if anything else was asked for inside it, even if the
    user's code caught that.
    """

    _missed: str | None = None

    def __missing__(self, name: str) -> Any:
        self._missed = self._missed or name
        raise missing(name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._missed:
            raise missing(self._missed) from None


def drawn(given: Mapping[str, Any], facts: Ranges, seed: int) -> Inputs:
    """Any other fact gets one of its listed values, which is kept for the story of the step."""

    def answer(name: str) -> Any:
        inputs[name] = Random(f"{seed}/{name}").choice(facts[name])
        return inputs[name]

    inputs = Inputs(given, answer)
    return inputs


class FactWatch:
    """The inputs to try for each event. They grow as other facts are seen to be read."""

    def __init__(self, by_event: Mapping[str, Ranges], facts: Ranges) -> None:
        self.by_event = dict(by_event)
        self.missed: set[tuple[str, str]] = set()  # An event, and a fact that it asked for.
        self._facts = facts

    def watched(self, event: str, given: dict[str, Any]) -> dict[str, Any]:
        if self._facts.keys() <= given.keys():
            return given
        return Inputs(given, partial(self._stand_in, event))

    def _stand_in(self, event: str, name: str) -> Any:
        value = self._facts[name][0]
        self.missed.add((event, name))
        return value

    def learn(self) -> bool:
        """Add the facts that were missed. If there were any, the work must be done again."""
        had_missed = bool(self.missed)
        for event, name in sorted(self.missed):
            self.by_event[event] = self.by_event[event] | {name: self._facts[name]}
        self.missed.clear()
        return had_missed
