"""One connection to the server, or to a pooler in front of it.

A pooler such as PgBouncer may give each transaction a different session of the server's, which
other clients use in between. So nothing here outlives a transaction: settings are `SET LOCAL`, and
statements are prepared only if there is no pooler.
"""

import os
import threading
import time
import weakref
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus

from ...concurrency import forks
from .address import Address

_DEFAULTS = {"connect_timeout": "10", "keepalives_idle": "30", "application_name": "topophase"}
# Seconds after which an interrupted statement is cancelled, and after which it is given up.
_CANCEL_AFTER, _GIVE_UP_AFTER = 0.2, 5.0

_OPEN: set[psycopg.Connection[Any]] = set()
_INHERITED: list[psycopg.Connection[Any]] = []


class Connection:
    def __init__(self, where: Address) -> None:
        forks.clear_up_if_forked()
        forks.between_forks(self._open, where)
        self._is_in_statement = False
        self._was_interrupted = False
        self.partitions: dict[str, int] = {}  # By scope, for `Session.partition`.
        # A pooler makes up the process id that it gives to its client.
        ((process,),) = self.run("SELECT pg_catalog.pg_backend_pid()")
        if process == self._raw.info.backend_pid:
            self._raw.prepare_threshold = 1
            self._raw.prepared_max = 500  # Each partition has statements of its own.

    @property
    def is_usable(self) -> bool:
        """For a new transaction. After an interrupt, psycopg's own records may be wrong."""
        return self._is_open and not (self._was_interrupted or self._is_in_statement)

    @property
    def is_broken(self) -> bool:
        return not self._is_open

    @property
    def encoding(self) -> str | None:
        return self._raw.info.parameter_status("server_encoding")

    def status(self) -> TransactionStatus:
        if self._is_open and self._is_in_statement:
            self._recover()
        if not self._is_open:
            return TransactionStatus.UNKNOWN
        return TransactionStatus(self._raw.pgconn.transaction_status)

    def run(
        self, statement: str, values: Sequence[Any] = (), may_prepare: bool = True
    ) -> list[Any]:
        """Run a statement whose parameters are `$1`, `$2`, and return any rows that it gives."""
        return self._execute(statement, values, prepare=None if may_prepare else False)

    def control(self, statements: str) -> list[Any]:
        """Run statements such as `COMMIT`, which take no values and are never prepared."""
        return self._execute(statements, None, prepare=False)

    def roll_back(self) -> None:
        if self.status() != TransactionStatus.IDLE:
            try:
                self.control("ROLLBACK")
            except psycopg.Error:
                self.close()

    def close(self) -> None:
        _close(self._raw)
        self._finalizer.detach()

    @property
    def _is_open(self) -> bool:
        forks.clear_up_if_forked()
        return self._raw in _OPEN and not self._raw.closed

    def _open(self, where: Address) -> None:
        options: dict[str, Any] = {**_DEFAULTS, **where.settings, "client_encoding": "utf8"}
        self._raw = psycopg.connect(
            **options, autocommit=True, prepare_threshold=None, cursor_factory=psycopg.RawCursor
        )
        self._finalizer = weakref.finalize(self, _close, self._raw)
        _OPEN.add(self._raw)

    def _execute(
        self, statement: str, values: Sequence[Any] | None, prepare: bool | None
    ) -> list[Any]:
        if self.status() == TransactionStatus.UNKNOWN:
            raise psycopg.OperationalError("the connection is closed, or is the parent process's")
        self._is_in_statement = True
        try:
            cursor = self._raw.execute(statement, values, prepare=prepare)
        except psycopg.Error:
            self._is_in_statement = False
            raise
        self._is_in_statement = False
        return cursor.fetchall() if cursor.pgresult and cursor.pgresult.nfields else []

    def _recover(self) -> None:
        """Wait for the answer to a statement that an interrupt left, which may be a `COMMIT`."""
        self._was_interrupted = True
        self._raw.prepare_threshold = None
        self._raw.lock = threading.Lock()  # The interrupt may have left the old one held.
        link, started, is_cancelled = self._raw.pgconn, time.monotonic(), False
        try:
            while link.transaction_status == TransactionStatus.ACTIVE:
                link.flush()
                link.consume_input()
                waited = time.monotonic() - started
                if not link.is_busy():
                    link.get_result()
                elif waited > _GIVE_UP_AFTER:
                    self.close()
                    break
                elif waited > _CANCEL_AFTER and not is_cancelled:
                    self._raw.cancel_safe(timeout=_GIVE_UP_AFTER)
                    is_cancelled = True
                else:
                    time.sleep(0.0005)
        except psycopg.Error:
            self.close()
        self._is_in_statement = False


def _close(raw: psycopg.Connection[Any]) -> None:
    forks.clear_up_if_forked()
    if raw not in _INHERITED:
        _OPEN.discard(raw)
        raw.close()


def _disown_inherited() -> None:
    """While a child has its parent's sockets, the server cannot tell that the parent has died.

    It would then keep the parent's locks. To close the connections in the usual way would end the
    parent's sessions, so only the descriptors are given up.
    """
    for raw in list(_OPEN):
        _INHERITED.append(raw)
        with suppress(psycopg.Error, OSError), open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), raw.fileno(), inheritable=False)
        _OPEN.discard(raw)


forks.in_child(_disown_inherited)
