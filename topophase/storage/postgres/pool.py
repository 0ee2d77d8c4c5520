"""Lends connections, each with a transaction begun, and replaces those that the server dropped."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeAlias

import psycopg
from psycopg.pq import TransactionStatus
from psycopg_pool import ConnectionPool, PoolTimeout

from ...models.errors import StorageError
from .address import Address

Connection: TypeAlias = psycopg.Connection[Any]
MOST_CONNECTIONS = 16
_BETWEEN_DIAGNOSES = 0.5  # Seconds to wait on the pool before checking that the server answers.
_DEFAULTS = {"connect_timeout": "10", "keepalives_idle": "30", "application_name": "topophase"}


class Pool:
    """A pool of connections for each process, opened when that process first needs one."""

    def __init__(self, where: Address, timeout: float) -> None:
        self._where = where
        self._timeout = timeout
        self._options: dict[str, Any] = {
            **_DEFAULTS,
            **where.settings,
            "client_encoding": "utf8",
            "autocommit": True,
            "prepare_threshold": 1,
            "cursor_factory": psycopg.RawCursor,
        }
        # By process: a forked child has its parent's sockets, and none of its pool's threads.
        self._pools: dict[int, ConnectionPool] = {}

    def connect(self) -> Connection:
        """A connection outside the pool, which would keep trying and never say why it failed."""
        connection = psycopg.connect(**self._options)
        connection.cursor_factory = psycopg.Cursor
        self._configure(connection)
        return connection

    @contextmanager
    def begun(self, statement: str) -> Iterator[Connection]:
        """Lend a connection that has run this `BEGIN`. What is left uncommitted is undone."""
        pool = self._pool()
        connection = self._begin(pool, statement)
        try:
            yield connection
        finally:
            if connection.info.transaction_status != TransactionStatus.IDLE:
                with suppress(psycopg.Error):
                    connection.execute("ROLLBACK", prepare=False)
            pool.putconn(connection)

    def close(self) -> None:
        if pool := self._pools.get(os.getpid()):
            pool.close()

    def _pool(self) -> ConnectionPool:
        if (pool := self._pools.get(os.getpid())) is None:
            new = ConnectionPool(
                kwargs=self._options,
                min_size=1,
                max_size=MOST_CONNECTIONS,
                configure=self._configure,
                reconnect_timeout=_BETWEEN_DIAGNOSES,
                num_workers=1,
                open=False,
            )
            pool = self._pools.setdefault(os.getpid(), new)
        if pool.closed:
            pool.open()
        return pool

    def _begin(self, pool: ConnectionPool, statement: str) -> Connection:
        """Borrow connections until one of them runs the statement.

        After a restart every idle connection is dead, and trying the next one is harmless.
        """
        tries = MOST_CONNECTIONS
        while True:
            connection = self._borrow(pool)
            try:
                connection.execute(statement, prepare=False)
            except BaseException as error:
                connection.close()
                pool.putconn(connection)
                if tries == 0 or not isinstance(error, psycopg.OperationalError):
                    raise
                tries -= 1
            else:
                return connection

    def _borrow(self, pool: ConnectionPool) -> Connection:
        deadline = time.monotonic() + max(self._timeout, 4 * _BETWEEN_DIAGNOSES)
        while time.monotonic() < deadline:
            with suppress(PoolTimeout):
                return pool.getconn(_BETWEEN_DIAGNOSES)
            if pool.get_stats()["pool_size"] < MOST_CONNECTIONS:
                # The pool has room but gave nothing. If it cannot connect, this raises the reason.
                self.connect().close()
        raise StorageError(f"all connections to {self._where} were busy for {self._timeout:g} s")

    def _configure(self, connection: Connection) -> None:
        milliseconds = min(max(1, int(self._timeout * 1000)), 2**31 - 1)
        # Every statement has an index. A plan made while a table was empty must not outlast that.
        connection.execute(
            f'SET search_path = "{self._where.schema}"; SET lock_timeout = {milliseconds};'
            " SET enable_seqscan = off; SET jit = off",
            prepare=False,
        )
