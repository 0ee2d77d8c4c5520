"""Empties the log, where old copies of pages live. The debt is stored, to outlive a crash."""

import time
from contextlib import suppress
from typing import Any

import apsw

from ...models.states import Erasure
from .connections import Connections, waiting

PATIENCE = 1.0  # Seconds that an erasure waits for readers before it reports `pending`.


class Eraser:
    """Call it only while holding the writer's turn, with no transaction open."""

    def __init__(self, connections: Connections) -> None:
        self._connections = connections
        self._waited_for = self._paid = 0
        self.is_owing = False

    def settle(self, patiently: bool = False) -> Erasure:
        self.is_owing = True
        # After a failure the write itself is still committed, and the stored debt still stands.
        with suppress(apsw.Error):
            owed = self._connections.writer.execute("SELECT max(key) FROM owed_erasures").get
            if owed is None or owed == self._paid:
                self.is_owing = False
            # Wait once for each debt, or one idle reader would slow every later write.
            elif self.empty_log(PATIENCE if patiently and owed != self._waited_for else 0):
                self.is_owing, self._paid = False, owed
            self._waited_for = owed
            if owed is not None and not self.is_owing:
                self._connections.sync_commits(False)  # At worst the debt is paid twice.
                self._briefly("DELETE FROM owed_erasures WHERE key <= ?", 0, owed)
        return Erasure.PENDING if self.is_owing else Erasure.COMPLETE

    def empty_log(self, patience: float = 0) -> bool:
        deadline = time.monotonic() + patience
        # While another process is checkpointing, SQLite gives up without asking the busy handler.
        while self._briefly("PRAGMA wal_checkpoint(TRUNCATE)", patience)[0][0]:
            patience = deadline - time.monotonic()
            if patience <= 0:
                return False
            time.sleep(0.001)
        return True

    def _briefly(self, statement: str, patience: float, *values: int) -> list[Any]:
        writer = self._connections.writer
        writer.set_busy_handler(waiting(patience))
        try:
            return writer.execute(statement, values).fetchall()
        finally:
            writer.set_busy_handler(waiting(self._connections.timeout))
