"""Errors. The type says whose fault it is, and no message quotes stored text."""

from .states import Invariant


class TopoPhaseError(Exception):
    """The base of every error that TopoPhase raises."""


class InvalidInput(TopoPhaseError, ValueError):
    """An argument or a file is malformed, whatever the store holds."""


class StorageError(TopoPhaseError):
    """The store could not be opened, read or written."""


class Refused(TopoPhaseError):
    """A well-formed operation would break an invariant. Nothing was changed."""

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
