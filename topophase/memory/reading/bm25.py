"""How well each document's own words match a query, on one scope's statistics."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain

from ...models.rows import Row
from ...storage.protocol import Posting, ScopeTransaction
from ..words import row_terms

SATURATION = 1.2
LENGTH_WEIGHT = 0.4  # Lower than usual: in conversation, a long turn mostly says more.


def word_scores(
    transaction: ScopeTransaction, terms: list[str], also: Iterable[tuple[int, Row]] = ()
) -> dict[int, float]:
    """`also` has records that are no documents, with their numbers, to score as if they were."""
    documents, total_length = transaction.totals()
    postings = transaction.postings(terms)
    # Documents that may not be indexed are read, and then counted as if they were.
    unindexed = transaction.unindexed() if terms else []
    for number, row in chain(((each, transaction.document(each)) for each in unindexed), also):
        counts = Counter(row_terms(row))
        length = counts.total()
        documents, total_length = documents + 1, total_length + length
        for term in counts.keys() & postings.keys():
            postings[term].append(Posting(number, counts[term], length))
    scores: dict[int, float] = defaultdict(float)
    for found in filter(None, postings.values()):
        rarity = math.log(1 + (documents - len(found) + 0.5) / (len(found) + 0.5))
        per_term = LENGTH_WEIGHT * documents / total_length
        for number, occurrences, length in found:
            damping = SATURATION * (1 - LENGTH_WEIGHT + per_term * length)
            scores[number] += rarity * occurrences * (SATURATION + 1) / (occurrences + damping)
    return scores
