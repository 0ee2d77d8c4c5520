"""Connections, transactions and erasure."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

import apsw

from ...models.errors import StorageError
from ...models.states import Erasure
from . import schema
from .shelf import SQLiteShelf
from .turn import Turn

TIMEOUT = 30.0  # Seconds that a writer waits for its turn.
ERASURE_PATIENCE = 1.0  # Seconds that an erasure waits for readers before it reports `pending`.


class SQLiteStore:
    """One connection writes. On a file others read beside it; in RAM readers take a turn too."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._name = "the store in RAM" if path is None else str(path)
        self._turn = Turn(TIMEOUT)
        self._readers: list[apsw.Connection] = []
        self._closed = False
        self._owed_before = 0
        with self._explained("open"):
            if path is not None:
                with suppress(FileExistsError):
                    os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
            self._writer = apsw.Connection(":memory:" if path is None else str(path))
            try:
                schema.configure(self._writer, TIMEOUT)
                schema.prepare(self._writer, self._name, TIMEOUT)
            except BaseException:
                self._writer.close()
                raise
        self._erase(patience=0)

    @contextmanager
    def reading(self, scope: str) -> Iterator[SQLiteShelf]:
        with self._explained("read"), self._snapshot() as connection:
            yield SQLiteShelf(connection, scope)

    @contextmanager
    def writing(self, scope: str) -> Iterator[SQLiteShelf]:
        with self.batch(), self._explained("write to"):
            yield SQLiteShelf(self._writer, scope)

    def batch(self) -> AbstractContextManager[None]:
        return self._savepoint() if self._turn.is_mine() else self._transaction()

    def scopes(self) -> list[str]:
        with self._explained("read"), self._snapshot() as connection:
            return [name for (name,) in connection.execute("SELECT name FROM scopes ORDER BY name")]

    def finish_erasure(self) -> Erasure:
        if self._turn.is_mine():
            return Erasure.PENDING
        with self._turn:
            return self._erase(patience=0)

    def image(self) -> bytes:
        with self._explained("read"), self._my_turn():
            if self._path is None:
                return self._writer.serialize("main") or b""
            log = Path(self._writer.filename_wal)
            return _read_locked(self._path) + (log.read_bytes() if log.exists() else b"")

    def close(self) -> None:
        """Closing inside a batch undoes the batch."""
        with self._my_turn():
            if not self._closed:
                self._closed = True
                while self._readers:
                    self._readers.pop().close()
                if not self._writer.in_transaction:
                    self._erase(patience=0)
                self._writer.close()

    def _my_turn(self) -> AbstractContextManager[None]:
        return nullcontext() if self._turn.is_mine() else self._turn

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._turn:
            with self._explained("write to"):
                self._writer.execute("BEGIN IMMEDIATE")
            changes = self._writer.total_changes()
            try:
                yield
                with self._explained("write to"):
                    self._still_open()
                    self._writer.execute("COMMIT")
            except BaseException:
                self._undo("ROLLBACK")
                if not self._closed and self._writer.total_changes() != changes:
                    # A large transaction has already spilled text into the log.
                    with suppress(apsw.Error):
                        self._empty_log(patience=0)
                raise
            self._erase(ERASURE_PATIENCE)

    @contextmanager
    def _savepoint(self) -> Iterator[None]:
        with self._explained("write to"):
            self._still_open()
            self._writer.execute("SAVEPOINT part")
        try:
            yield
            with self._explained("write to"):
                self._still_open()
                self._writer.execute("RELEASE part")
        except BaseException:
            self._undo("ROLLBACK TO part; RELEASE part")
            raise

    def _still_open(self) -> None:
        # After some failures, such as a full disk, SQLite rolls everything back by itself.
        if not self._writer.in_transaction:
            raise StorageError(f"a storage failure undid this whole batch on {self._name}")

    def _undo(self, statement: str) -> None:
        if not self._closed and self._writer.in_transaction:
            with self._explained("undo a write to"):
                self._writer.execute(statement)

    @contextmanager
    def _snapshot(self) -> Iterator[apsw.Connection]:
        if self._path is None or self._turn.is_mine():
            with self._my_turn():
                yield self._writer
            return
        try:
            reader = self._readers.pop()
        except IndexError:
            reader = apsw.Connection(str(self._path), flags=apsw.SQLITE_OPEN_READWRITE)
            schema.configure(reader, TIMEOUT)
        reader.execute("BEGIN")
        try:
            yield reader
        finally:
            if reader.in_transaction:
                reader.execute("ROLLBACK")
            if self._closed:
                reader.close()
            else:
                self._readers.append(reader)

    def _erase(self, patience: float) -> Erasure:
        """Empty the log, where old copies of pages live. The debt is stored, to outlive a crash."""
        run = self._writer.execute
        try:
            owed = run("SELECT max(key) FROM owed_erasures").get
            if owed is None:
                return Erasure.COMPLETE
            # Wait once for each debt, or one idle reader would slow every later write.
            is_new, self._owed_before = owed != self._owed_before, owed
            if not self._empty_log(patience if is_new else 0):
                return Erasure.PENDING
            run("DELETE FROM owed_erasures WHERE key <= ?", (owed,))
        except apsw.Error:
            return Erasure.PENDING  # The write itself is committed, and the debt still stands.
        return Erasure.COMPLETE

    def _empty_log(self, patience: float) -> bool:
        self._writer.set_busy_timeout(int(patience * 1000))
        try:
            is_busy, *_ = self._writer.execute("PRAGMA wal_checkpoint(TRUNCATE)").get
        finally:
            self._writer.set_busy_timeout(int(TIMEOUT * 1000))
        return not is_busy

    @contextmanager
    def _explained(self, doing: str) -> Iterator[None]:
        if self._closed:
            raise StorageError(f"cannot {doing} {self._name}: it has been closed")
        try:
            yield
        except apsw.BusyError as error:
            cause = f"another process kept it locked for {TIMEOUT:g} s"
            raise StorageError(f"cannot {doing} {self._name}: {cause}") from error
        except apsw.Error as error:
            raise StorageError(f"cannot {doing} {self._name}: {error}") from error
        except OSError as error:
            if error.errno is None:  # Not from the system: the caller's own timeout, say.
                raise
            raise StorageError(f"cannot {doing} {self._name}: {error.strerror}") from error


def _read_locked(path: Path) -> bytes:
    """Read through SQLite: closing a plain handle would drop this process's locks on the file."""
    file = apsw.VFSFile("", str(path), [apsw.SQLITE_OPEN_MAIN_DB | apsw.SQLITE_OPEN_READONLY, 0])
    try:
        size, piece = file.xFileSize(), 1 << 16
        return b"".join(file.xRead(min(piece, size - at), at) for at in range(0, size, piece))
    finally:
        file.xClose()
