"""A guard is a named, documented, pure function of a small record of facts."""

import inspect
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from attrs import frozen

F = TypeVar("F")
Test = TypeVar("Test", bound=Callable[[Any], bool])


class DeclarationError(TypeError):
    """A machine, guard or system cannot be run as it is written."""


def protects(invariant: str) -> Callable[[Test], Test]:
    """Name the invariant under which this guard's "no" is reported."""

    def label(test: Test) -> Test:
        vars(test)["protects"] = invariant
        return test

    return label


@frozen
class Guard(Generic[F]):
    name: str
    words: str
    remedy: str
    invariant: str | None
    test: Callable[[F], bool]
    expected: bool = True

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
        return failing(self.guards, facts)
