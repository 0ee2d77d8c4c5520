"""What the server's errors mean to a user."""

from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
from psycopg import errors

from ...models.errors import StorageError
from ..pool import AllBusy

CONFLICTS = (errors.DeadlockDetected, errors.SerializationFailure)
NOT_WRITTEN = " Nothing was written."


class Failures:
    """The messages about one store."""

    def __init__(self, name: str, timeout: float) -> None:
        self.name = name
        self.timeout = timeout
        self.is_closed = False

    @contextmanager
    def translated(self, doing: str, outcome: str = "") -> Iterator[None]:
        """Turns a failure in the block into a `StorageError`, whose message ends in `outcome`."""
        self.require_open(doing)
        try:
            yield
        except (psycopg.Error, AllBusy) as error:
            # Not chained: the server's detail can quote a row, and the client's error its settings.
            raise self.error(doing, error, outcome) from None

    def require_open(self, doing: str) -> None:
        if self.is_closed:
            raise StorageError(f"cannot {doing} {self.name}: it has been closed")

    def error(self, doing: str, error: psycopg.Error | AllBusy, outcome: str) -> StorageError:
        return StorageError(f"cannot {doing} {self.name}: {self._cause(error)}.{outcome}")

    def _cause(self, error: psycopg.Error | AllBusy) -> str:
        """Why a statement failed, in words that leave out the server's detail."""
        if isinstance(error, AllBusy):
            return f"all connections were busy for {self.timeout:g} s"
        if isinstance(error, errors.LockNotAvailable):
            return f"another writer kept the scope locked for {self.timeout:g} s"
        if isinstance(error, CONFLICTS):
            return (
                "it conflicted with a batch that took the same scopes in another order; try again"
            )
        if isinstance(error, errors.DataError):
            return f"the server refused a value ({type(error).__name__})"
        said = error.diag.message_primary or str(error).strip().partition("\n")[0]
        return said.rstrip(".")
