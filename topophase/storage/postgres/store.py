"""One schema on a PostgreSQL server: which transaction each caller gets, and what it locks."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, suppress
from functools import partial
from pathlib import Path

import psycopg
from attrs import evolve
from psycopg import errors

from ...concurrency.blocks import block
from ...models.errors import StorageError
from ...models.states import Erasure
from ..batches import already_in_use
from ..packing import packed_in
from ..pool import AllBusy, Loan, Pool
from ..protocol import BatchToken
from . import inspection, schema
from .address import address
from .connection import Connection
from .failures import NOT_WRITTEN, Failures
from .session import READING, WRITING, Session, settings
from .transaction import PostgresTransaction
from .writing import PostgresWriting

MOST_CONNECTIONS = 16
_SHORTEST_WAIT = 2.0  # Seconds to wait for a connection, however short the timeout for locks.


class PostgresStore:
    """A `Store` on PostgreSQL.

    A transaction locks each scope that it touches. Readers outside one never wait.
    """

    def __init__(self, url: str, timeout: float, create: bool) -> None:
        self._where = address(url)
        self._timeout = timeout
        self._settings = settings(self._where, timeout)
        self._failures = Failures(str(self._where), timeout)
        self._pool = Pool(partial(Connection, self._where), psycopg.Error, MOST_CONNECTIONS)
        try:
            with self._failures.translated("open"), self._lend(READING) as loan:
                self._pgvector = schema.pgvector_schema(loan.connection)
                loan.connection.control("COMMIT")
                partitions = schema.prepare(loan.connection, self._where, create, self._settings)
            self._where = evolve(self._where, partitions=partitions)
        except BaseException:
            self._pool.close()
            raise

    @block
    def reading(self, scope: str) -> Iterator[PostgresTransaction]:
        with self._failures.translated("read"), self._snapshot() as session:
            # A batch may write what it works out from this read, so nobody may come between.
            if self._own():
                session.lock(scope)
            yield PostgresTransaction(session, scope, self._pgvector)

    @block
    def writing(self, scope: str, must_last: bool = True) -> Iterator[PostgresTransaction]:
        with self._atomic(scope) as own, self._failures.translated("write to", NOT_WRITTEN):
            transaction = PostgresTransaction(own.session, scope, self._pgvector)
            yield transaction
            own.finish_write(scope, transaction)

    def batch(self) -> AbstractContextManager[object]:
        return self._atomic(None)

    def open_batch(self) -> BatchToken | None:
        own = self._own()
        return own.token if own else None

    def revision(self) -> None:
        """Asking the server whether anything has changed would cost as much as reading."""

    def scopes(self) -> list[str]:
        with self._failures.translated("read"), self._snapshot() as session:
            found = session.run("SELECT scope FROM scopes ORDER BY scope")
            empty = session.empty_scopes()
            return [name for (name,) in found if name not in empty]

    def scopes_to_upgrade(self) -> list[str]:
        with self._failures.translated("read"), self._snapshot() as session:
            return [name for (name,) in session.run("SELECT scope FROM scopes WHERE needs_upgrade")]

    def finish_erasure(self) -> Erasure:
        return Erasure.PENDING if self._own() else Erasure.LOGICAL

    def flaws(self) -> list[str]:
        found: list[str] = []
        with self._failures.translated("read"), self._snapshot() as session:
            try:
                # One by one, so that those found before an error are kept.
                for flaw in inspection.flaws(session):
                    found.append(flaw)
            except errors.DataError:
                found.append("some links cannot be read")
        return found

    @block
    def rebuilding(self) -> Iterator[None]:
        with self._atomic(None) as own, self._failures.translated("write to", NOT_WRITTEN):
            inspection.reset_indexes(own.session)
            yield
            own.session.run(f"DELETE FROM {inspection.STRAY_VECTORS}")

    def is_kept_in(self, path: Path) -> bool:
        return False

    def backup(self, destination: Path) -> None:
        raise StorageError(
            f"back up {self._where} with pg_dump, or with `topophase copy` to a file"
        )

    def image(self) -> bytes:
        """Only the live rows: erasure here is logical."""
        with self._failures.translated("read"), self._snapshot() as session:
            live = inspection.live_bytes(session)
        return b"\0".join([live, *packed_in(live)])

    def close(self) -> None:
        """Closing inside a batch undoes the batch."""
        self._failures.is_closed = True
        if own := PostgresWriting.of_this_thread(self):
            own.session.connection.close()
        self._pool.close()

    def _own(self) -> PostgresWriting | None:
        return PostgresWriting.own(self)

    def _lend(self, begin: str) -> AbstractContextManager[Loan[Connection]]:
        statements = f"{begin}; {self._settings}"
        timeout = max(self._timeout, _SHORTEST_WAIT)
        return self._pool.lend(lambda connection: connection.control(statements), timeout)

    @block
    def _snapshot(self) -> Iterator[Session]:
        """A session to read from: the caller's batch, or else a read-only transaction."""
        if own := self._own():
            own.require_open()
            yield own.session
            return
        with self._lend(READING) as loan:
            yield Session(loan.connection, self._where, self._timeout)
            # A rollback would make the client drop its prepared statements.
            loan.connection.control("COMMIT")

    @block
    def _atomic(self, scope: str | None) -> Iterator[PostgresWriting]:
        """All or nothing: a savepoint inside the caller's batch, or else a transaction.

        It is one write, with `scope` locked, or with `None` a batch.
        """
        if own := self._own():
            # First, since even to ask about the connection would disturb a call that is using it.
            own.require_room(scope)
            # Before the savepoint, so that a batch that loses a deadlock lets go of everything.
            if scope is not None:
                with self._failures.translated("write to", NOT_WRITTEN):
                    own.session.lock(scope)
            with own.part(scope):
                yield own
            return
        if other := PostgresWriting.of_this_thread(self):
            raise already_in_use(other.name, other.caller)
        with self._writing_connection() as connection:
            session = Session(connection, self._where, self._timeout)
            transaction = PostgresWriting(self, session, self._failures, scope)
            with transaction.whole(is_batch=scope is None):
                yield transaction

    @block
    def _writing_connection(self) -> Iterator[Connection]:
        """What a batch's own block raises is not translated: it may be about another database."""
        self._failures.require_open("write to")
        is_lent = False
        try:
            with self._lend(WRITING) as loan:
                is_lent = True
                yield loan.connection
        except (psycopg.Error, AllBusy) as error:
            if is_lent:
                raise
            raise self._failures.error("write to", error, NOT_WRITTEN) from None


def drop_schema(url: str) -> None:
    """Delete a scratch store with all its tables, unless the server cannot be reached."""
    where = address(url)
    with suppress(psycopg.OperationalError), closing(Connection(where)) as connection:
        connection.control(f'DROP SCHEMA "{where.schema}" CASCADE')
