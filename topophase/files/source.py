"""A file as a stream of text that knows its line number."""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from typing import IO

from ..models.errors import InvalidInput, at

MAX_ROW = 16 * 1024 * 1024  # Characters. JSON can spell one character with twelve.
_CHUNK = 1 << 16
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_NOT_TEXT = {
    b"PK\x03\x04": "a spreadsheet or zip file; save it as CSV",
    b"\xd0\xcf\x11\xe0": "a spreadsheet; save it as CSV",
    b"\x1f\x8b": "compressed; unpack it first",
    b"SQLite format 3\0": "a database; if it is a backup, open it with --db and export from it",
}
# A byte-order mark in the middle is left by joining two files, and ^Z by Windows' `copy`.
_BLANK = re.compile("[\\s\ufeff\x1a]*")


class Source:
    """`text[start:]` is what has been decoded and not yet taken. Lines end in `\\n`."""

    def __init__(
        self,
        file: IO[bytes],
        name: str,
        encoding: str | None = None,
        progress: Callable[[int], object] | None = None,
    ) -> None:
        self.name = name
        self.text, self.start, self.line = "", 0, 1
        self.limit = MAX_ROW
        self.bytes_read = 0
        self._file = file
        self._progress = progress
        self._encoding = encoding and _known(encoding)
        self._decoder: io.IncrementalNewlineDecoder | None = None
        self._is_over = False

    @property
    def place(self) -> str:
        return f"{self.name}:{self.line}"

    @property
    def is_full(self) -> bool:
        return len(self.text) - self.start > self.limit

    def too_long(self) -> InvalidInput:
        return InvalidInput(f"{self.place}: this row is over the limit of {self.limit >> 20} MiB")

    def more(self) -> bool:
        """Decode more, doubling what is held. False at the end of the file."""
        if self._is_over:
            return False
        held = self.text[self.start :]
        data = self._read(max(_CHUNK, min(len(held), self.limit - len(held))))
        self._is_over = not data
        self.text, self.start = held, 0
        self.text += self._decode(data)
        return True

    def take(self, end: int) -> None:
        self.line += self.text.count("\n", self.start, end)
        self.start = end

    def peek(self) -> str:
        """The next character that is not blank, after taking the blanks. Empty at the end."""
        while True:
            if blank := _BLANK.match(self.text, self.start):
                self.take(blank.end())
            if self.start < len(self.text) or not self.more():
                return self.text[self.start : self.start + 1]

    def lines(self) -> Iterator[str]:
        # Not `splitlines`: it also breaks at characters that may stand inside a value.
        while True:
            while not (end := self.text.find("\n", self.start) + 1):
                if self.is_full:
                    raise self.too_long()
                if not self.more():
                    end = len(self.text)
                    break
            if end == self.start:
                return
            line = self.text[self.start : end]
            self.take(end)
            yield line

    def _read(self, size: int) -> bytes:
        try:
            data = self._file.read(size)
        except OSError as error:
            raise InvalidInput(f"cannot read {self.name}: {error.strerror}") from None
        if not isinstance(data, bytes):
            raise InvalidInput(f"{self.name} must be opened in binary mode")
        self.bytes_read += len(data)
        if self._progress:
            self._progress(self.bytes_read)
        return data

    def _decode(self, data: bytes) -> str:
        if self._decoder is None:
            with at(f"{self.name}:1"):
                self._encoding = _encoding_of(data, self._encoding)
            decoder = codecs.getincrementaldecoder(self._encoding)()
            self._decoder = io.IncrementalNewlineDecoder(decoder, translate=True)
        try:
            return self._decoder.decode(data, final=not data)
        except UnicodeError as error:
            good = ""
            if isinstance(error, UnicodeDecodeError):
                good = error.object[: error.start].decode(error.encoding, "replace")
            line = self.line + len(re.findall("\r\n|\r|\n", self.text + good))
            raise InvalidInput(
                f"{self.name}:{line}: this is not {str(self._encoding).upper()} text; save the "
                "file as UTF-8, or give `topophase import` its --encoding"
            ) from None


def _known(encoding: str) -> str:
    try:
        b"text".decode(encoding, "replace")
    except (LookupError, TypeError, ValueError):
        raise InvalidInput(f"unknown encoding {str(encoding)[:40]!r}; try cp1252") from None
    return encoding


def _encoding_of(head: bytes, given: str | None) -> str:
    for mark, what in _NOT_TEXT.items():
        if head.startswith(mark):
            raise InvalidInput(f"this is {what}")
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    if given or b"\0" not in head[:2]:
        return given or "utf-8"
    if head[:4].count(0) > 2:
        raise InvalidInput("this is binary data, or UTF-32 with no byte-order mark")
    return "utf-16-le" if head[0] else "utf-16-be"
