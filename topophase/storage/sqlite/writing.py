"""A transaction on the writing connection."""

from collections.abc import Hashable, Iterable
from contextlib import suppress
from pathlib import Path

import apsw

from ..batches import WAIT_FOR_PARENT, WritingTransaction, forked_inside_batch, held_by_parent
from .connection import Connection
from .erasure import clear_free_pages, empty_log
from .failures import Failures
from .transaction import SQLiteTransaction


class SQLiteWriting(WritingTransaction):
    """Make one only while holding the writer lock. `file` is the database's resolved path."""

    def __init__(
        self,
        store: object,
        connection: Connection,
        failures: Failures,
        file: Path | None,
        must_last: bool,
    ) -> None:
        super().__init__(store, failures.name)
        self.connection = connection
        self.survives_fork = file is None  # The child goes on with its own copy of what is in RAM.
        self._failures = failures
        self._file = file
        self._must_last = must_last
        self._changes_before = self.changes()
        self._first_token = self.token  # Another takes its place when a change is undone.

    def begin(self) -> None:
        with self._failures.translated("write to"):
            self.connection.sync_commits(self._must_last)
            if not (held_by_parent and self._file in held_by_parent):
                self.connection.run("BEGIN IMMEDIATE")
                return
            try:
                self.connection.run("BEGIN IMMEDIATE", timeout=WAIT_FOR_PARENT)
            except apsw.BusyError:
                raise forked_inside_batch(self.name) from None
            held_by_parent.discard(self._file)

    def commit(self) -> None:
        with self._failures.translated("write to"):
            for scope in self.scopes_with_new_documents:
                SQLiteTransaction(self.connection, scope).post_if_due()
            if self.token is not self._first_token:
                clear_free_pages(self.connection)
            self.connection.run("COMMIT")

    def roll_back(self) -> None:
        if not self.connection.is_usable:
            return
        with self._failures.translated("undo a write to"):
            self.connection.roll_back()
        if self.changes() != self._changes_before:
            with suppress(apsw.Error):
                if self._file is None:
                    clear_free_pages(self.connection)
                else:  # A large transaction has already spilled text into the log.
                    empty_log(self.connection)
            self._changes_before = self.changes()

    def is_open(self) -> bool:
        with self._failures.translated("write to"):
            return self.connection.in_transaction

    def control(self, statement: str) -> None:
        with self._failures.translated("write to"):
            self.connection.run(statement)

    def undo_savepoint(self, name: str) -> bool:
        if not self.connection.in_transaction:
            return False
        self.control(f"ROLLBACK TO {name}")
        return True

    def changes(self) -> int:
        return self.connection.changes

    def mark(self) -> None:
        """Nothing that has to be undone waits in memory."""

    def undo_to(self, mark: None) -> None:
        pass

    def locks(self) -> Iterable[Hashable]:
        return [self._file]
