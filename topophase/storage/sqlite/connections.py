"""The connections to one database: one writes, and on a file others read beside it."""

import os
import random
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import apsw

from ...models.errors import StorageError
from . import schema

# Those that a forked child must reset.
_ON_FILES: "weakref.WeakSet[Connections]" = weakref.WeakSet()


def busy_handler(seconds: float) -> Callable[[int], bool]:
    """Retries for this long. SQLite's own backs off so far that a busy writer starves the rest."""
    deadline = 0.0
    jitter = random.SystemRandom()

    def should_retry(tries: int) -> bool:
        nonlocal deadline
        if tries == 0:
            deadline = time.monotonic() + seconds
        if time.monotonic() >= deadline:
            return False
        time.sleep(jitter.uniform(0.0002, 0.002))
        return True

    return should_retry


class Connections:
    """The writer, a pool of readers, and a watcher that only asks whether the file has changed."""

    def __init__(self, path: Path | None, timeout: float) -> None:
        self.path = path
        self.timeout = timeout
        self.closed = False
        self._writer: apsw.Connection | None = self._connect()
        self._watcher: apsw.Connection | None = None
        self._watcher_lock = threading.Lock()
        self._idle: list[apsw.Connection] = []
        self._lent: set[apsw.Connection] = set()
        self._may_skip_sync = False
        self._forks = 0
        self._forked_in_use = False
        if path is not None:
            _ON_FILES.add(self)

    @property
    def writer(self) -> apsw.Connection:
        """The one connection that writes. A forked child opens its own on first use."""
        if self._forked_in_use:
            raise StorageError(
                f"{self.path} was in use when this process forked; open it should_retry"
            )
        if self._writer is None:
            self._writer = self._connect()
        return self._writer

    def sync_commits(self, is_wanted: bool) -> None:
        """Set whether the next commits wait for the disk.

        Either way a checkpoint syncs, so a power cut can undo a commit but damages nothing.
        """
        if not is_wanted:
            self._may_skip_sync = True
            self.writer.execute("PRAGMA synchronous = NORMAL")
        elif self._may_skip_sync:
            self.writer.execute("PRAGMA synchronous = FULL")
            self._may_skip_sync = False

    @contextmanager
    def reader(self) -> Iterator[apsw.Connection]:
        """Lend an idle connection or a new one, and end its transaction when it comes back."""
        try:
            reader = self._idle.pop()
        except IndexError:
            reader = self._connect()
        self._lent.add(reader)
        try:
            yield reader
        finally:
            if reader.in_transaction:
                reader.execute("ROLLBACK")
            self._lent.discard(reader)
            if self.closed:
                reader.close()
            else:
                self._idle.append(reader)

    def revision(self) -> tuple[int, int]:
        """Differs after any commit to the file, since the watcher itself makes none."""
        with self._watcher_lock:
            if self._watcher is None:
                self._watcher = self._connect()
            return self._forks, self._watcher.execute("PRAGMA data_version").get

    def close(self) -> None:
        """Close every connection. A reader that is lent out is closed when it comes back."""
        self.closed = True
        with self._watcher_lock:
            if not self._forked_in_use:
                for connection in self._take_unlent():
                    connection.close()

    def _connect(self) -> apsw.Connection:
        name = ":memory:" if self.path is None else str(self.path)
        connection = apsw.Connection(name, flags=apsw.SQLITE_OPEN_READWRITE)
        try:
            connection.set_busy_handler(busy_handler(self.timeout))
            schema.configure(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _take_unlent(self) -> list[apsw.Connection]:
        """Empty the pool, and return every connection that is not lent to a reader."""
        idle, self._idle = self._idle, []
        return [each for each in (*idle, self._watcher, self._writer) if each is not None]

    def _reset_after_fork(self) -> None:
        """A child has its parent's connections but not their locks, so it must not use them."""
        is_writing = self._writer is not None and self._writer.in_transaction
        if is_writing or self._lent or self._watcher_lock.locked():
            # Closing would roll back the parent's transaction in the memory that both share.
            self._forked_in_use = True
            self._watcher_lock = threading.Lock()
            self._abandoned = self._take_unlent()  # Kept, or collecting them would close them.
            self._writer = self._watcher = None
            return
        for connection in self._take_unlent():
            connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
            connection.close()
        self._writer = self._watcher = None
        self._forks += 1


def _after_fork() -> None:
    for connections in list(_ON_FILES):
        if not connections.closed:
            connections._reset_after_fork()  # noqa: SLF001


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
