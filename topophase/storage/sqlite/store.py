"""One SQLite database: which connection each caller gets, and when."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from pathlib import Path

import apsw

from ...concurrency.blocks import block
from ...concurrency.callers import caller
from ...concurrency.forks import between_forks
from ...concurrency.locks import Lock
from ...models.errors import StorageError
from ...models.states import Erasure
from ..batches import already_in_use
from ..packing import packed_in
from ..pool import Pool
from ..protocol import BatchToken
from . import files, inspection, schema
from .connection import Connection
from .erasure import Eraser
from .failures import Failures
from .transaction import SQLiteTransaction
from .watcher import Watcher
from .writing import SQLiteWriting

# SQLite keeps a closed connection's descriptor for as long as the file is open, so the way to have
# few descriptors is to have few connections. But a long read, such as an export, must not make
# others wait, so after some seconds it is not counted.
MOST_READERS = 8
LONG_READ = 2.0


class SQLiteStore:
    """A `Store` on SQLite. On a file, readers do not wait for the writer. In RAM they do."""

    def __init__(self, path: Path | None, timeout: float, create: bool) -> None:
        self._path = path
        self._name = "the store in RAM" if path is None else str(path)
        self._timeout = timeout
        self._failures = Failures(self._name, timeout)
        self._writer_lock = Lock()
        self._transactions = 0
        self._connect = partial(Connection, path, timeout)
        self._readers = Pool(self._connect, apsw.Error, MOST_READERS, LONG_READ)
        self._watcher = Watcher(self._connect)
        self._eraser = Eraser()
        with self._failures.translated("open"):
            self._file = None if path is None else path.resolve()
            if path is not None:
                files.make_ready(path, create)
            self._writer = self._connect()
            try:
                if path is not None:
                    files.check_whole(path, self._writer.get("PRAGMA page_size"))
                schema.prepare(self._writer, self._name, timeout)
            except BaseException:
                self._writer.close()
                raise
        self._eraser.finish(self._writer)  # An earlier process may have left an erasure pending.

    @block
    def reading(self, scope: str) -> Iterator[SQLiteTransaction]:
        own = self._own()
        with self._failures.translated("read"), self._reader(own) as connection:
            yield SQLiteTransaction(connection, scope)

    @block
    def writing(self, scope: str, must_last: bool = True) -> Iterator[SQLiteTransaction]:
        with self._atomic(scope, must_last) as own, self._failures.translated("write to"):
            transaction = SQLiteTransaction(own.connection, scope)
            yield transaction
            own.finish_write(scope, transaction)

    def batch(self) -> AbstractContextManager[object]:
        return self._atomic(None)

    def open_batch(self) -> BatchToken | None:
        own = self._own()
        return own.token if own else None

    def revision(self) -> object | None:
        if self._failures.is_closed or self._eraser.is_pending or self._own():
            return None
        try:
            return self._transactions if self._path is None else self._watcher.revision()
        except apsw.Error:
            return None  # The read that follows says what is wrong.

    def scopes(self) -> list[str]:
        with self._failures.translated("read"), self._reader(self._own()) as connection:
            return [name for (name,) in connection.run("SELECT name FROM scopes ORDER BY name")]

    def scopes_to_upgrade(self) -> list[str]:
        with self._failures.translated("read"), self._writer_for_reading() as writer:
            return [name for (name,) in writer.run("SELECT name FROM scopes WHERE needs_upgrade")]

    def finish_erasure(self) -> Erasure:
        if self._own():
            return Erasure.PENDING
        if not self._eraser.is_pending:
            return Erasure.COMPLETE
        try:
            with self._exclusive("write to") as writer:
                return self._eraser.finish(writer)
        except StorageError:
            return Erasure.PENDING  # The forgetting is committed, so this must not look refused.

    def flaws(self) -> list[str]:
        own = self._own()
        with self._failures.translated("read"), self._reader(own) as connection:
            return list(inspection.flaws(connection))

    @block
    def rebuilding(self) -> Iterator[None]:
        with self._atomic(None) as own, self._failures.translated("write to"):
            inspection.reset_indexes(own.connection)
            yield
            inspection.drop_stray_vectors(own.connection)

    def is_kept_in(self, path: Path) -> bool:
        own = self._file
        return own is not None and path.resolve() in (own, *files.companions(own))

    def backup(self, destination: Path) -> None:
        if self._own():
            raise StorageError(f"cannot back up {self._name} inside a batch")
        if self.is_kept_in(destination):
            raise StorageError(f"{destination} is part of the store itself")
        doing = f"write {destination} from"
        with self._failures.translated(doing), self._reader(None) as connection:
            connection.roll_back()  # SQLite makes the copy in a transaction of its own.
            files.copy(connection, destination)

    def image(self) -> bytes:
        with self._failures.translated("read"), self._writer_for_reading() as writer:
            if self._path is None:
                raw = writer.call(lambda connection: connection.serialize("main"))
            else:
                raw = between_forks(files.raw_bytes, self._path)
        return b"\0".join([raw, *packed_in(raw)]) if raw else b""

    def close(self) -> None:
        """Closing inside a batch undoes the batch."""
        # A forked child that has not written has no writer to close, and must not open one.
        if self._writer.is_usable:
            with nullcontext() if self._has_lock() else self._locked(self._timeout):
                self._failures.is_closed = True
                with suppress(apsw.Error):
                    if not self._writer.in_transaction:
                        self._eraser.finish(self._writer)
                self._writer.close()
        self._failures.is_closed = True
        self._watcher.close()
        self._readers.close()

    def _own(self) -> SQLiteWriting | None:
        return SQLiteWriting.own(self)

    def _atomic(
        self, scope: str | None, must_last: bool = True
    ) -> AbstractContextManager[SQLiteWriting]:
        """All or nothing: a savepoint inside the caller's batch, or else a transaction.

        It is one write to `scope`, or with `None` a batch.
        """
        own = self._own()
        return own.part(scope) if own else self._transaction(scope is None, must_last)

    @block
    def _transaction(self, is_batch: bool, must_last: bool) -> Iterator[SQLiteWriting]:
        with self._exclusive("write to") as writer:
            self._transactions += 1
            transaction = SQLiteWriting(self, writer, self._failures, self._file, must_last)
            with transaction.whole(is_batch):
                yield transaction
            self._eraser.finish(writer, wait_for_readers=True)

    @block
    def _locked(self, timeout: float) -> Iterator[None]:
        if earlier := self._writer_lock.turn_of_this_thread():
            raise already_in_use(self._name, earlier.caller)
        with self._writer_lock.held(timeout) as turn:
            if not turn.has_come:
                raise StorageError(f"another thread was still writing after {timeout:g} s")
            yield

    def _has_lock(self) -> bool:
        turn = self._writer_lock.turn_of_this_thread()
        return turn is not None and turn.has_come and turn.caller == caller()

    @block
    def _exclusive(self, doing: str, timeout: float | None = None) -> Iterator[Connection]:
        """The writing connection, under its lock and with no transaction open."""
        with self._locked(self._timeout if timeout is None else timeout):
            with self._failures.translated(doing):
                if not self._writer.is_usable:  # This is a forked child.
                    self._writer = self._connect()
                # The last holder may have been interrupted, or be a thread of the parent process.
                self._writer.roll_back()
            yield self._writer

    def _writer_for_reading(self) -> AbstractContextManager[Connection]:
        """The writing connection. It takes the lock, unless the caller has that already."""
        return nullcontext(self._writer) if self._has_lock() else self._exclusive("read")

    def _reader(self, own: SQLiteWriting | None) -> AbstractContextManager[Connection]:
        """A connection on which every read sees the same state of the database."""
        if own:
            return nullcontext(own.connection)
        return self._writer_for_reading() if self._path is None else self._lent_reader()

    @block
    def _lent_reader(self) -> Iterator[Connection]:
        if self._eraser.is_pending:
            with suppress(StorageError), self._exclusive("read", timeout=0) as writer:
                self._eraser.finish(writer)
        with self._readers.lend(lambda reader: reader.run("BEGIN")) as loan:
            yield loan.connection
