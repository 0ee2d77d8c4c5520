"""What SQLite's errors mean to a user."""

import apsw
import msgspec

from ...models.errors import StorageError

_DAMAGED = "it is damaged or cut short ({}); go back to a backup"
# What a message says of each error. `{}` stands for the error's own words.
_CAUSES: dict[type, str] = {
    apsw.BusyError: "another process kept it locked for {timeout:g} s",
    apsw.FullError: "the disk is full",
    apsw.ReadOnlyError: "the file or its folder is read-only",
    apsw.CantOpenError: "the file, or its folder, is missing or not open to this user",
    apsw.IOError: "{}; the disk may be full or failing",
    apsw.CorruptError: _DAMAGED,
    apsw.ConstraintError: _DAMAGED,
    msgspec.DecodeError: _DAMAGED,
    UnicodeDecodeError: _DAMAGED.format("some text is not UTF-8"),
}


class Failures:
    """The messages about one store."""

    def __init__(self, name: str, timeout: float) -> None:
        self.name = name
        self.timeout = timeout
        self.is_closed = False

    def translated(self, doing: str) -> "_Translation":
        """Turns a failure inside the block into a `StorageError`: "cannot {doing} {store}: why"."""
        return _Translation(self, doing)

    def error(self, doing: str, cause: object) -> StorageError:
        return StorageError(f"cannot {doing} {self.name}: {cause}")


class _Translation:
    """A class and not a generator, which would cost as much as a short statement does."""

    def __init__(self, failures: Failures, doing: str) -> None:
        self._failures = failures
        self._doing = doing

    def __enter__(self) -> None:
        if self._failures.is_closed:
            raise self._failures.error(self._doing, "it has been closed")

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if error is None:
            return
        if isinstance(error, apsw.Error | msgspec.DecodeError | UnicodeDecodeError):
            cause = _CAUSES.get(type(error), "{}").format(error, timeout=self._failures.timeout)
            raise self._failures.error(self._doing, cause) from error
        # Without a number it is not from the system: the caller's own timeout, say.
        if isinstance(error, OSError) and error.errno is not None:
            raise self._failures.error(self._doing, error.strerror) from error
