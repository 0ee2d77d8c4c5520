"""Readies a query, which may take an embedder, and opens the transaction to search in."""

from collections.abc import Collection, Hashable, Iterator
from functools import cache

from attrs import evolve, frozen

from ..concurrency.blocks import block
from ..models import arguments as check
from ..models.records import Hit
from ..models.rows import Row
from ..storage.protocol import ScopeTransaction
from .engine import Engine
from .fields import Instant
from .filters import Filter
from .policy import may_be_in_prompt
from .reading import search
from .reading.entries import Entries, Entry, repeat_key
from .reading.reader import Reader

MAX_QUERY = 100_000
_SHORTEST_LINE, _MOST_LINES = 60, 1000


@frozen
class Searcher:
    """One query, in one transaction."""

    reader: Reader
    transaction: ScopeTransaction
    query: search.Query

    def hits(self, limit: int, matches: Filter, include_cold: bool) -> list[Hit]:
        found = search.search(
            self.reader, self.transaction, self.query, limit, matches, include_cold
        )
        self.transaction.load_referrers([each.row.id for each in found])
        return [search.hit(self.reader, each) for each in found]

    def entries(self, max_chars: int, matches: Filter) -> Iterator[Entry]:
        """More than enough of the best matches to fill a prompt, with repeats as one."""

        def suits(reader: Reader, row: Row) -> bool:
            return may_be_in_prompt(row, reader.now) and matches(reader, row)

        limit, key = min(10 + max_chars // _SHORTEST_LINE, _MOST_LINES), cache(repeat_key)
        repeats: dict[Hashable, list[Row]] = {}
        for match in search.search(
            self.reader, self.transaction, self.query, limit, evolve(matches, test=suits), key=key
        ):
            repeats.setdefault(key(match.row), []).append(match.row)
        entries = Entries(self.transaction, self.reader.now)
        for rows in repeats.values():
            if entry := entries.of(sorted(rows, key=lambda row: self.transaction.number(row.id))):
                yield entry


@block
def searching(
    engine: Engine, query: str, min_similarity: float | None, as_of: Instant | None = None
) -> Iterator[Searcher]:
    query = check.text("query", query, MAX_QUERY)
    floor = 0 if min_similarity is None else check.share("min_similarity", min_similarity)
    embedding, vector = engine.embedding, None
    if embedding:
        # The embedder may be slow, so it is called between transactions.
        meaning = query
        if not query.islower():
            with engine.reading(as_of) as (reader, transaction):
                meaning = search.without_speakers(reader, transaction, query)
        vector = embedding.query(engine.scope, meaning)
    with engine.reading(as_of) as (reader, transaction):

        def nearest(count: int | None, among: Collection[int] | None) -> list[tuple[int, float]]:
            if not (embedding and vector):
                return []
            found = embedding.nearest(transaction, engine.scope, vector, count, among)
            return [(number, likeness) for number, likeness in found if likeness >= floor]

        yield Searcher(
            reader, transaction, search.Query(query, nearest if vector else None, engine.zone)
        )
