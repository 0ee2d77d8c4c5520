"""Runs the caller's embedder outside the write lock. Its failure never fails a read or a write."""

import logging
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, TypeAlias

from ...models.errors import StorageError
from ...models.records import Backlog
from ...models.rows import Row
from ...storage.protocol import ScopeTransaction, Store
from ..policy import Indexing, indexing
from ..text.records import plain, searched
from . import awaiting
from .arithmetic import UNRELATED, encoded, likeness
from .nearest import VectorCache, among_some

Embedder: TypeAlias = Callable[[list[str]], Any]

# An embedder is known by what it makes of this, so the text is part of the file format.
PROBE = "On Monday 3 people drank tea and coffee at home, then took the dog to work by car. 猫"
_SAME = 0.995  # One model's results differ a little from machine to machine.
_CHUNK = 64
_MOST_READ = 5000  # Vectors. For more, it is quicker to compare all of those in memory.
_MOST_DUE = 10_000
_log = logging.getLogger("topophase")


class Query(NamedTuple):
    space: int
    vector: bytes


class _Due(threading.local):
    """What this thread's open transaction has indexed, by scope. `None` is too many to list."""

    def __init__(self) -> None:
        self.ids: dict[str, set[str] | None] = {}


class Embedding:
    """Each embedder's vectors are a space of their own, and only one space is ever compared."""

    def __init__(
        self, embedder: Embedder, store: Store, embed_query: Callable[[str], Any] | None = None
    ) -> None:
        """`embed_query` gives one query's vector, for a model that embeds queries differently."""
        self.cache = VectorCache()
        self._embedder = embedder
        self._embed_query = embed_query
        name = getattr(embedder, "name", "")
        self._name = ascii(name) if isinstance(name, str) else "''"
        self._store = store
        self._probe: bytes | None = None
        self._space: int | None = None
        self._due = _Due()
        self._has_warned = False

    def note(self, scope: str, rows: Iterable[Row] | None) -> None:
        """These rows, or with `None` any in the scope, may need a vector once committed."""
        due = self._due.ids.setdefault(scope, set())
        if due is not None and rows is not None:
            due.update(row.id for row in rows if indexing(row) == Indexing.BY_INDEX)
        if rows is None or (due and len(due) > _MOST_DUE):
            self._due.ids[scope] = None

    def embed_new(self, scope: str, row: Row) -> None:
        """`note` and `catch_up` for a record that has just been made. It need not be read again."""
        if self._store.open_batch() or self._space is None:
            self.note(scope, [row])
        elif indexing(row) == Indexing.BY_INDEX:
            with _leaving_backlog():
                self._save(scope, [row], self._embed_each([_text(row)]))
        self.catch_up()

    def probe_again(self) -> None:
        """What is behind the function may have been changed since it was probed."""
        self._probe = self._space = None

    def catch_up(self) -> None:
        """Embed what this thread has noted, unless it still has a batch open."""
        if self._store.open_batch():
            return
        due, self._due.ids = self._due.ids, {}
        with _leaving_backlog():
            for scope, ids in due.items():
                if ids is None or ids:
                    self._fill(scope, ids)

    def space(self, scope: str) -> int | None:
        """`None` if this embedder has stored nothing yet, or is failing."""
        if self._space is None and (probe := self._probed()):
            with self._store.reading(scope) as transaction:
                self._space = self._find(transaction, probe)
        return self._space

    def backlog(self, scope: str) -> Backlog:
        space = self.space(scope)
        with self._store.reading(scope) as transaction:
            own = 0 if space is None else transaction.vector_summary(space).size
            others = _in_other_spaces(transaction, space)
            return Backlog(missing=transaction.totals()[0] - own - others, outdated=others)

    def query(self, scope: str, text: str) -> Query | None:
        space = self.space(scope)
        if self._probe and not self._has_warned:
            with self._store.reading(scope) as transaction:
                self._has_warned = bool(_in_other_spaces(transaction, space))
            if self._has_warned:
                _log.warning("the embedder has changed; search by meaning needs reindex()")
        if space is None or not text.strip() or not (vectors := self._embed([text], is_query=True)):
            return None
        return Query(space, vectors[0])

    def nearest(
        self,
        transaction: ScopeTransaction,
        scope: str,
        query: Query,
        count: int | None,
        among: Collection[int] | None,
    ) -> list[tuple[int, float]]:
        """The documents that are at all like the query, with their cosines, nearest first."""
        found = self.cosines(transaction, scope, query, count, among)
        return [each for each in found if each[1] > UNRELATED]

    def cosines(
        self,
        transaction: ScopeTransaction,
        scope: str,
        query: Query,
        count: int | None = None,
        among: Collection[int] | None = None,
    ) -> list[tuple[int, float]]:
        """The same, with those whose cosine is zero or less."""
        if among is not None and len(among) <= _MOST_READ:
            return among_some(transaction, *query, among, count)
        if among is not None:
            return [each for each in self.cosines(transaction, scope, query) if each[0] in among][
                :count
            ]
        if (found := transaction.nearest(*query, count)) is not None:
            return found
        may_keep = not self._store.open_batch()
        return self.cache.nearest(transaction, scope, *query, count, may_keep)

    def _fill(self, scope: str, ids: set[str] | None) -> None:
        """Give vectors to these records, or with `None` to all that lack one, a chunk at a time."""
        space, after = self.space(scope), 0
        chosen = None if ids is None else sorted(ids)
        while self._probe and chosen != []:
            with self._store.reading(scope) as transaction:
                if chosen is None:
                    rows = transaction.lacking_vectors(space, after, _CHUNK)
                    if not rows:
                        return
                    after = transaction.number(rows[-1].id)
                else:
                    rows = [
                        row for id in chosen[:_CHUNK] if (row := _lacking(transaction, id, space))
                    ]
                    del chosen[:_CHUNK]
            self._save(scope, rows, self._embed_each([*map(_text, rows)]))

    def _save(self, scope: str, rows: list[Row], vectors: list[bytes | None]) -> None:
        if not (any(vectors) and (probe := self._probe)):
            return
        # A vector that is lost is in the backlog, as after a crash between the two commits.
        with self._store.writing(scope, must_last=False) as transaction:
            space = self._space or self._find(transaction, probe)
            space = space or transaction.add_space(self._name, probe)
            for row, vector in zip(rows, vectors, strict=True):
                now = transaction.latest(row.id)
                is_unchanged = now and (now.version, now.text) == (row.version, row.text)
                if vector and is_unchanged and indexing(now) == Indexing.BY_INDEX:
                    transaction.put_vector(row.id, space, vector)

    def _find(self, transaction: ScopeTransaction, probe: bytes) -> int | None:
        """The stored space that is this embedder's, by its name and its vector for the probe."""
        for key, name, known in transaction.spaces():
            is_comparable = name == self._name and len(known) == len(probe)
            if is_comparable and (known == probe or likeness(known, probe) > _SAME):
                return key
        return None

    def _probed(self) -> bytes | None:
        if self._probe is None and (vectors := self._embed([PROBE])):
            self._probe = vectors[0]
        return self._probe

    def _embed_each(self, texts: list[str]) -> list[bytes | None]:
        """One text that the embedder refuses must not keep the others from their vectors."""
        if texts and (vectors := self._embed(texts)):
            return [*vectors]
        if len(texts) < 2:
            return [None] * len(texts)
        if not self._embed([PROBE]):
            if not awaiting.is_abandoned():  # Or one cancelled call would stop the others.
                self.probe_again()
            return [None] * len(texts)
        return [each for text in texts for each in self._embed_each([text])]

    def _embed(self, texts: list[str], is_query: bool = False) -> list[bytes] | None:
        try:
            if is_query and self._embed_query:
                given = [awaiting.resolved(self._embed_query(text)) for text in texts]
            else:
                given = list(awaiting.resolved(self._embedder(list(texts))))
        except Exception as error:
            # Its message could quote the text.
            _log.warning("the embedder failed with %s", type(error).__name__)
            return None
        with suppress(TypeError, ValueError, OverflowError):
            vectors = [*map(encoded, given)]
            sizes = {*map(len, vectors), *map(len, filter(None, [self._probe]))}
            if (len(vectors), len(sizes)) == (len(texts), 1):
                return vectors
        _log.warning("the embedder failed to give each text a finite vector of its usual size")
        return None


@contextmanager
def _leaving_backlog() -> Iterator[None]:
    try:
        yield
    except StorageError as error:
        _log.warning("vectors were left in the backlog: %s", error)


def _in_other_spaces(transaction: ScopeTransaction, space: int | None) -> int:
    return sum(
        transaction.vector_summary(key).size for key, *_ in transaction.spaces() if key != space
    )


def _lacking(transaction: ScopeTransaction, id: str, space: int | None) -> Row | None:
    row = transaction.latest(id)
    is_due = indexing(row) == Indexing.BY_INDEX and not (space and transaction.vector(id, space))
    return row if is_due else None


def _text(row: Row) -> str:
    return plain(searched(row, row.fields()))
