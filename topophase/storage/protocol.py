"""All that the engine asks of a back end, which stores and finds but decides nothing.

Some terms that recur here:

- A record's *number* is an integer that the back end gives it when it is first stored.
- A *document* is a record as search knows it, and goes by the record's number.
- A *space* is the vectors of one embedder. Its *probe* is the vector that the embedder gave for a
  fixed text, by which it is recognized again.
- A vector's *serial* is a number that is new each time a vector is stored.
- Times are microseconds since 1970, UTC.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple, Protocol

from attrs import define

from ..models.rows import Row, Rows
from ..models.states import Erasure
from .counts import Counts


class AuditRow(NamedTuple):
    """One entry of a scope's audit: an operation, its time and the records that it touched."""

    op: str
    at: int
    ids: tuple[str, ...]


class Entry(NamedTuple):
    """What search holds of a record. With no `length` it is not indexed, and is read instead.

    The first `length` of its terms are words. The rest are tags, by which it can be looked up but
    is not ranked.
    """

    length: int | None
    terms: list[str]


@define
class Postings:
    """What the index says of some terms, and of the scope's documents as a whole."""

    documents: int
    total_length: int
    lengths: Counts  # Of at least those documents that have one of the terms.
    by_term: dict[str, Counts]  # How often each document has it.

    def include(self, entries: Iterable[tuple[int, Entry]]) -> None:
        """Count these documents too, each of which is given with its number."""
        asked, lengths = set(self.by_term), {}
        counts: dict[str, dict[int, int]] = defaultdict(dict)
        for number, (length, terms) in entries:
            self.documents += 1
            self.total_length += length or 0
            for term in asked.intersection(terms):
                counts[term][number] = terms.count(term)
                lengths[number] = length or 0
        self.lengths.include(lengths)
        for term, new in counts.items():
            self.by_term[term].include(new)


class Span(NamedTuple):
    """The records whose `id`, `kind`, `occurred_at` or `recorded_at` is from `low` to `high`."""

    field: str
    low: str | int
    high: str | int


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

    def load(self, ids: Collection[str]) -> None:
        """Read these records at once, so that `latest` need not ask for each."""

    def load_referrers(self, ids: Collection[str]) -> None:
        """See at once which of these nothing links to, so that `referrers` need not ask."""

    def ids_of(self, numbers: Collection[int]) -> list[str]:
        """The ids of the records with these numbers, in no order."""

    def within(self, span: Span, most: int | None) -> list[int] | None:
        """The numbers of at least the records in the span, from an index.

        `None` if there are over `most` of them, or no index has them.
        """

    def untagged(self) -> list[int]:
        """The numbers of at least the records that can be read but are not in the word index."""

    def keyed(self, key: str, is_prefix: bool, after: int, limit: int) -> list[Row]:
        """The rows with this `Row.key`, or one that starts so, from after this number on."""

    def walk(self, after: int = 0, skip_damaged: bool = False) -> Iterator[list[Row]]:
        """The latest rows, oldest record first, a few at a time and in bounded memory."""

    def release(self) -> None:
        """Let go of the rows that have been read, in a transaction that meets very many."""

    def count(self) -> int:
        """How many records the scope has, forgotten ones included."""

    def has_forgotten(self) -> bool:
        """Whether any of the scope's records is forgotten. It may have to look at them all."""

    def forgotten_ids(self) -> list[str]:
        """The ids of those that are, oldest first."""

    def number(self, id: str) -> int:
        """The record's number. Numbers rise with each new record."""

    def newest(self) -> int:
        """The highest number, or 0. Give it to `walk` to meet only the records made from now on."""

    def by_time(
        self,
        start: int | None,
        end: int | None,
        within: Mapping[str, str],
        limit: int | None,
        backwards: bool,
    ) -> list[Row]:
        """What occurred in [start, end) and is not cold, in that order and then oldest first.

        `within` may name a `thread` and a `group`. `backwards` reverses the order before the limit.
        """

    def idle(self, since: int) -> Iterator[list[Row]]:
        """`walk`, over what is not cold and was last touched no later than `since`."""

    def cold(self) -> Iterator[list[Row]]:
        """`walk`, over the cold records that have text."""

    def outside_index(self) -> Iterator[list[Row]]:
        """`walk`, over the records that may store text which the word index lacks."""

    def count_outside_index(self) -> int:
        """How many of those there are."""

    def ended(self, now: int) -> list[Row]:
        """The views and inferences with no successor that are unusable, expired or overtaken."""

    def standing(self, view_kind: str, now: int, limit: int) -> list[Row]:
        """The newest of the other inferences, and of the other views of this kind. None is cold."""

    def beside(self, number: int, thread: str, at: int) -> tuple[list[int], list[int]]:
        """The numbers of the two records before this one in its thread, and the two after.

        The nearer comes first. The order is that of `by_time`, and `at` is when this one occurred.
        """

    def audit(self, after: int) -> Iterator[AuditRow]:
        """The audit's entries, oldest first, leaving out the first `after` of them."""

    def last_audited(self) -> int | None:
        """The time of the audit's latest entry, if it has any."""

    def position(self) -> Position:
        """How far the scope's audit has got, to tell later whether it has grown."""

    def totals(self) -> tuple[int, int]:
        """How many documents are indexed, and how many terms they have."""

    def postings(self, terms: Collection[str]) -> Postings:
        """For each of these terms, the indexed documents that have it."""

    def load_documents(self, numbers: Collection[int]) -> None:
        """Read these at once, so that `document` need not ask for each."""

    def document(self, number: int) -> Row:
        """The latest row of the record with this number."""

    def unindexed(self) -> list[int]:
        """The documents that were added with no terms, which a search has to read."""

    def entry(self, id: str) -> Entry | None:
        """What the index holds of this record, or `None` if it is no document."""

    def spaces(self) -> list[tuple[int, str, bytes]]:
        """The key, name and probe of each embedder that the store has known."""

    def vector_summary(self, space: int) -> VectorSummary:
        """The last serial and the count of the scope's vectors in this space."""

    def vector_serials(self, space: int, after: int) -> list[int]:
        """The serials, above this one, of the scope's vectors in this space."""

    def vectors(self, space: int, serials: Sequence[int]) -> list[tuple[int, bytes]]:
        """The document and the value of each vector with one of these serials."""

    def vectors_of(self, space: int, numbers: Sequence[int]) -> list[tuple[int, bytes]]:
        """The same for these documents, leaving out those that have none in this space."""

    def vector(self, id: str, space: int) -> bytes | None:
        """This record's vector, if it has one in this space."""

    def nearest(
        self, space: int, query: bytes, count: int | None
    ) -> list[tuple[int, float]] | None:
        """Documents by falling dot product, or `None` if the back end cannot work that out."""

    def lacking_vectors(self, space: int | None, after: int, limit: int) -> list[Row]:
        """The indexed documents after this one that have no vector in this space."""

    def add_space(self, name: str, probe: bytes) -> int:
        """Register an embedder for the whole store, and return the key of its space."""

    def put_vector(self, id: str, space: int, vector: bytes) -> None:
        """Store a record's vector in place of any other. `remove_from_index` removes it."""

    def put(self, row: Row) -> None:
        """Store a record's latest row, as a new record or in place of the row that it had."""

    def put_earlier(self, row: Row) -> None:
        """Store a version that is no longer the latest, in place of any copy of that version."""

    def add_to_index(self, id: str, entry: Entry) -> None:
        """Make a record a document."""

    def remove_from_index(self, id: str) -> None:
        """Take a record out of search, with its terms and its vector."""

    def log(self, entry: AuditRow) -> None:
        """Append an entry to the scope's audit."""

    def flush(self) -> None:
        """Send the database any writes that were held back. No read needs this."""

    def mark_erasure_pending(self) -> None:
        """Note that text removed in this transaction must also leave the medium."""

    def mark_upgraded(self) -> bool:
        """Take the scope off the store's `scopes_to_upgrade`. False if it was not there."""

    def drop(self) -> None:
        """Remove the whole scope, with its name."""


