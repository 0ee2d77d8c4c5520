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

_ON_FILES: "weakref.WeakSet[Connections]" = weakref.WeakSet()


def waiting(seconds: float) -> Callable[[int], bool]:
    """A busy handler. SQLite's own backs off so far that a busy writer starves the others."""
    deadline, jitter = 0.0, random.SystemRandom()

    def again(tries: int) -> bool:
        nonlocal deadline
        if tries == 0:
            deadline = time.monotonic() + seconds
        if time.monotonic() >= deadline:
            return False
        time.sleep(jitter.uniform(0.0002, 0.002))
        return True

    return again


class Connections:
    def __init__(self, path: Path | None, timeout: float) -> None:
        self.path = path
        self.timeout = timeout
        self.closed = False
        self._writer: apsw.Connection | None = self._connect()
        self._watcher: apsw.Connection | None = None
        self._watching = threading.Lock()
        self._idle: list[apsw.Connection] = []
        self._lent: set[apsw.Connection] = set()
        self._may_skip_sync = False
        self._forks = 0
        self._forked_in_use = False
        if path is not None:
            _ON_FILES.add(self)

    @property
    def writer(self) -> apsw.Connection:
        if self._forked_in_use:
            raise StorageError(f"{self.path} was in use when this process forked; open it again")
        if self._writer is None:
            self._writer = self._connect()
        return self._writer

    def sync_commits(self, is_wanted: bool) -> None:
        """Either way a checkpoint syncs, so a power cut can undo a commit but damages nothing."""
        if not is_wanted:
            self._may_skip_sync = True
            self.writer.execute("PRAGMA synchronous = NORMAL")
        elif self._may_skip_sync:
            self.writer.execute("PRAGMA synchronous = FULL")
            self._may_skip_sync = False

    @contextmanager
    def reader(self) -> Iterator[apsw.Connection]:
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
        with self._watching:
            if self._watcher is None:
                self._watcher = self._connect()
            return self._forks, self._watcher.execute("PRAGMA data_version").get

    def close(self) -> None:
        self.closed = True
        with self._watching:
            if not self._forked_in_use:
                for connection in self._resting():
                    connection.close()

    def _connect(self) -> apsw.Connection:
        name = ":memory:" if self.path is None else str(self.path)
        connection = apsw.Connection(name, flags=apsw.SQLITE_OPEN_READWRITE)
        try:
            connection.set_busy_handler(waiting(self.timeout))
            schema.configure(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _resting(self) -> list[apsw.Connection]:
        idle, self._idle = self._idle, []
        return [each for each in (*idle, self._watcher, self._writer) if each is not None]

    def _start_over(self) -> None:
        """A child has its parent's connections but not their locks, so it must not use them."""
        is_writing = self._writer is not None and self._writer.in_transaction
        if is_writing or self._lent or self._watching.locked():
            # Closing would roll back the parent's transaction in the memory that both share.
            self._forked_in_use, self._watching = True, threading.Lock()
            self._abandoned, self._watcher = self._resting(), None
            self._writer = None
            return
        for connection in self._resting():
            connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
            connection.close()
        self._writer = self._watcher = None
        self._forks += 1


def _after_fork() -> None:
    for connections in list(_ON_FILES):
        if not connections.closed:
            connections._start_over()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
