"""The database as bytes on a disk."""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path

import apsw

from ...models.errors import StorageError
from ..whole_files import create_private, whole_file
from .connection import Connection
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
    # Reading a read-only store leaves these behind, as read-only as it then was.
    for companion in companions(path):
        with suppress(OSError):
            if os.access(path, os.W_OK) and not os.access(companion, os.W_OK):
                companion.chmod(path.stat().st_mode & 0o777)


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
            with suppress(OSError):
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
    """The bytes of the file, and then those of its log.

    The file is read through SQLite: closing a plain handle would drop this process's locks on it.
    """
    file = apsw.VFSFile("", str(path), [apsw.SQLITE_OPEN_MAIN_DB | apsw.SQLITE_OPEN_READONLY, 0])
    try:
        size, piece = file.xFileSize(), 1 << 16
        pieces = [file.xRead(min(piece, size - at), at) for at in range(0, size, piece)]
    finally:
        file.xClose()
    log, *_ = companions(path)
    return b"".join(pieces) + (log.read_bytes() if log.exists() else b"")
