"""Finishes an erasure by emptying the write-ahead log, where old copies of pages live.

A transaction that removes text also adds a row to the table `owed_erasures`. That marker is
deleted only once the log has been emptied, so an erasure that a reader or a crash interrupts is
finished later, by any process.
"""

import time
from contextlib import suppress
from typing import Any

import apsw

from ...models.states import Erasure
from .connections import Connections, busy_handler

PATIENCE = 1.0  # Seconds that an erasure waits for readers before it reports `pending`.


class Eraser:
    """Call its methods only while holding the writer lock, with no transaction open."""

    def __init__(self, connections: Connections) -> None:
        self._connections = connections
        # The keys of the newest markers that were last tried, and last finished.
        self._last_tried = 0
        self._last_finished = 0
        self.is_pending = False

    def finish(self, wait_for_readers: bool = False) -> Erasure:
        """Empty the log if any erasure is marked as pending, and say whether one still is."""
        self.is_pending = True
        # After a failure the write itself is still committed, and its marker is still stored.
        with suppress(apsw.Error):
            marker = self._connections.writer.execute("SELECT max(key) FROM owed_erasures").get
            if marker is None or marker == self._last_finished:
                self.is_pending = False
            else:
                # Wait once for each marker, or one idle reader would slow every later write.
                should_wait = wait_for_readers and marker != self._last_tried
                if self.empty_log(PATIENCE if should_wait else 0):
                    self.is_pending = False
                    self._last_finished = marker
            self._last_tried = marker
            if marker is not None and not self.is_pending:
                # If a power cut undoes this, the log is only emptied once more.
                self._connections.sync_commits(False)
                self._execute("DELETE FROM owed_erasures WHERE key <= ?", marker, timeout=0)
        return Erasure.PENDING if self.is_pending else Erasure.COMPLETE

    def empty_log(self, timeout: float = 0) -> bool:
        """Checkpoint and truncate the log. False if others still used it after `timeout` s."""
        deadline = time.monotonic() + timeout
        # While another process is checkpointing, SQLite gives up without asking the busy handler.
        while True:
            is_busy = self._execute("PRAGMA wal_checkpoint(TRUNCATE)", timeout=timeout)[0][0]
            if not is_busy:
                return True
            timeout = deadline - time.monotonic()
            if timeout <= 0:
                return False
            time.sleep(0.001)

    def _execute(self, statement: str, *values: int, timeout: float) -> list[Any]:
        """Run a statement that waits this long for a lock, in place of the store's timeout."""
        writer = self._connections.writer
        writer.set_busy_handler(busy_handler(timeout))
        try:
            return writer.execute(statement, values).fetchall()
        finally:
            writer.set_busy_handler(busy_handler(self._connections.timeout))
