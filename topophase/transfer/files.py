"""`import_file` and `export_file`."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import IO, TypeAlias

import msgspec

from ..memory.memory import Memory, engine_of
from ..memory.reading.export import export_lines
from ..models.errors import InvalidInput, pass_on_timeout
from ..storage.opening import file_path
from ..storage.sqlite.files import is_open_here
from ..storage.whole_files import whole_file
from .importing import Importing
from .report import Imported

File: TypeAlias = str | os.PathLike[str] | IO[bytes]


def import_file(
    memory: Memory,
    file: File,
    *,
    columns: Mapping[str, str | Sequence[str]] | None = None,
    source: str | None = None,
    thread: str | None = None,
    dates: str | None = None,
    encoding: str | None = None,
    progress: Callable[[int], object] | None = None,
) -> Imported:
    """Add all of an export, a tape, a chat log, another memory, or JSON or CSV rows; or nothing.

    Args:
        memory: The scope to add to. A tape's lines can name others.
        file: A path, or a file that is open for reading bytes.
        columns: For each field, the column or key that holds it, as in `{"content": "Comment"}`.
            `{"scope": "user_id"}` puts each row in the scope that it names.
        source: The source of rows that name none.
        thread: The thread of rows that name none.
        dates: `dmy`, `mdy` or `ymd`, for a date such as 01/02/2026, which is never guessed.
        encoding: For text that is not UTF-8, UTF-16 or UTF-32.
        progress: Called with the number of bytes read so far.
    """
    importing = Importing(memory, columns or {}, source, thread, dates, encoding)
    with opened(file) as stream:
        return importing.read(stream, progress)


def opened(file: File) -> AbstractContextManager[IO[bytes]]:
    if hasattr(file, "read"):
        return nullcontext(file)  # type: ignore[arg-type]
    if is_open_here(file_path("the file", file)):
        raise InvalidInput(f"{file} is part of an open store; export that, and import the export")
    try:
        return open(os.path.expanduser(file), "rb")
    except OSError as error:
        pass_on_timeout(error)
        raise InvalidInput(f"cannot read {file}: {error.strerror}") from None


def export_file(memory: Memory, file: File) -> int:
    """Write `memory.export()` as JSON Lines, in bounded memory. Returns the number of records.

    Args:
        memory: The scope to export.
        file: A path, which is replaced unless it is a database; or a file open for writing bytes.
    """
    if hasattr(file, "write"):
        return _write(memory, file.write)
    path = file_path("the file", file)
    if engine_of(memory).store.is_kept_in(path):
        raise InvalidInput(f"{path} is part of the store itself")
    is_device = path.exists() and not path.is_file()
    try:
        # An export that fails half way must not cost the one before it.
        with nullcontext(path) if is_device else whole_file(path) as written:
            with written.open("wb") as stream:
                count = _write(memory, stream.write)
            if not is_device:
                _refuse_database(path)
    except OSError as error:
        pass_on_timeout(error)
        raise InvalidInput(f"cannot write {path}: {error.strerror}") from None
    return count


def _refuse_database(path: Path) -> None:
    if is_open_here(path):
        raise InvalidInput(f"{path} is part of a database, which an export does not replace")
    if path.exists():
        with path.open("rb") as existing:
            if existing.read(15) == b"SQLite format 3":
                raise InvalidInput(f"{path} is a database, which an export does not replace")


def _write(memory: Memory, write: Callable[[bytes], object]) -> int:
    failure = None
    with engine_of(memory).reading() as (reader, transaction):
        for line in export_lines(reader, transaction):
            try:
                write(msgspec.json.encode(line) + b"\n")
            except OSError as error:
                failure = error  # Raised outside, or it would be taken for the store's.
                break
    if failure:
        raise failure
    return int(line["records"])
