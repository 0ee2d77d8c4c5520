"""Tells whether a file has changed, for the hot cache."""

from collections.abc import Callable

from ...concurrency.locks import Lock
from .connection import Connection


class Watcher:
    """SQLite's `data_version` changes when another connection commits, so this one never does."""

    def __init__(self, connect: Callable[[], Connection]) -> None:
        self._connect = connect
        self._connection: Connection | None = None
        self._opened = 0  # Each connection counts its versions from the start.
        self._lock = Lock()

    def revision(self) -> object | None:
        if self._lock.turn_of_this_thread():  # This is a signal handler.
            return None
        with self._lock.held():
            if self._connection is None or not self._connection.is_usable:
                self._opened += 1
                self._connection = self._connect()
            return self._opened, self._connection.get("PRAGMA data_version")

    def close(self) -> None:
        with self._lock.held(timeout=1) as turn:
            if turn.has_come and self._connection:
                self._connection.close()
