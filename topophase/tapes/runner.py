"""Reads a tape of either kind, and plays it up to its first failing line."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import IO, Any, Generic, NamedTuple, Protocol, TypeVar

from ..files.json_rows import json_lines
from ..models.errors import InvalidInput, StorageError
from .matching import Mismatch


class TapeLine(Protocol):
    @property
    def place(self) -> str:
        """The file and the line's number."""

    @property
    def source(self) -> Mapping[str, Any]:
        """The line as it was written."""


L = TypeVar("L", bound=TapeLine)

# Carries out one line. It gives the result, and how that differs from what the line expects.
PlayLine = Callable[[L], tuple[object, Mismatch | None]]


class Played(NamedTuple):
    place: str
    source: Mapping[str, Any]
    result: object
    mismatch: Mismatch | None


def is_comment(value: object) -> bool:
    return isinstance(value, dict) and value.keys() == {"#"}


def steps_in(file: IO[bytes], name: str) -> Iterator[tuple[str, Any]]:
    """The place and value of each line that is no comment."""
    return ((place, value) for place, value in json_lines(file, name) if not is_comment(value))


class TapeRunner(ABC, Generic[L]):
    """A subclass says how its kind of tape is read, and how one line is played."""

    # Added to an error that stops a tape after its first line, if those before it leave a mark.
    note_on_earlier_lines = ""

    @abstractmethod
    def read(self, file: IO[bytes], name: str) -> list[L]:
        """Every line is checked before any is played, so a typo cannot leave a tape half done."""

    @abstractmethod
    def playing(self) -> AbstractContextManager[PlayLine[L]]:
        """Sets up for one tape."""

    def play(self, lines: Sequence[L]) -> Iterator[Played]:
        with self.playing() as play_line:
            for number, line in enumerate(lines):
                try:
                    result, mismatch = play_line(line)
                except (InvalidInput, StorageError) as error:
                    note = self.note_on_earlier_lines if number else ""
                    raise type(error)(f"{line.place}: {error}{note}") from None
                yield Played(line.place, line.source, result, mismatch)
                if mismatch:
                    return
