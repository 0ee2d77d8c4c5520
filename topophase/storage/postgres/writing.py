"""A transaction that writes, on a connection that has begun it."""

from collections.abc import Hashable, Iterable

import psycopg
from psycopg.pq import TransactionStatus

from ..batches import WritingTransaction
from .failures import CONFLICTS, NOT_WRITTEN, Failures
from .session import Session
from .transaction import PostgresTransaction

_TRIES = 3


class PostgresWriting(WritingTransaction):
    """`scope` is that of a single write. A batch has none, and locks scopes as it comes to them."""

    def __init__(
        self, store: object, session: Session, failures: Failures, scope: str | None
    ) -> None:
        super().__init__(store, failures.name)
        self.session = session
        self._connection = session.connection
        self._failures = failures
        self._scope = scope

    def begin(self) -> None:
        """The pool has sent `BEGIN`, which is how it tells a dead connection."""
        if self._scope is None:
            return
        with self._failures.translated("write to", NOT_WRITTEN):
            # Nothing has been decided yet, so a conflict can simply be tried again.
            for _ in range(_TRIES - 1):
                try:
                    self.session.lock(self._scope)
                    return
                except CONFLICTS:
                    self.session.begin_again()
            self.session.lock(self._scope)

    def commit(self) -> None:
        with self._failures.translated("write to", NOT_WRITTEN):
            for scope in self.scopes_with_new_documents & self.session.locked:
                PostgresTransaction(self.session, scope).post_if_due()
            self.session.finish()
        try:
            self._connection.control("COMMIT")
        except psycopg.Error as error:
            outcome = NOT_WRITTEN
            # A pooler that has lost the server says so with an error of class 08, "connection".
            if self._connection.is_broken or (error.sqlstate or "08").startswith("08"):
                outcome = " The write may have been committed; read to find out."
            raise self._failures.error("commit to", error, outcome) from None

    def roll_back(self) -> None:
        self._connection.roll_back()

    def is_open(self) -> bool:
        with self._failures.translated("write to", NOT_WRITTEN):
            return self._connection.status() == TransactionStatus.INTRANS

    def control(self, statement: str) -> None:
        with self._failures.translated("write to", NOT_WRITTEN):
            self._connection.control(statement)

    def undo_savepoint(self, name: str) -> bool:
        try:
            self._connection.control(f"ROLLBACK TO {name}")
        except psycopg.Error:
            self._connection.close()  # So that what could not be undone is never committed.
            return False
        return True

    def changes(self) -> int:
        return self.session.writes

    def mark(self) -> set[str]:
        return set(self.session.locked)

    def undo_to(self, mark: set[str]) -> None:
        self.session.locked = set(mark)

    def locks(self) -> Iterable[Hashable]:
        return map(self.session.lock_name, self.session.locked)
