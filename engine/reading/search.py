"""Word search, ranked by BM25 on one scope's statistics."""

import math
from collections import Counter, defaultdict

from ...models.records import Hit, Relation
from ...storage.protocol import Posting, Shelf
from ..words import MAIN_FIELD, query_terms, row_terms
from .reader import Reader

SATURATION = 1.2
LENGTH_WEIGHT = 0.75


def search(reader: Reader, shelf: Shelf, query: str, limit: int) -> list[Hit]:
    scores = _scores(shelf, query_terms(query))
    hits: list[Hit] = []
    for number in sorted(scores, key=lambda number: (-scores[number], number)):
        if len(hits) == limit:
            break
        row = shelf.document(number)
        if reader.access(row).findable and not isinstance(record := reader.record(row), Relation):
            text = getattr(record, MAIN_FIELD[row.type])
            hits.append(
                Hit(id=row.id, version=row.version, score=scores[number], text=text, record=record)
            )
    return hits


def _scores(shelf: Shelf, terms: list[str]) -> dict[int, float]:
    documents, total_length = shelf.totals()
    postings = shelf.postings(terms)
    for number in shelf.unindexed() if terms else ():
        counts = Counter(row_terms(shelf.document(number)))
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
