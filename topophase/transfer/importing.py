"""Tells what kind of file each of an import's files is, and sends its rows on their way."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO

from attrs import define, field

from ..files import csv_rows
from ..files.dates import ORDERS
from ..files.foreign import ForeignFile, NoHeader, may_be_json, may_be_table, not_read, text_kind
from ..files.source import Source
from ..memory.memory import Memory, engine_of
from ..models.errors import InvalidInput, at, unknown
from ..models.exports import HEADER_KEY
from ..tapes.lines import parse_line
from ..tapes.runner import is_comment
from .columns import Columns
from .entries import Entry
from .exports import check_header
from .formats.found import Found
from .formats.reading import FormatReader
from .formats.table import WHAT_IS_READ
from .import_export import import_export
from .import_writes import WriteImporter
from .report import Imported, warn
from .users import Users

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_LONGEST_EXPORTED = 128 << 20  # A record can have several fields, each at the limit.


@define
class Importing:
    """One call of `import_file`, or one command. The first fields are the arguments of that call.

    If it `has_several` files, call `read` for each and then `check_columns`, all in one batch.
    """

    memory: Memory
    columns: Mapping[str, str | Sequence[str]]
    source: str | None
    thread: str | None
    dates: str | None
    encoding: str | None
    has_several: bool = False
    _users: Users = field(init=False)
    _text: Source = field(init=False)  # The file that is being read.
    _bytes_taken: int = field(init=False)  # How much of it the rows so far have come from.
    _namings: list[Columns] = field(factory=list, init=False)

    def __attrs_post_init__(self) -> None:
        self._users = Users(self.memory)

    def read(self, stream: IO[bytes], progress: Callable[[int], object] | None) -> Imported:
        if self.dates is not None and self.dates not in ORDERS:
            raise unknown("order of dates", str(self.dates), ORDERS)
        report = Imported()
        defaults = {"source": self.source, "thread": self.thread}
        naming = Columns(self.columns, defaults, report, self.has_several)
        self._namings.append(naming)
        with (
            _saying_what_is_read(),
            self.memory.batch(),
            closing(WriteImporter(self.memory, self.dates, report)) as importer,
        ):
            text = Source(stream, str(getattr(stream, "name", "the file")), self.encoding, progress)
            self._text, self._bytes_taken = text, 0
            try:
                self._read(text, naming, importer, report)
            except InvalidInput:
                importer.write_rows()  # One of those may be at fault too, and it came first.
                raise
            importer.finish()
            with at(text.name):
                naming.check_all_seen()
        skipped = report.already_there or report.forgotten or report.without_text or report.dropped
        if not (report.added or skipped):
            warn(report, f"{text.name}: there is nothing in it to import")
        return report

    def check_columns(self) -> None:
        """Raise if `columns` gives a name that none of the files has had."""
        known = dict.fromkeys(name for each in self._namings for name in each.known_names)
        if known and (unseen := set.intersection(*(each.unseen for each in self._namings))):
            with at("none of the files has it"):
                raise unknown("column", min(unseen), known)

    def _read(
        self, text: Source, naming: Columns, importer: WriteImporter, report: Imported
    ) -> None:
        if kind := text_kind(text.head):
            raise not_read(f"{text.name}:1", kind)
        suffix, first = Path(text.name).suffix.lower(), text.peek()
        if suffix in _JSON_SUFFIXES or (first in "{[" and suffix != ".csv"):
            if first and suffix not in _JSON_SUFFIXES and not may_be_json(text.head):
                raise not_read(f"{text.name}:1", "plain text")
            self._from_json(text, naming, importer, report)
        elif first:
            try:
                self._from_csv(text, naming, importer, report)
            except NoHeader:
                if suffix in (".csv", ".tsv") or may_be_table(text.head):
                    raise
                raise not_read(f"{text.name}:1", "plain text") from None

    def _from_csv(
        self, text: Source, naming: Columns, importer: WriteImporter, report: Imported
    ) -> None:
        otherwise = naming.usual_vocabulary if self.has_several else None
        table = csv_rows.rows(text, naming.vocabulary, lambda it: warn(report, it), otherwise)
        for place, cells in table:
            with at(place):
                self._observe(importer, naming.from_csv(cells, place), place, report)
            importer.write_rows(only_if_many=True)

    def _from_json(
        self, text: Source, naming: Columns, importer: WriteImporter, report: Imported
    ) -> None:
        """Each value is an export's header, a tape's line or a row; one file may mix them."""
        reader = FormatReader(text, naming, self.thread, report)
        file_name = Path(text.name).stem
        for row in reader.rows():
            importer.write_rows(only_if_many=True)
            if isinstance(row, Found):
                place = row.item.place
                with at(place):
                    entry = naming.from_json(row.item, file_name, "speaker" in row.assumed)
                    if entry:
                        reader.finish(entry, row)
                    self._observe(importer, entry, place, report, row.is_private)
                continue
            place, value = row.place, row.value
            keys = value.keys() if isinstance(value, dict) else set()
            if HEADER_KEY in keys or "op" in keys:
                importer.write_rows()
            if HEADER_KEY in keys:
                with at(place):
                    check_header(value)
                usual_limit, text.limit = text.limit, _LONGEST_EXPORTED
                import_export(reader.items, text.name, engine_of(self.memory), report)
                text.limit = usual_limit
            elif "op" in keys:
                with at(place):
                    line = parse_line(value, place)
                importer.play(line)
            elif not is_comment(value):
                with at(place):
                    try:
                        entry = naming.from_json(row, file_name)
                    except ForeignFile as error:
                        raise _with_what_is_read(error) from None
                    self._observe(importer, entry, place, report)

    def _observe(
        self,
        importer: WriteImporter,
        entry: Entry | None,
        place: str,
        report: Imported,
        is_private: bool = False,
    ) -> None:
        if entry is None:
            report.without_text += 1
        else:
            self._users.see(entry, is_private, place, report)
            importer.observe(entry, place, self._text.bytes_read - self._bytes_taken)
            self._bytes_taken = self._text.bytes_read


@contextmanager
def _saying_what_is_read() -> Iterator[None]:
    try:
        yield
    except ForeignFile as error:
        raise _with_what_is_read(error) from None


def _with_what_is_read(error: ForeignFile) -> InvalidInput:
    return InvalidInput(f"{error}. {WHAT_IS_READ}.")
