"""What a claim is, and the list of them all."""

import inspect
from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import Any, NamedTuple, TypeVar

from attrs import frozen

from ....invariants.catalogue import BY_SUBJECT, Predicate
from ....models.states import Invariant

Formula = Any  # Z3 has no type annotations.
Test = TypeVar("Test", bound=Callable[..., Any])


class NotFollowedError(Exception):
    """The code does something that a proof cannot account for. The claim is then unknown."""


class Method(StrEnum):
    """How a claim is settled, and so what its function returns."""

    CROSSHAIR = "CrossHair"  # True, whatever its arguments are.
    Z3 = "Z3"  # Goals.
    ENUMERATION = "enumeration"  # The cases that fail, having tried every one.
    READING = "reading the code"  # The places that break its rule.


class Goal(NamedTuple):
    """`then` must follow from `given`, and `given` must be possible."""

    name: str
    given: Sequence[Formula]
    then: Formula


@frozen
class Claim:
    """`about` is an invariant, or else the subjects on whose predicates the claim bears.

    A predicate is proved once one claim `keeps` it, by showing that it always holds, and one
    `explains` it, by saying from plain fields what it then means. Without the second, a predicate
    that is always true would count, and so would one that shares a faulty helper with the engine.
    """

    about: Invariant | tuple[type, ...]
    of: str
    method: Method
    test: Callable[..., Any]
    keeps: tuple[Predicate, ...] = ()
    explains: tuple[Predicate, ...] = ()
    only_for: str | None = None  # The bound, if it is not shown for any size.

    @property
    def name(self) -> str:
        return self.test.__name__

    @property
    def words(self) -> str:
        return " ".join((inspect.getdoc(self.test) or "").partition("\n\n")[0].split())

    def supports(self, invariant: str) -> bool:
        if isinstance(self.about, Invariant):
            return self.about == invariant
        return any(id == invariant for subject in self.about for id, _ in BY_SUBJECT[subject])


CLAIMS: list[Claim] = []


def claim(
    about: Invariant | tuple[type, ...],
    of: str,
    method: Method = Method.Z3,
    keeps: Sequence[Predicate] = (),
    explains: Sequence[Predicate] = (),
    only_for: str | None = None,
) -> Callable[[Test], Test]:
    def register(test: Test) -> Test:
        CLAIMS.append(Claim(about, of, method, test, tuple(keeps), tuple(explains), only_for))
        return test

    return register


def predicates_on(subject: type, invariant: Invariant | None = None) -> list[Predicate]:
    """Those in the catalogue: all of them, or one invariant's."""
    return [predicate for id, predicate in BY_SUBJECT[subject] if invariant in (None, id)]
