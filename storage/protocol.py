"""All that the engine asks of a back end, which stores and finds but decides nothing."""

from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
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


class Shelf(Rows, Protocol):
    """One scope inside one transaction."""

    def page(self, after: str, limit: int | None) -> list[Row]:
        """The latest rows whose ids follow `after`, by id."""

    def by_time(self, start: int | None, end: int | None, thread: str | None) -> list[Row]:
        """The observations that occurred in [start, end), in that order and then oldest first."""

    def audit(self) -> list[Logged]: ...

    def totals(self) -> tuple[int, int]:
        """How many documents are indexed, and how many terms they have."""

    def postings(self, terms: Collection[str]) -> dict[str, list[Posting]]: ...

    def document(self, number: int) -> Row: ...

    def unindexed(self) -> list[int]:
        """The documents that a search has to read."""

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

    def scopes(self) -> list[str]: ...

    def finish_erasure(self) -> Erasure: ...

    def image(self) -> bytes:
        """The bytes that are kept, live or not, for checking an erasure."""

    def close(self) -> None: ...
