"""`import_file` and `export_file`."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from pathlib import Path
from typing import IO, TypeAlias

import msgspec

from ..files import csv_rows, json_rows
from ..files.dates import ORDERS
from ..files.source import Source
from ..memory.memory import Memory, engine_of
from ..memory.reading.export import export_lines
from ..models.errors import InvalidInput, at, pass_on_timeout, unknown
from ..models.exports import HEADER_KEY
from ..storage.opening import file_path
from ..storage.sqlite.files import is_open_here
from ..storage.whole_files import whole_file
from ..tapes.lines import parse_line
from ..tapes.runner import is_comment
from .columns import Columns
from .entries import Entry
from .exports import check_header
from .import_export import import_export
from .import_writes import WriteImporter
from .report import Imported, warn

File: TypeAlias = str | os.PathLike[str] | IO[bytes]
_LISTS = ("messages", "observations")
_LONGEST_EXPORTED = 128 << 20  # A record can have several fields, each at the limit.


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
    """Add all of an export, a tape, a chat log, or JSON or CSV of observations; or else nothing.

    Args:
        memory: The scope to add to. A tape's lines can name others.
        file: A path, or a file that is open for reading bytes.
        columns: For each field, the column or key that holds it, as in `{"content": "Comment"}`.
        source: The source of rows that name none.
        thread: The thread of rows that name none.
        dates: `dmy`, `mdy` or `ymd`, for a date such as 01/02/2026, which is never guessed.
        encoding: For text that is not UTF-8, UTF-16 or UTF-32.
        progress: Called with the number of bytes read so far.
    """
    if dates is not None and dates not in ORDERS:
        raise unknown("order of dates", str(dates), ORDERS)
    report = Imported()
    naming = Columns(columns or {}, {"source": source, "thread": thread}, report)
    with (
        opened(file) as stream,
        memory.batch(),
        closing(WriteImporter(memory, dates, report)) as importer,
    ):
        text = Source(stream, str(getattr(stream, "name", "the file")), encoding, progress)
        suffix, first = Path(text.name).suffix.lower(), text.peek()
        if suffix in (".json", ".jsonl", ".ndjson") or (first in "{[" and suffix != ".csv"):
            _from_json(memory, text, naming, importer, report)
        elif first:
            table = csv_rows.rows(text, naming.vocabulary, lambda message: warn(report, message))
            for place, cells in table:
                with at(place):
                    _observe(importer, naming.from_csv(cells, place), place, report)
        importer.finish()
        with at(text.name):
            naming.check_all_seen()
    if not (report.added or report.already_there or report.forgotten or report.without_text):
        warn(report, f"{text.name}: there is nothing in it to import")
    return report


def _from_json(
    memory: Memory, text: Source, naming: Columns, importer: WriteImporter, report: Imported
) -> None:
    """Each value is an export's header, a tape's line or a row; one file may mix them."""
    items = json_rows.items(text, _LISTS, naming.has_content)
    file_name = Path(text.name).stem
    for item in items:
        place, value = item.place, item.value
        keys = value.keys() if isinstance(value, dict) else set()
        if HEADER_KEY in keys:
            with at(place):
                check_header(value)
            usual_limit, text.limit = text.limit, _LONGEST_EXPORTED
            import_export(items, text.name, engine_of(memory), report)
            text.limit = usual_limit
        elif "op" in keys:
            with at(place):
                line = parse_line(value, place)
            importer.play(line)
        elif not is_comment(value):
            with at(place):
                _observe(importer, naming.from_json(item, file_name), place, report)


def _observe(importer: WriteImporter, entry: Entry | None, place: str, report: Imported) -> None:
    if entry is None:
        report.without_text += 1
    else:
        importer.observe(entry, place)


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
