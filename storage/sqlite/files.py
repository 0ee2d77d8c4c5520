"""The database as bytes on a disk."""

import os
from contextlib import suppress
from pathlib import Path

import apsw

from ...models.errors import StorageError

_SMALLEST_PAGE = 512


def make_ready(path: Path, create: bool) -> None:
    """Create a private file, or refuse one that SQLite would take for whole or for new."""
    if create:
        with suppress(FileExistsError):
            create_private(path)
    elif not path.exists():
        raise StorageError(f"there is no store at {path}")
    if path.is_dir():
        raise StorageError(f"{path} is a folder; give the path of a file")
    size, log = path.stat().st_size, Path(f"{path}-wal")
    if size == 0 and not create:
        raise StorageError(f"there is no store at {path}: the file is empty")
    # A checkpoint that ran out of room can leave half a page, but then the log has the whole one.
    if size % _SMALLEST_PAGE and not (log.exists() and log.stat().st_size):
        raise StorageError(f"{path} is not a database, or is one that was cut short")


def create_private(path: Path) -> None:
    os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))


def copy(connection: apsw.Connection, destination: Path) -> None:
    """The copy has no free pages, and gets its name only once it is whole."""
    if os.path.lexists(destination):
        raise StorageError(f"{destination} already exists; a backup never replaces a file")
    partial = destination.with_name(f".{destination.name}.{os.urandom(4).hex()}.partial")
    create_private(partial)
    try:
        connection.execute("VACUUM INTO ?", (str(partial),))
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.rename(destination)
    finally:
        partial.unlink(missing_ok=True)


def raw_bytes(path: Path) -> bytes:
    """Read through SQLite: closing a plain handle would drop this process's locks on the file."""
    file = apsw.VFSFile("", str(path), [apsw.SQLITE_OPEN_MAIN_DB | apsw.SQLITE_OPEN_READONLY, 0])
    try:
        size, piece = file.xFileSize(), 1 << 16
        pieces = [file.xRead(min(piece, size - at), at) for at in range(0, size, piece)]
    finally:
        file.xClose()
    log = Path(f"{path.resolve()}-wal")
    return b"".join(pieces) + (log.read_bytes() if log.exists() else b"")
