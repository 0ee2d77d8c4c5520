"""A guard is a named, documented, pure function of a small record of facts."""

import inspect
from collections.abc import Callable
from typing import Generic, TypeVar

from attrs import frozen

from ..models.errors import TopoPhaseError

F = TypeVar("F")
Test = Callable[[F], bool]


class DeclarationError(TopoPhaseError, TypeError):
    """A machine, guard or system cannot be run as it is written."""


def guard_on(facts_type: type[F], *, protects: str) -> Callable[[Test[F]], Test[F]]:
    """Declare a guard of the memory: the facts that it takes, and the invariant that it protects.

    The spec lists what a guard accepts by trying every value of `facts_type`. A refusal is
    reported under the invariant.
    """

    def declare(test: Test[F]) -> Test[F]:
        vars(test).update(facts_type=facts_type, protects=protects)
        return test

    return declare


@frozen
class Guard(Generic[F]):
    """One condition on an edge or a precondition. It passes if `test` gives `expected`."""

    name: str
    words: str  # What it requires.
    remedy: str  # What to do when it refuses.
    invariant: str | None
    test: Callable[[F], bool]
    expected: bool = True  # False for a guard that was written with `unless=`.
    facts_type: type[F] | None = None

    @property
    def label(self) -> str:
        return self.name if self.expected else f"unless {self.name}"

    @classmethod
    def of(cls, test: Callable[[F], bool], expected: bool = True) -> "Guard[F]":
        """The docstring's first paragraph is the condition, and the rest what to do about a no."""
        words, _, remedy = (inspect.getdoc(test) or "").partition("\n\n")
        if not words:
            raise DeclarationError(
                f"guard {test.__name__} needs a docstring saying what it accepts"
            )
        return cls(
            name=test.__name__,
            words=" ".join(words.split()),
            remedy=" ".join(remedy.split()),
            invariant=getattr(test, "protects", None),
            test=test,
            expected=expected,
            facts_type=getattr(test, "facts_type", None),
        )


def failing(
    guards: tuple[Guard[F], ...], facts: F, first_only: bool = False
) -> tuple[Guard[F], ...]:
    """Every guard that says no, so that the caller can choose which to report."""
    failed: tuple[Guard[F], ...] = ()
    for guard in guards:
        if bool(guard.test(facts)) != guard.expected:
            failed += (guard,)
            if first_only:
                break
    return failed


class Precondition(Generic[F]):
    """Guards on something that is no transition, such as creating a record."""

    def __init__(self, name: str, *tests: Callable[[F], bool]) -> None:
        self.name = name
        self.guards = tuple(Guard.of(test) for test in tests)

    def objections(self, facts: F) -> tuple[Guard[F], ...]:
        """The guards that say no."""
        return failing(self.guards, facts)
