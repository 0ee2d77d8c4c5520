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
from .session import Held, Session
from .transaction import PostgresTransaction

_TRIES = 3
_CONFLICTS = (errors.DeadlockDetected, errors.SerializationFailure)
_READING = "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY"
_WRITING = "BEGIN ISOLATION LEVEL READ COMMITTED"
_NOT_WRITTEN = " Nothing was written."


class PostgresStore:
    """A transaction locks each scope that it touches. Readers outside one never wait."""

    def __init__(self, url: str, timeout: float, create: bool) -> None:
        self._where = address(url)
        self._timeout = timeout
        self._closed = False
        self._sessions: dict[tuple[int, Caller], Session] = {}  # Also by process, for a fork.
        self._pool = Pool(self._where, timeout)
        with self._explained("open"), self._pool.connect() as connection:
            schema.prepare(connection, self._where, create)
            self._pgvector = schema.pgvector_schema(connection)

    @contextmanager
    def reading(self, scope: str) -> Iterator[PostgresTransaction]:
        with self._explained("read"), self._snapshot() as session:
            # A batch may write what it works out from this read, so nobody may come between.
            if self._own():
                session.lock(scope)
            yield PostgresTransaction(session, scope, self._pgvector)

    @contextmanager
    def writing(self, scope: str, must_last: bool = True) -> Iterator[PostgresTransaction]:
        with self._part(scope) as session, self._explained("write to", _NOT_WRITTEN):
            yield PostgresTransaction(session, scope, self._pgvector)

    def batch(self) -> AbstractContextManager[object]:
        return self._part(None)

    def open_batch(self) -> BatchToken | None:
        session = self._own()
        return session.token if session else None

    def revision(self) -> None:
        """Asking the server whether anything has changed would cost as much as reading."""

    def scopes(self) -> list[str]:
        with self._explained("read"), self._snapshot() as session:
            found = session.run("SELECT scope FROM scopes ORDER BY scope")
            return [name for (name,) in found if name not in session.held.empty]

    def finish_erasure(self) -> Erasure:
        return Erasure.PENDING if self._own() else Erasure.LOGICAL

    def flaws(self) -> list[str]:
        found: list[str] = []
        with self._explained("read"), self._snapshot() as session:
            try:
                for flaw in inspection.flaws(session):
                    found += [flaw]
            except errors.DataError:
                found += ["some links cannot be read"]
        return found

    @contextmanager
    def rebuilding(self) -> Iterator[None]:
        with self._part(None) as session, self._explained("write to", _NOT_WRITTEN):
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
        with self._explained("read"), self._snapshot() as session:
            live = inspection.live_bytes(session)
        return b"\0".join([live, *packed_in(live)])

    def close(self) -> None:
        """Closing inside a batch undoes the batch."""
        self._closed = True
        if session := self._own():
            session.connection.close()
        self._pool.close()

    def _own(self) -> Session | None:
        return self._sessions.get((os.getpid(), caller())) if self._sessions else None

    @contextmanager
    def _snapshot(self) -> Iterator[Session]:
        if session := self._own():
            self._still_open(session)
            yield session
            return
        with self._pool.begun(_READING) as connection:
            yield (session := Session(connection))
            # A rollback would make the client drop its prepared statements.
            session.control("COMMIT")

    def _part(self, scope: str | None) -> AbstractContextManager[Session]:
        session = self._own()
        return self._savepoint(session, scope) if session else self._transaction(scope)

    @contextmanager
    def _transaction(self, scope: str | None) -> Iterator[Session]:
        process, me = os.getpid(), caller()
        if any((pid, other.thread) == (process, me.thread) for pid, other in [*self._sessions]):
            raise would_block_the_loop()
        with ExitStack() as stack:
            with self._explained("write to", _NOT_WRITTEN):
                session = self._sessions[process, me] = self._begin(stack, scope)
            stack.callback(self._sessions.pop, (process, me))
            yield session
            with self._explained("write to", _NOT_WRITTEN):
                self._still_open(session)
                session.finish()
            self._commit(session)

    def _begin(self, stack: ExitStack, scope: str | None) -> Session:
        """Nothing has been decided yet, so a conflict can simply be tried again."""
        tries = _TRIES
        while True:
            tries -= 1
            with suppress(*_CONFLICTS if tries else ()), ExitStack() as attempt:
                session = Session(attempt.enter_context(self._pool.begun(_WRITING)))
                if scope is not None:
                    session.lock(scope)
                stack.push(attempt.pop_all())
                return session

    def _commit(self, session: Session) -> None:
        try:
            session.control("COMMIT")
        except psycopg.Error as error:
            unsure = " The write may have been committed; read to find out."
            with self._explained(
                "commit to", unsure if session.connection.closed else _NOT_WRITTEN
            ):
                raise error
        session.token.is_committed = True

    @contextmanager
    def _savepoint(self, session: Session, scope: str | None) -> Iterator[Session]:
        with self._explained("write to", _NOT_WRITTEN):
            self._still_open(session)
            # Before the savepoint, so that a batch that loses a deadlock lets go of everything.
            if scope is not None:
                session.lock(scope)
            session.control("SAVEPOINT part")
        held, writes = Held({**session.held.scopes}, session.held.empty), session.writes
        try:
            yield session
            with self._explained("write to", _NOT_WRITTEN):
                self._still_open(session)
                session.control("RELEASE part")
        except BaseException:
            session.held = held
            if session.writes != writes:
                session.token = BatchToken()
            with suppress(psycopg.Error):
                session.control("ROLLBACK TO part; RELEASE part")
            raise

    def _still_open(self, session: Session) -> None:
        # COMMIT after a failure would roll back, and say nothing.
        if session.connection.info.transaction_status != TransactionStatus.INTRANS:
            raise StorageError(f"an earlier failure undid this whole batch on {self._where}")

    @contextmanager
    def _explained(self, doing: str, outcome: str = "") -> Iterator[None]:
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
    """For scratch stores."""
    where = address(url)
    with suppress(psycopg.OperationalError), Pool(where, 30).connect() as connection:
        connection.execute(f'DROP SCHEMA "{where.schema}" CASCADE')
