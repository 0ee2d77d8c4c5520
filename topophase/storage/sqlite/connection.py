"""One connection to SQLite. Every statement runs to its end in one call, between forks.

No cursor is handed out: one that an exception left unfinished would keep its snapshot of the
database, and the next caller would read from that.
"""

import random
import time
import weakref
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import apsw

from ...concurrency import forks
from ...models.errors import StorageError
from .handles import Handle

T = TypeVar("T")

# Without the first two, deleted text would stay on the disk. Without the last two, macOS would
# report a commit as synced while the drive still had it in its cache.
_SETTINGS = """
    PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY; PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON; PRAGMA checkpoint_fullfsync = ON
"""
_JITTER = random.SystemRandom()


class _BusyHandler:
    """Retries for `timeout` s. SQLite's own backs off so far that one writer starves the rest."""

    def __init__(self, handle: Handle) -> None:
        self.timeout = 0.0
        self._deadline = 0.0
        self._handle = weakref.proxy(handle)  # A cycle would keep a lost connection open.

    def __call__(self, tries: int) -> bool:
        if tries == 0:
            self._deadline = time.monotonic() + self.timeout
        if time.monotonic() >= self._deadline:
            return False
        self._handle.is_waiting = True
        forks.sleep(_JITTER.uniform(0.0002, 0.002))
        self._handle.is_waiting = False
        return True


class Connection:
    """`timeout` is the seconds that a statement waits for another process's lock."""

    def __init__(self, path: Path | None, timeout: float) -> None:
        self._timeout = timeout
        self._may_skip_sync = False
        require_sound()
        forks.between_forks(self._open, path)

    @property
    def is_usable(self) -> bool:
        """Ask before each transaction, since this is what notices a fork that ran no hooks."""
        forks.clear_up_if_forked()
        return self._handle.is_open

    @property
    def in_transaction(self) -> bool:
        # This and `changes` never let another thread run, so no fork can come during them.
        return self._handle.is_open and self._handle.connection.in_transaction

    @property
    def changes(self) -> int:
        return self._handle.connection.total_changes() if self._handle.is_open else 0

    def run(
        self, statement: str, values: Sequence[Any] = (), timeout: float | None = None
    ) -> list[Any]:
        """Run one statement or several, and return the rows."""
        return forks.between_forks(_rows, self._ready(timeout), statement, values)

    def get(self, statement: str, values: Sequence[Any] = ()) -> Any:
        """The one row that a statement gives, or its one value, or `None` if there is no row."""
        return forks.between_forks(_value, self._ready(None), statement, values)

    def run_each(self, statement: str, values: Iterable[Sequence[Any]]) -> None:
        self.call(lambda raw: raw.executemany(statement, values).fetchall())

    def call(self, work: Callable[[apsw.Connection], T]) -> T:
        """Do anything else with apsw's connection."""
        return forks.between_forks(work, self._ready(None))

    def sync_commits(self, is_wanted: bool) -> None:
        """Set whether the next commits wait for the disk.

        Either way a checkpoint syncs, so a power cut can undo a commit but damages nothing.
        """
        if not is_wanted:
            self._may_skip_sync = True
            self.run("PRAGMA synchronous = NORMAL")
        elif self._may_skip_sync:
            self.run("PRAGMA synchronous = FULL")
            self._may_skip_sync = False

    def roll_back(self) -> None:
        if self.in_transaction:
            self.run("ROLLBACK")

    def close(self) -> None:
        _close(self._handle)
        self._finalizer.detach()

    def _ready(self, timeout: float | None) -> apsw.Connection:
        if not self._handle.is_open:
            require_sound()
            raise apsw.ConnectionClosedError("it has been closed, or is the parent process's")
        self._busy.timeout = self._timeout if timeout is None else timeout
        return self._handle.connection

    def _open(self, path: Path | None) -> None:
        handle = self._handle = Handle(None if path is None else str(path))
        self._finalizer = weakref.finalize(self, _close, handle)
        self._finalizer.atexit = False  # Other threads may still be using it then.
        handle.register()
        self._busy = _BusyHandler(handle)
        try:
            handle.connection.set_busy_handler(self._busy)
            self.run(_SETTINGS)
        except BaseException:
            self.close()
            raise


def _rows(connection: apsw.Connection, statement: str, values: Sequence[Any]) -> list[Any]:
    return connection.execute(statement, values).fetchall()


def _value(connection: apsw.Connection, statement: str, values: Sequence[Any]) -> Any:
    return connection.execute(statement, values).get


def _close(handle: Handle) -> None:
    forks.clear_up_if_forked()
    forks.between_forks(handle.close)


def require_sound() -> None:
    """Call this before first touching SQLite."""
    forks.clear_up_if_forked()
    if not forks.is_sound():
        raise StorageError(
            "this process was forked while another thread was inside SQLite, which it therefore "
            'cannot use; start it with multiprocessing\'s "spawn" or "forkserver" method'
        )
