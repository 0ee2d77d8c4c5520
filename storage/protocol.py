"""All that the engine asks of a back end, which stores and finds but decides nothing."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple, Protocol

from ..models.rows import Row, Rows
from ..models.states import Erasure


class Logged(NamedTuple):
    op: str
    at: int
    ids: tuple[str, ...]


class Posting(NamedTuple):
    """A term occurs `occurrences` times in this document of `length` terms."""

    document: int
    occurrences: int
    length: int


class Entry(NamedTuple):
    """What search holds of a record. With no `length` it is not indexed, and is read instead."""

    length: int | None
    terms: list[str]


class Shelf(Rows, Protocol):
    """One scope inside one transaction."""

    def page(self, after: str, limit: int | None) -> list[Row]:
        """The latest rows whose ids follow `after`, by id."""

    def walk(self, after: int = 0, skip_damaged: bool = False) -> Iterator[list[Row]]:
        """The latest rows, oldest record first, a few at a time and in bounded memory."""

    def release(self) -> None:
        """Let go of the rows that have been read, in a transaction that meets very many."""

    def count(self) -> int: ...

    def number(self, id: str) -> int:
        """Numbers rise with each new record. A record's document has the same one."""

    def newest(self) -> int:
        """Give this to `walk` to meet only the records that are made from now on."""

    def by_time(self, start: int | None, end: int | None, thread: str | None) -> list[Row]:
        """What occurred in [start, end) and is not cold, in that order and then oldest first."""

    def audit(self) -> list[Logged]: ...

    def totals(self) -> tuple[int, int]:
        """How many documents are indexed, and how many terms they have."""

    def postings(self, terms: Collection[str]) -> dict[str, list[Posting]]: ...

    def document(self, number: int) -> Row: ...

    def unindexed(self) -> list[int]:
        """The documents that a search has to read."""

    def entry(self, id: str) -> Entry | None: ...

    def put(self, row: Row) -> None: ...

    def put_earlier(self, row: Row) -> None: ...

    def enlist(self, id: str, terms: Sequence[str] | None) -> None:
        """Make a record a document: indexed under these terms or, with `None`, not at all."""

    def delist(self, id: str) -> None: ...

    def log(self, entry: Logged) -> None: ...

    def owe_erasure(self) -> None:
        """Note that text removed in this transaction must also leave the medium."""

    def drop(self) -> None:
        """Remove the whole scope, with its name."""


SHELF_WRITES = frozenset({"put", "put_earlier", "enlist", "delist", "log", "owe_erasure", "drop"})


class Store(Protocol):
    """Safe to share between threads. Every failure is a `StorageError`."""

    def reading(self, scope: str) -> AbstractContextManager[Shelf]: ...

    def writing(self, scope: str) -> AbstractContextManager[Shelf]:
        """All or nothing, also inside a batch."""

    def batch(self) -> AbstractContextManager[object]: ...

    def revision(self) -> object | None:
        """Differs after a commit by any process. `None` when nothing may be cached."""

    def scopes(self) -> list[str]: ...

    def finish_erasure(self) -> Erasure: ...

    def flaws(self) -> list[str]:
        """Where the back end's own tables are damaged or disagree."""

    def reset_indexes(self) -> None:
        """Rebuild the back end's own indexes, and take every record out of search."""

    def is_kept_in(self, path: Path) -> bool: ...

    def backup(self, destination: Path) -> None: ...

    def image(self) -> bytes:
        """The bytes that are kept, live or not, and what the compressed ones among them say."""

    def close(self) -> None: ...
