"""Errors. The type says whose fault it is, and no message quotes stored text."""

import difflib
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from .states import Invariant


class TopoPhaseError(Exception):
    """The base of every error that TopoPhase raises."""


class InvalidInput(TopoPhaseError, ValueError):
    """An argument or a file is malformed, whatever the store holds."""


class StorageError(TopoPhaseError):
    """The store could not be opened, read or written."""


class Refused(TopoPhaseError):
    """A well-formed operation would break an invariant. Nothing was changed.

    Args:
        operation: The name of the call.
        invariant: What it would have broken.
        reason: Why, in words, and often what to do instead.
        guard: The name of the guard that said no, if one did.
    """

    def __init__(
        self, operation: str, invariant: Invariant, reason: str, guard: str | None = None
    ) -> None:
        super().__init__(operation, invariant, reason, guard)
        self.operation = operation
        self.invariant = invariant
        self.reason = reason
        self.guard = guard

    def __str__(self) -> str:
        return f"{self.operation} refused ({self.invariant}): {self.reason}"


class NotFound(Refused):
    """This scope has no such id, or no such version of it."""


class AlreadyExists(Refused):
    """The id is taken in this scope, perhaps by a forgotten record."""


@contextmanager
def needing_extra(extra: str, feature: str) -> Iterator[None]:
    """Around the imports that an extra provides."""
    try:
        yield
    except ImportError as error:
        raise ImportError(
            f"{feature} needs the `{extra}` extra: pip install 'topophase[{extra}]'"
        ) from error


@contextmanager
def refused_as(operation: str) -> Iterator[None]:
    """A refusal names what was called, and not the step of it that was refused."""
    try:
        yield
    except Refused as error:
        raise type(error)(operation, error.invariant, error.reason, error.guard) from None


def damaged(id: object) -> StorageError:
    return StorageError(f"the row of {id!r} is damaged; `topophase doctor` says what else is")


def unknown(what: str, given: str, known: Collection[str]) -> InvalidInput:
    """The error for a name that is none of those known, with the nearest if one is near."""
    close = difflib.get_close_matches(given[:40].casefold(), known, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"expected {', '.join(known) or 'none'}"
    return InvalidInput(f"unknown {what} {given[:40]!r}; {hint}")


class at:
    """Errors inside say where in the file they come from.

    A class and not a generator, since an import enters it several times for each row.
    """

    def __init__(self, place: str) -> None:
        self._place = place

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if isinstance(error, InvalidInput):
            raise InvalidInput(f"{self._place}: {error}") from None
        if isinstance(error, Refused):
            reason = f"{self._place}: {error.reason}"
            raise type(error)(error.operation, error.invariant, reason, error.guard) from None


def pass_on_timeout(error: BaseException) -> None:
    """A signal handler's `TimeoutError` is an `OSError` too, but it is no failure of a file."""
    if isinstance(error, TimeoutError) and error.errno is None:
        raise error


@contextmanager
def ignoring_os_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        pass_on_timeout(error)
