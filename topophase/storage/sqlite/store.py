"""Transactions on one SQLite database, and what their failures mean."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

import apsw
import msgspec

from ...models.errors import StorageError
from ...models.states import Erasure
from ..packing import packed_in
from ..protocol import BatchToken
from . import files, inspection, schema
from .connections import Connections
from .erasure import Eraser
from .transaction import SQLiteTransaction
from .word_index import WordIndex
from .writer_lock import WriterLock

_DAMAGED = "it is damaged or cut short ({}); go back to a backup"
# What a message says of each error. `{}` stands for the error's own words.
_CAUSES: dict[type, str] = {
    apsw.BusyError: "another process kept it locked for {timeout:g} s",
    apsw.FullError: "the disk is full",
    apsw.ReadOnlyError: "the file or its folder is read-only",
    apsw.CantOpenError: "the file, or its folder, is missing or not open to this user",
    apsw.IOError: "{}; the disk may be full or failing",
    apsw.CorruptError: _DAMAGED,
    apsw.ConstraintError: _DAMAGED,
    msgspec.DecodeError: _DAMAGED,
    UnicodeDecodeError: _DAMAGED.format("some text is not UTF-8"),
}


class SQLiteStore:
    """A `Store` on SQLite. On a file, readers never wait. In RAM they take the writer lock."""

    def __init__(self, path: Path | None, timeout: float, create: bool) -> None:
        self._path = path
        self._name = "the store in RAM" if path is None else str(path)
        self._timeout = timeout
        self._writer_lock = WriterLock(timeout)
        self._closed = False
        self._commits = 0
        self._batch_token = BatchToken()
        with self._translating_errors("open"):
            if path is not None:
                files.make_ready(path, create)
            self._connections = Connections(path, timeout)
            try:
                if path is not None:
                    files.check_whole(path, self._writer.pragma("page_size"))
                schema.prepare(self._writer, self._name, timeout)
            except BaseException:
                self._connections.close()
                raise
        self._words = WordIndex(self._writer)
        self._eraser = Eraser(self._connections)
        self._eraser.finish()  # An earlier process may have left an erasure pending.

    @contextmanager
    def reading(self, scope: str) -> Iterator[SQLiteTransaction]:
        with self._translating_errors("read"), self._snapshot() as connection:
            words = self._words if self._writer_lock.is_mine() else WordIndex(connection)
            yield SQLiteTransaction(connection, scope, words)

    @contextmanager
    def writing(self, scope: str, must_last: bool = True) -> Iterator[SQLiteTransaction]:
        with self.batch(must_last), self._translating_errors("write to"):
            yield SQLiteTransaction(self._writer, scope, self._words)

    def batch(self, must_last: bool = True) -> AbstractContextManager[None]:
        return self._savepoint() if self._writer_lock.is_mine() else self._transaction(must_last)

    def open_batch(self) -> BatchToken | None:
        return self._batch_token if self._writer_lock.is_mine() else None

    def revision(self) -> object | None:
        if self._closed or self._eraser.is_pending or self._writer_lock.is_mine():
            return None
        try:
            return self._commits if self._path is None else self._connections.revision()
        except apsw.Error:
            return None  # The read that follows says what is wrong.

    def scopes(self) -> list[str]:
        with self._translating_errors("read"), self._snapshot() as connection:
            return [name for (name,) in connection.execute("SELECT name FROM scopes ORDER BY name")]

    def finish_erasure(self) -> Erasure:
        if self._writer_lock.is_mine():
            return Erasure.PENDING
        if not self._eraser.is_pending:
            return Erasure.COMPLETE
        try:
            with self._writer_lock, self._translating_errors("write to"):
                return self._eraser.finish()
        except StorageError:
            return Erasure.PENDING  # The forgetting is committed, so this must not look refused.

    def flaws(self) -> list[str]:
        with self._translating_errors("read"), self._snapshot() as connection:
            if self._writer_lock.is_mine():
                self._words.write()
            return list(inspection.flaws(connection))

    @contextmanager
    def rebuilding(self) -> Iterator[None]:
        with self.batch(), self._translating_errors("write to"):
            self._words.discard()
            inspection.reset_indexes(self._writer)
            yield
            inspection.drop_stray_vectors(self._writer)

    def is_kept_in(self, path: Path) -> bool:
        own = self._path
        return own is not None and path.resolve() in (own.resolve(), *files.companions(own))

    def backup(self, destination: Path) -> None:
        if self._writer_lock.is_mine():
            raise StorageError(f"cannot back up {self._name} inside a batch")
        if self.is_kept_in(destination):
            raise StorageError(f"{destination} is part of the store itself")
        with (
            self._translating_errors(f"write {destination} from"),
            self._connection() as connection,
        ):
            files.copy(connection, destination)

    def image(self) -> bytes:
        with self._translating_errors("read"), self._holding_lock():
            raw = files.raw_bytes(self._path) if self._path else self._writer.serialize("main")
        return b"\0".join([raw, *packed_in(raw)]) if raw else b""

    def close(self) -> None:
        """Closing inside a batch undoes the batch."""
        with self._holding_lock():
            if not self._closed:
                self._closed = True
                with suppress(StorageError, apsw.Error):
                    if not self._writer.in_transaction:
                        self._eraser.finish()
                self._connections.close()

    @property
    def _writer(self) -> apsw.Connection:
        return self._connections.writer

    def _holding_lock(self) -> AbstractContextManager[None]:
        """Takes the writer lock, unless the caller has it already."""
        return nullcontext() if self._writer_lock.is_mine() else self._writer_lock

    @contextmanager
    def _transaction(self, must_last: bool) -> Iterator[None]:
        """The outermost batch. It holds the writer lock until it has committed or been undone."""
        with self._writer_lock:
            with self._translating_errors("write to"):
                changes = self._writer.total_changes()
                self._words = WordIndex(self._writer)
                self._batch_token = BatchToken()
                self._connections.sync_commits(must_last)
                self._writer.execute("BEGIN IMMEDIATE")
            try:
                yield
                with self._translating_errors("write to"):
                    self._check_still_open()
                    self._words.write()
                    self._writer.execute("COMMIT")
                self._batch_token.is_committed = True
            except BaseException:
                self._words.discard()
                self._undo("ROLLBACK")
                if not self._closed and self._writer.total_changes() != changes:
                    # A large transaction has already spilled text into the log.
                    with suppress(apsw.Error):
                        self._eraser.empty_log()
                raise
            finally:
                self._commits += 1
            self._eraser.finish(wait_for_readers=True)

    @contextmanager
    def _savepoint(self) -> Iterator[None]:
        """A write or a batch inside a batch. If it fails, only its own changes are undone."""
        with self._translating_errors("write to"):
            self._check_still_open()
            self._words.write_if_large()
            self._writer.execute("SAVEPOINT part")
            changes = self._writer.total_changes()
        self._words.open_level()
        try:
            yield
            with self._translating_errors("write to"):
                self._check_still_open()
                self._writer.execute("RELEASE part")
        except BaseException:
            self._words.undo_level()
            if not self._closed and self._writer.total_changes() != changes:
                # What was read under the old token may have been undone.
                self._batch_token = BatchToken()
            self._undo("ROLLBACK TO part; RELEASE part")
            raise
        self._words.keep_level()

    def _check_still_open(self) -> None:
        # After some failures, such as a full disk, SQLite rolls everything back by itself.
        if not self._writer.in_transaction:
            raise StorageError(f"a storage failure undid this whole batch on {self._name}")

    def _undo(self, statement: str) -> None:
        if not self._closed and self._writer.in_transaction:
            with self._translating_errors("undo a write to"):
                self._writer.execute(statement)

    @contextmanager
    def _connection(self) -> Iterator[apsw.Connection]:
        """A connection to read from: the writer in RAM or inside a batch, and else a reader."""
        if self._path is None or self._writer_lock.is_mine():
            with self._holding_lock():
                yield self._writer
            return
        if self._eraser.is_pending:
            with self._writer_lock.if_free() as is_free:
                if is_free:
                    self._eraser.finish()
        with self._connections.reader() as reader:
            yield reader

    @contextmanager
    def _snapshot(self) -> Iterator[apsw.Connection]:
        """A connection on which every read sees the same state of the database."""
        with self._connection() as connection:
            if self._path is not None and not self._writer_lock.is_mine():
                connection.execute("BEGIN")
            yield connection

    @contextmanager
    def _translating_errors(self, doing: str) -> Iterator[None]:
        """Turns a failure inside the block into a `StorageError`: "cannot {doing} {store}: why"."""
        if self._closed:
            raise StorageError(f"cannot {doing} {self._name}: it has been closed")
        try:
            yield
        except (apsw.Error, msgspec.DecodeError, UnicodeDecodeError) as error:
            cause = _CAUSES.get(type(error), "{}").format(error, timeout=self._timeout)
            raise StorageError(f"cannot {doing} {self._name}: {cause}") from error
        except OSError as error:
            if error.errno is None:  # Not from the system: the caller's own timeout, say.
                raise
            raise StorageError(f"cannot {doing} {self._name}: {error.strerror}") from error
