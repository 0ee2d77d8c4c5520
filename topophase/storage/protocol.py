"""All that the engine asks of a back end, which stores and finds but decides nothing."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple, Protocol

from ..models.rows import Row, Rows
from ..models.states import Erasure


class AuditRow(NamedTuple):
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


class VectorSummary(NamedTuple):
    """Serials only rise, so this pair tells one set of vectors from any other."""

    last_serial: int | None
    size: int


class Position(NamedTuple):
    """How long a scope's audit is. A scope that is forgotten and used again has another key."""

    scope: int | None
    changes: int


class BatchToken:
    """Stands for an open batch until any of its writes is undone, when another takes its place."""

    is_committed = False


class ScopeTransaction(Rows, Protocol):
    """One scope inside one transaction."""

    def page(self, after: str, limit: int | None, before: str | None = None) -> list[Row]:
        """The latest rows whose ids lie between `after` and `before`, by id."""

    def keyed(self, key: str, is_prefix: bool, after: int, limit: int) -> list[Row]:
        """The rows with this `Row.key`, or one that starts so, from after this number on."""

    def walk(self, after: int = 0, skip_damaged: bool = False) -> Iterator[list[Row]]:
        """The latest rows, oldest record first, a few at a time and in bounded memory."""

    def release(self) -> None:
        """Let go of the rows that have been read, in a transaction that meets very many."""

    def count(self) -> int: ...

    def number(self, id: str) -> int:
        """Numbers rise with each new record. A record's document has the same one."""

    def newest(self) -> int:
        """Give this to `walk` to meet only the records that are made from now on."""

    def by_time(self, start: int | None, end: int | None, within: Mapping[str, str]) -> list[Row]:
        """What occurred in [start, end) and is not cold, in that order and then oldest first.

        `within` may name a `thread` and a `group`.
        """

    def beside(self, number: int, thread: str, at: int) -> tuple[int | None, int | None]:
        """The records just before and after this one, in the order of `by_time`."""

    def audit(self, after: int) -> Iterator[AuditRow]:
        """All but the first so many entries."""

    def position(self) -> Position: ...

    def totals(self) -> tuple[int, int]:
        """How many documents are indexed, and how many terms they have."""

    def postings(self, terms: Collection[str]) -> dict[str, list[Posting]]: ...

    def document(self, number: int) -> Row: ...

    def unindexed(self) -> list[int]:
        """The documents that a search has to read."""

    def entry(self, id: str) -> Entry | None: ...

    def spaces(self) -> list[tuple[int, str, bytes]]:
        """The key, name and probe of each embedder that the store has known."""

    def vector_summary(self, space: int) -> VectorSummary: ...

    def vector_serials(self, space: int) -> list[int]: ...

    def vectors(self, space: int, serials: Sequence[int]) -> list[tuple[int, bytes]]:
        """Each one's document and value."""

    def vector(self, id: str, space: int) -> bytes | None: ...

    def nearest(
        self, space: int, query: bytes, count: int | None
    ) -> list[tuple[int, float]] | None:
        """Documents by falling dot product, or `None` if the back end cannot work that out."""

    def lacking_vectors(self, space: int | None, after: int, limit: int) -> list[Row]:
        """The indexed documents after this one that have no vector in this space."""

    def add_space(self, name: str, probe: bytes) -> int: ...

    def put_vector(self, id: str, space: int, vector: bytes) -> None:
        """It replaces any other, and `remove_from_index` removes it."""

    def put(self, row: Row) -> None: ...

    def put_earlier(self, row: Row) -> None: ...

    def add_to_index(self, id: str, terms: Sequence[str] | None) -> None:
        """Make a record a document: indexed under these terms or, with `None`, not at all."""

    def remove_from_index(self, id: str) -> None: ...

    def log(self, entry: AuditRow) -> None: ...

    def mark_erasure_pending(self) -> None:
        """Note that text removed in this transaction must also leave the medium."""

    def drop(self) -> None:
        """Remove the whole scope, with its name."""


WRITE_METHODS = frozenset(
    {
        "put",
        "put_earlier",
        "add_to_index",
        "remove_from_index",
        "log",
        "mark_erasure_pending",
        "drop",
    }
)


class Store(Protocol):
    """Safe to share between threads. Every failure is a `StorageError`."""

    def reading(self, scope: str) -> AbstractContextManager[ScopeTransaction]: ...

    def writing(
        self, scope: str, must_last: bool = True
    ) -> AbstractContextManager[ScopeTransaction]:
        """All or nothing, also inside a batch. Without `must_last`, a power cut may undo it."""

    def batch(self) -> AbstractContextManager[object]: ...

    def open_batch(self) -> BatchToken | None:
        """The caller's own open batch."""

    def revision(self) -> object | None:
        """Differs after a commit by any process. `None` when nothing may be cached."""

    def scopes(self) -> list[str]: ...

    def finish_erasure(self) -> Erasure: ...

    def flaws(self) -> list[str]:
        """Where the back end's own tables are damaged or disagree."""

    def rebuilding(self) -> AbstractContextManager[None]:
        """A batch that makes the back end's indexes anew. Enlist every record again inside it."""

    def is_kept_in(self, path: Path) -> bool: ...

    def backup(self, destination: Path) -> None: ...

    def image(self) -> bytes:
        """The bytes that are kept, live or not, and what the compressed ones among them say."""

    def close(self) -> None: ...
