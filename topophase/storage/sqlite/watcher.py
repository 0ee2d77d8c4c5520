"""Tells whether a file has changed, for the hot cache."""

import threading
from collections.abc import Callable

from ...concurrency.per_process import PerProcess
from .connection import Connection


class _Watching:
    def __init__(self) -> None:
        self.connection: Connection | None = None
        # A plain lock, for speed. No read waits for it, so if an interrupt leaves it held, only
        # the cache is lost.
        self.lock = threading.Lock()


class Watcher:
    """SQLite's `data_version` changes when another connection commits, so this one never does."""

    def __init__(self, connect: Callable[[], Connection]) -> None:
        self._connect = connect
        self._watching = PerProcess(_Watching)

    def revision(self) -> object | None:
        """`None` if another caller is asking: two statements at once would share a snapshot."""
        watching = self._watching.get()
        if not watching.lock.acquire(blocking=False):
            return None
        try:
            watching.connection = watching.connection or self._connect()
            # Each connection counts its versions from the start.
            return watching, watching.connection.get("PRAGMA data_version")
        finally:
            watching.lock.release()

    def close(self) -> None:
        watching = self._watching.get()
        # A call that has the lock ends at once. If it is not had by then, an interrupt left it.
        has_lock = watching.lock.acquire(timeout=1)
        try:
            if watching.connection:
                watching.connection.close()
        finally:
            if has_lock:
                watching.lock.release()