# The methods that `faults.py` counts as writes.
WRITE_METHODS = frozenset(
    {
        "put",
        "put_earlier",
        "add_to_index",
        "remove_from_index",
        "log",
        "mark_erasure_pending",
        "mark_upgraded",
        "drop",
    }
)


class Store(Protocol):
    """Safe to share between threads. Every failure is a `StorageError`."""

    def reading(self, scope: str) -> AbstractContextManager[ScopeTransaction]:
        """A consistent view of one scope. Inside the caller's batch, it has that batch's writes."""

    def writing(
        self, scope: str, must_last: bool = True
    ) -> AbstractContextManager[ScopeTransaction]:
        """A transaction on one scope: all or nothing, also inside a batch.

        Without `must_last`, a power cut may undo it after it has committed.
        """

    def batch(self) -> AbstractContextManager[object]:
        """Make the caller's writes inside the block one transaction. Batches can be nested."""

    def open_batch(self) -> BatchToken | None:
        """The token of the caller's own open batch, or `None` outside one."""

    def revision(self) -> object | None:
        """A value that differs after a commit by any process. `None` when nothing may be cached."""

    def scopes(self) -> list[str]:
        """The names of the scopes that hold any record, sorted."""

    def scopes_to_upgrade(self) -> list[str]:
        """Those from an older format, whose columns and index the engine has yet to fill in."""

    def finish_erasure(self) -> Erasure:
        """Try to clear removed text from the medium, and say how far erasure has got."""

    def flaws(self) -> list[str]:
        """Where the back end's own tables are damaged or disagree."""

    def rebuilding(self) -> AbstractContextManager[None]:
        """A batch that empties the indexes. Inside it, call `add_to_index` for each record anew."""

    def is_kept_in(self, path: Path) -> bool:
        """Whether this is one of the store's own files, which nothing else may be written to."""

    def backup(self, destination: Path) -> None:
        """Write a consistent copy to a new file. A back end that cannot do that raises."""

    def image(self) -> bytes:
        """The bytes that are kept, live or not, and what the compressed ones among them say."""

    def close(self) -> None:
        """Let go of the connections. Closing inside a batch undoes the batch."""
