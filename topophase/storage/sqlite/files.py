"""The database as bytes on a disk."""

import os
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

import apsw

from ...concurrency.forks import between_forks
from ...models.errors import StorageError, ignoring_os_errors
from ..whole_files import create_private, whole_file
from .connection import Connection, require_sound
from .handles import open_paths


def make_ready(path: Path, create: bool) -> None:
    """Create the file if asked to, and check that the path is one that SQLite can be given."""
    if create:
        with suppress(FileExistsError):
            create_private(path)
    elif not path.exists():
        raise StorageError(f"there is no store at {path}")
    if path.is_dir():
        raise StorageError(f"{path} is a folder; give the path of a file")
    if not (create or path.stat().st_size):
        raise StorageError(f"there is no store at {path}: the file is empty")
    _refuse_foreign_log(path)
    # Reading a read-only store leaves these behind, as read-only as it then was.
    for companion in companions(path):
        with ignoring_os_errors():
            if os.access(path, os.W_OK) and not os.access(companion, os.W_OK):
                companion.chmod(path.stat().st_mode & 0o777)


def _refuse_foreign_log(path: Path) -> None:
    """SQLite would apply the log of a store that crashed to a backup that was put in its place."""
    require_sound()
    log, index, _ = companions(path)
    with suppress(FileNotFoundError):
        # Byte 18 of the header is 1 until a database is first given a log, as in a new backup.
        if log.stat().st_size and between_forks(_bytes_of, path, 19)[18:] == b"\1":
            raise StorageError(
                f"{log} is not the log of {path}, but of a file that was there before; if you have "
                f"restored a backup, delete {log.name} and {index.name}"
            )


def companions(path: Path) -> list[Path]:
    """The files that SQLite may keep beside a database. The write-ahead log is the first."""
    return [Path(f"{path.resolve()}-{suffix}") for suffix in ("wal", "shm", "journal")]


def is_open_here(path: str | Path) -> bool:
    """Whether the file is part of a store that this process has open, under any name.

    Nothing but SQLite may open such a file: closing any descriptor of it drops all the process's
    locks on it, and another process may then delete the log that this one commits to.
    """
    for database in map(Path, open_paths()):
        for part in (database, *companions(database)):
            with ignoring_os_errors():
                if part.samefile(path):
                    return True
    return False


def check_whole(path: Path, page_size: int) -> None:
    """Refuse a file whose last page is cut, which SQLite would silently fill with zeros."""
    log, *_ = companions(path)
    # A checkpoint that ran out of room can leave half a page, but then the log has the whole one.
    has_partial_page = path.stat().st_size % page_size != 0
    if has_partial_page and not (log.exists() and log.stat().st_size):
        raise StorageError(f"{path} has been cut short; go back to a backup")


def copy(connection: Connection, destination: Path) -> None:
    """Back up the database. The copy has no free pages, and gets its name only once it is whole."""
    if os.path.lexists(destination):
        raise StorageError(f"{destination} already exists; a backup never replaces a file")
    with whole_file(destination) as unfinished:
        connection.call(partial(_vacuum_into, unfinished))


def _vacuum_into(path: Path, connection: apsw.Connection) -> None:
    # Signal handlers run only when Python does, so give it a turn now and then.
    connection.set_progress_handler(lambda: False, 100)
    try:
        connection.execute("VACUUM INTO ?", (str(path),))
    finally:
        connection.set_progress_handler(None)


def raw_bytes(path: Path) -> bytes:
    """The bytes of the file, and then those of its log."""
    log, *_ = companions(path)
    return _bytes_of(path, sys.maxsize) + (log.read_bytes() if log.exists() else b"")


def _bytes_of(path: Path, most: int) -> bytes:
    """Read through SQLite: closing a plain handle would drop this process's locks on the file."""
    file = apsw.VFSFile("", str(path), [apsw.SQLITE_OPEN_MAIN_DB | apsw.SQLITE_OPEN_READONLY, 0])
    try:
        size, piece = min(file.xFileSize(), most), 1 << 16
        pieces = [file.xRead(min(piece, size - at), at) for at in range(0, size, piece)]
    finally:
        file.xClose()
    return b"".join(pieces)
