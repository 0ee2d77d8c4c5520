"""What SQLite's errors mean to a user."""

from collections.abc import Iterator
from contextlib import contextmanager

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

    @contextmanager
    def translated(self, doing: str) -> Iterator[None]:
        """Turns a failure inside the block into a `StorageError`: "cannot {doing} {store}: why"."""
        if self.is_closed:
            raise StorageError(f"cannot {doing} {self.name}: it has been closed")
        try:
            yield
        except (apsw.Error, msgspec.DecodeError, UnicodeDecodeError) as error:
            cause = _CAUSES.get(type(error), "{}").format(error, timeout=self.timeout)
            raise StorageError(f"cannot {doing} {self.name}: {cause}") from error
        except OSError as error:
            if error.errno is None:  # Not from the system: the caller's own timeout, say.
                raise
            raise StorageError(f"cannot {doing} {self.name}: {error.strerror}") from error
