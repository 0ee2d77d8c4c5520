"""Transactions on a PostgreSQL server, and what their failures mean."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

import psycopg
from psycopg import errors
from psycopg.pq import TransactionStatus

from ...models.errors import StorageError
from ...models.states import Erasure
from ..callers import Caller, caller, would_block_the_loop
from ..packing import packed_in
from ..protocol import BatchToken
from . import inspection, schema
from .address import address
from .pool import Pool
from .session import Locks, Session
from .transaction import PostgresTransaction

_TRIES = 3
_CONFLICTS = (errors.DeadlockDetected, errors.SerializationFailure)
_READING = "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY"
_WRITING = "BEGIN ISOLATION LEVEL READ COMMITTED"
_NOT_WRITTEN = " Nothing was written."


class PostgresStore:
    """A `Store` on PostgreSQL.

    A transaction locks each scope that it touches. Readers outside one never wait.
    """

    def __init__(self, url: str, timeout: float, create: bool) -> None:
        self._where = address(url)
        self._timeout = timeout
        self._closed = False
        self._sessions: dict[tuple[int, Caller], Session] = {}  # Also by process, for a fork.
        self._pool = Pool(self._where, timeout)
        with self._translating_errors("open"), self._pool.connect() as connection:
            schema.prepare(connection, self._where, create)
            self._pgvector = schema.pgvector_schema(connection)

    @contextmanager
    def reading(self, scope: str) -> Iterator[PostgresTransaction]:
        with self._translating_errors("read"), self._snapshot() as session:
            # A batch may write what it works out from this read, so nobody may come between.
            if self._own():
                session.lock(scope)
            yield PostgresTransaction(session, scope, self._pgvector)

    @contextmanager
    def writing(self, scope: str, must_last: bool = True) -> Iterator[PostgresTransaction]:
        with self._atomic(scope) as session, self._translating_errors("write to", _NOT_WRITTEN):
            yield PostgresTransaction(session, scope, self._pgvector)

    def batch(self) -> AbstractContextManager[object]:
        return self._atomic(None)

    def open_batch(self) -> BatchToken | None:
        session = self._own()
        return session.token if session else None

    def revision(self) -> None:
        """Asking the server whether anything has changed would cost as much as reading."""

    def scopes(self) -> list[str]:
        with self._translating_errors("read"), self._snapshot() as session:
            found = session.run("SELECT scope FROM scopes ORDER BY scope")
            return [name for (name,) in found if name not in session.locks.empty]

    def finish_erasure(self) -> Erasure:
        return Erasure.PENDING if self._own() else Erasure.LOGICAL

    def flaws(self) -> list[str]:
        found: list[str] = []
        with self._translating_errors("read"), self._snapshot() as session:
            try:
                # One by one, so that those found before an error are kept.
                for flaw in inspection.flaws(session):
                    found.append(flaw)
            except errors.DataError:
                found.append("some links cannot be read")
        return found

    @contextmanager
    def rebuilding(self) -> Iterator[None]:
        with self._atomic(None) as session, self._translating_errors("write to", _NOT_WRITTEN):
            inspection.reset_indexes(session)
            yield
            session.run(f"DELETE FROM {inspection.STRAY_VECTORS}")

    def is_kept_in(self, path: Path) -> bool:
        return False

    def backup(self, destination: Path) -> None:
        raise StorageError(
            f"back up {self._where} with pg_dump, or with `topophase copy` to a file"
        )

    def image(self) -> bytes:
        """Only the live rows: erasure here is logical."""
        with self._translating_errors("read"), self._snapshot() as session:
            live = inspection.live_bytes(session)
        return b"\0".join([live, *packed_in(live)])

    def close(self) -> None:
        """Closing inside a batch undoes the batch."""
        self._closed = True
        if session := self._own():
            session.connection.close()
        self._pool.close()

    def _own(self) -> Session | None:
        """The caller's open batch, if it has one."""
        return self._sessions.get((os.getpid(), caller())) if self._sessions else None

    @contextmanager
    def _snapshot(self) -> Iterator[Session]:
        """A session to read from: the caller's batch, or else a read-only transaction."""
        if session := self._own():
            self._check_still_open(session)
            yield session
            return
        with self._pool.begun(_READING) as connection:
            session = Session(connection)
            yield session
            # A rollback would make the client drop its prepared statements.
            session.control("COMMIT")

    def _atomic(self, scope: str | None) -> AbstractContextManager[Session]:
        """All or nothing, with `scope` locked: a savepoint inside a batch, or a transaction."""
        session = self._own()
        return self._savepoint(session, scope) if session else self._transaction(scope)

    @contextmanager
    def _transaction(self, scope: str | None) -> Iterator[Session]:
        """The outermost batch, which is the caller's own session until it ends."""
        process, me = os.getpid(), caller()
        # A copy, since other threads add and remove their sessions meanwhile.
        for pid, other in list(self._sessions):
            if pid == process and other.thread == me.thread:
                raise would_block_the_loop()
        with ExitStack() as stack:
            with self._translating_errors("write to", _NOT_WRITTEN):
                session = self._sessions[process, me] = self._begin(stack, scope)
            stack.callback(self._sessions.pop, (process, me))
            yield session
            with self._translating_errors("write to", _NOT_WRITTEN):
                self._check_still_open(session)
                session.finish()
            self._commit(session)

    def _begin(self, stack: ExitStack, scope: str | None) -> Session:
        """Begin a transaction and lock the scope. `stack` gives the connection back at its end.

        Nothing has been decided yet, so a conflict can simply be tried again.
        """
        tries_left = _TRIES
        while True:
            tries_left -= 1
            try:
                with ExitStack() as attempt:
                    session = Session(attempt.enter_context(self._pool.begun(_WRITING)))
                    if scope is not None:
                        session.lock(scope)
                    stack.push(attempt.pop_all())
                    return session
            except _CONFLICTS:
                if tries_left == 0:
                    raise

    def _commit(self, session: Session) -> None:
        try:
            session.control("COMMIT")
        except psycopg.Error as error:
            if session.connection.closed:
                outcome = " The write may have been committed; read to find out."
            else:
                outcome = _NOT_WRITTEN
            with self._translating_errors("commit to", outcome):
                raise error
        session.token.is_committed = True

    @contextmanager
    def _savepoint(self, session: Session, scope: str | None) -> Iterator[Session]:
        """A write or a batch inside a batch. If it fails, only its own changes are undone."""
        with self._translating_errors("write to", _NOT_WRITTEN):
            self._check_still_open(session)
            # Before the savepoint, so that a batch that loses a deadlock lets go of everything.
            if scope is not None:
                session.lock(scope)
            session.control("SAVEPOINT part")
        locks_before = Locks(dict(session.locks.scopes), session.locks.empty)
        writes_before = session.writes
        try:
            yield session
            with self._translating_errors("write to", _NOT_WRITTEN):
                self._check_still_open(session)
                session.control("RELEASE part")
        except BaseException:
            session.locks = locks_before
            if session.writes != writes_before:
                # What was read under the old token may have been undone.
                session.token = BatchToken()
            with suppress(psycopg.Error):
                session.control("ROLLBACK TO part; RELEASE part")
            raise

    def _check_still_open(self, session: Session) -> None:
        # COMMIT after a failure would roll back, and say nothing.
        if session.connection.info.transaction_status != TransactionStatus.INTRANS:
            raise StorageError(f"an earlier failure undid this whole batch on {self._where}")

    @contextmanager
    def _translating_errors(self, doing: str, outcome: str = "") -> Iterator[None]:
        """Turns a failure in the block into a `StorageError`, whose message ends in `outcome`."""
        if self._closed:
            raise StorageError(f"cannot {doing} {self._where}: it has been closed")
        try:
            yield
        except psycopg.Error as error:
            # Not chained: the server's detail can quote a row, and the client's error its settings.
            raise StorageError(
                f"cannot {doing} {self._where}: {self._cause(error)}.{outcome}"
            ) from None

    def _cause(self, error: psycopg.Error) -> str:
        """Why a statement failed, in words that leave out the server's detail."""
        if isinstance(error, errors.LockNotAvailable):
            return f"another writer kept the scope locked for {self._timeout:g} s"
        if isinstance(error, _CONFLICTS):
            return (
                "it conflicted with a batch that took the same scopes in another order; try again"
            )
        if isinstance(error, errors.DataError):
            return f"the server refused a value ({type(error).__name__})"
        said = error.diag.message_primary or str(error).strip().partition("\n")[0]
        return said.rstrip(".")


def drop_schema(url: str) -> None:
    """Delete a scratch store with all its tables, unless the server cannot be reached."""
    where = address(url)
    with suppress(psycopg.OperationalError), Pool(where, 30).connect() as connection:
        connection.execute(f'DROP SCHEMA "{where.schema}" CASCADE')
