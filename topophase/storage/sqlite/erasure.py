"""Finishes an erasure by emptying the write-ahead log, where old copies of pages live.

A transaction that removes text also adds a row to the table `owed_erasures`. That marker is
deleted only once the log has been emptied, so an erasure that a reader or a crash interrupts is
finished later, by any process.
"""

import time
from contextlib import suppress

import apsw

from ...models.states import Erasure
from .connection import Connection

PATIENCE = 1.0  # Seconds that an erasure waits for readers before it reports `pending`.
_LARGEST_BLOB = 16 << 20


class Eraser:
    def __init__(self) -> None:
        # The keys of the newest markers that were last tried, and last finished.
        self._last_tried = 0
        self._last_finished = 0
        self.is_pending = False

    def finish(self, writer: Connection, wait_for_readers: bool = False) -> Erasure:
        """Empty the log if any erasure is marked as pending, and say whether one still is.

        Call it only while holding the writer lock, with no transaction open.
        """
        self.is_pending = True
        # After a failure the write itself is still committed, and its marker is still stored.
        with suppress(apsw.Error):
            marker = writer.get("SELECT max(key) FROM owed_erasures")
            if marker is None or marker == self._last_finished:
                self.is_pending = False
            else:
                # Wait once for each marker, or one idle reader would slow every later write.
                should_wait = wait_for_readers and marker != self._last_tried
                if empty_log(writer, PATIENCE if should_wait else 0):
                    self.is_pending = False
                    self._last_finished = marker
            self._last_tried = marker
            if marker is not None and not self.is_pending:
                # If a power cut undoes this, the log is only emptied once more.
                writer.sync_commits(False)
                writer.run("DELETE FROM owed_erasures WHERE key <= ?", (marker,), timeout=0)
        return Erasure.PENDING if self.is_pending else Erasure.COMPLETE


def clear_free_pages(writer: Connection) -> None:
    """Overwrite the pages that are not in use, by filling them with zeros and freeing them again.

    When SQLite undoes a write, it does not put back what a free page held before the write took
    it. So the page keeps the write's text, or a copy of other rows that was made to split a page.
    """
    size = writer.get(
        "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"
    )
    if size:
        parts = range(0, size, _LARGEST_BLOB)
        rows = (f"({-1 - at}, '', zeroblob({min(size - at, _LARGEST_BLOB)}))" for at in parts)
        # In one call, so that no interrupt can leave the rows there.
        writer.run(
            f"SAVEPOINT clearing; INSERT INTO spaces VALUES {', '.join(rows)};"
            " DELETE FROM spaces WHERE key < 0; RELEASE clearing"
        )


def empty_log(writer: Connection, timeout: float = 0) -> bool:
    """Checkpoint and truncate the log. False if others still used it after `timeout` s."""
    deadline = time.monotonic() + timeout
    # While another process is checkpointing, SQLite gives up without asking the busy handler.
    while True:
        is_busy = writer.run("PRAGMA wal_checkpoint(TRUNCATE)", timeout=timeout)[0][0]
        if not is_busy:
            return True
        timeout = deadline - time.monotonic()
        if timeout <= 0:
            return False
        time.sleep(0.001)
