"""Ranks the items under a namespace by a similarity that a threshold can be set on.

`Memory.search` scores a hit against the other hits, so its best one scores high however poor it is.
Here an item's score depends only on the item and the query: the cosine of their vectors or, if
either has none, the share of the query's words that the item has.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import islice

from ...memory.engine import Engine
from ...memory.policy import may_be_hit
from ...memory.reading.bm25 import WordScores
from ...memory.searching import MAX_QUERY
from ...memory.text.terms import query_terms
from ...memory.vectors.embedding import Embedding
from ...models import arguments as check
from ...models.records import Observation
from ...models.rows import Row
from ...storage.protocol import ScopeTransaction

_PAGE = 200


def best_items(
    engine: Engine, prefix: str, query: str, accepts: Callable[[Observation], bool], count: int
) -> list[tuple[Observation, float]]:
    """The best `count` accepted records whose keys start with `prefix`, with their scores."""
    query = check.text("query", query, MAX_QUERY)
    embedding, vector = engine.embedding, None
    if embedding:
        # The embedder may be slow, so it is called between transactions.
        _embed_missing(engine, embedding, prefix)
        vector = embedding.query(engine.scope, query)
    with engine.reading() as (reader, transaction):
        cosines = {}
        if embedding and vector:
            cosines = dict(embedding.cosines(transaction, engine.scope, vector))

        def found() -> Iterator[tuple[Observation, float]]:
            for number, score in _ranked(transaction, query, cosines):
                row = transaction.document(number)
                transaction.release()
                if not _is_under(row, prefix):
                    continue
                allowed = reader.access(row)
                if may_be_hit(row, allowed) and not allowed.blocked:
                    record = reader.observation(row)
                    if accepts(record):
                        yield record, min(score, 1.0)  # Rounding can put a cosine above 1.

        return list(islice(found(), count))


def _ranked(
    transaction: ScopeTransaction, query: str, cosines: dict[int, float]
) -> list[tuple[int, float]]:
    """Documents and their scores, best first. Of equals, rarer words win, and then the oldest."""
    matched: Counter[int] = Counter()
    weight: dict[int, float] = defaultdict(float)
    terms = query_terms(query)
    documents, _ = transaction.totals()
    if len(cosines) < documents or transaction.unindexed():
        for term in terms:
            for number, score in WordScores(transaction, [term]).every().items():
                matched[number] += 1
                weight[number] += score
    scores = {number: found / len(terms) for number, found in matched.items()} | cosines
    return sorted(scores.items(), key=lambda each: (-each[1], -weight[each[0]], each[0]))


def _embed_missing(engine: Engine, embedding: Embedding, prefix: str) -> None:
    """Give a vector to the items that were put without this embedder, or while it was failing."""
    if not embedding.backlog(engine.scope):
        return
    space = embedding.space(engine.scope)
    after = 0
    with engine.reading() as (_, transaction):
        while rows := transaction.lacking_vectors(space, after, _PAGE):
            engine.queue_for_embedding(row for row in rows if _is_under(row, prefix))
            after = transaction.number(rows[-1].id)
            transaction.release()
    engine.embed_queued()


def _is_under(row: Row, prefix: str) -> bool:
    return (row.key or "").startswith(prefix)
