"""A file as a stream of text that knows its line number."""

import codecs
import io
import json
import re
from collections.abc import Callable, Iterator
from itertools import chain
from typing import IO

from ..models.errors import InvalidInput, pass_on_timeout
from .foreign import binary_kind, not_read

MAX_ROW = 16 * 1024 * 1024  # Characters. JSON can spell one character with twelve.
# A byte-order mark in the middle is left by joining two files, and ^Z by Windows' `copy`.
BLANK = r"[\s\ufeff\x1a]"

_CHUNK = 1 << 16
_LEADING_BLANKS = re.compile(f"^{BLANK}+")
_HEAD = 1 << 14
# What `json.detect_encoding` answers when the file starts with a byte-order mark.
_MARKED_ENCODINGS = ("utf-8-sig", "utf-16", "utf-32")

# A decoder works ahead of the reader, so its own error cannot say on which line it is. This error
# handler puts half a surrogate pair, which no valid text has, in the place of the bad bytes.
_UNDECODABLE = "\udfff"
_MARK_UNDECODABLE = "topophase.mark_undecodable"
codecs.register_error(_MARK_UNDECODABLE, lambda error: (_UNDECODABLE, error.end))


class Source:
    """The text of `file`, in which every line ends in `\\n`. The file is never closed.

    `name` is what errors call the file. `encoding` is used unless the file has a byte-order mark.
    `progress` is told how many bytes have been read so far. `command` is the one whose --encoding
    an error recommends.

    `line` is the number of the line that will be read next. `limit` is the most characters that
    one row can have, and may be changed between rows. `head` is the start of the text.
    """

    def __init__(
        self,
        file: IO[bytes],
        name: str,
        encoding: str | None = None,
        progress: Callable[[int], object] | None = None,
        command: str = "import",
    ) -> None:
        if encoding:
            _check_encoding(encoding)
        self.name = name
        self.line = 1
        self.limit = MAX_ROW
        self.bytes_read = 0
        self._command = command
        self._peeked = ""  # Part of one line, which was looked at and is still to be read.

        chunks = self._chunks(file, progress)
        head = next(chunks, b"")
        if kind := binary_kind(head):
            raise not_read(self.place, kind)
        detected = json.detect_encoding(head)
        if not encoding or detected in _MARKED_ENCODINGS:
            encoding = detected
        self.head = _LEADING_BLANKS.sub("", _decoded(head[:_HEAD], encoding))
        stream = _ChunkStream(chain([head], chunks))
        self._text = io.TextIOWrapper(stream, encoding, errors=_MARK_UNDECODABLE)

    @property
    def place(self) -> str:
        return f"{self.name}:{self.line}"

    def too_long(self, line: int) -> InvalidInput:
        """The error for a row that starts on `line` and is over the limit."""
        mebibytes = self.limit >> 20
        return InvalidInput(f"{self.name}:{line}: this row is over the limit of {mebibytes} MiB")

    def peek(self) -> str:
        """Skip blank lines, and give the next character that is no blank. Empty at the end.

        Its line is left whole, since a tab at the start of it may stand for an empty cell.
        """
        while text := self._peeked or self._decode(self._text.readline, _CHUNK):
            if rest := _LEADING_BLANKS.sub("", text):
                self._peeked = text.lstrip("\ufeff\x1a")
                return rest[0]
            self._peeked = ""
            self.line += text.count("\n")
        return ""

    def read(self, at_least: int = 0) -> str:
        """The next block of text, which may end in the middle of a line. Empty at the end."""
        size = max(at_least, _CHUNK)
        text = self._peeked[:size] or self._decode(self._text.read, size)
        self._peeked = self._peeked[size:]
        self.line += text.count("\n")
        return text

    def lines(self) -> Iterator[str]:
        """Each line that is left, with its line ending."""
        while True:
            self.check_line()
            text, self._peeked = self._peeked, ""
            if not text:
                return
            self.line += text.count("\n")
            yield text

    def check_line(self) -> None:
        """Look ahead to the end of the current line, and refuse it if it is over the limit."""
        if not self._peeked.endswith("\n"):
            self._peeked += self._decode(self._text.readline, self.limit + 1)
        if len(self._peeked) > self.limit:
            raise self.too_long(self.line)

    def _chunks(self, file: IO[bytes], progress: Callable[[int], object] | None) -> Iterator[bytes]:
        while True:
            try:
                chunk = file.read(_CHUNK)
            except OSError as error:
                pass_on_timeout(error)
                raise InvalidInput(f"cannot read {self.name}: {error.strerror}") from None
            if not isinstance(chunk, bytes):
                raise InvalidInput(f"{self.name} must be opened in binary mode")
            self.bytes_read += len(chunk)
            if progress:
                progress(self.bytes_read)
            if not chunk:
                return
            yield chunk

    def _decode(self, read: Callable[[int], str], size: int) -> str:
        """Call one of the text's read methods, and refuse what could not be decoded."""
        try:
            text = read(size)
        except UnicodeError:  # UTF-16 with no byte-order mark fails without asking the handler.
            text = _UNDECODABLE
        if _UNDECODABLE in text:
            before = self._peeked + text.partition(_UNDECODABLE)[0]
            line = self.line + before.count("\n")
            encoding = self._text.encoding.upper().removesuffix("-SIG")
            raise InvalidInput(
                f"{self.name}:{line}: this is not {encoding} text; save the file as UTF-8, or "
                f"give `topophase {self._command}` its --encoding"
            )
        return text


class _ChunkStream(io.BufferedIOBase):
    """What `TextIOWrapper` reads in place of the caller's file.

    It would close the file itself, and needs more methods than the `read` that we ask for.
    """

    name = ""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks

    def readable(self) -> bool:
        return True

    def read1(self, size: int = -1) -> bytes:
        return next(self._chunks, b"")


def _decoded(head: bytes, encoding: str) -> str:
    try:
        return head.decode(encoding, "replace")
    except UnicodeError:  # Reading will say so, with the line.
        return ""


def _check_encoding(encoding: str) -> None:
    try:
        b"text".decode(encoding, "replace")
    except (LookupError, TypeError, ValueError):
        raise InvalidInput(f"unknown encoding {str(encoding)[:40]!r}; try cp1252") from None
