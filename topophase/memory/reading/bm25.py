"""How well each document's own words match a query, on one scope's statistics."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain

from ...models.rows import Row
from ...storage.protocol import ScopeTransaction
from ..text.records import index_entry
from .best_first import BestFirst

SATURATION = 1.2
LENGTH_WEIGHT = 0.4  # Lower than usual: in conversation, a long turn mostly says more.
_MOST_SCORED = 1000  # Postings. With no more than these, it is quickest to score them all.
_MOST_TERMS = 40  # So it is with more terms than these, since no bound is then near a score.
_POSTINGS_PER_STEP = 12  # `BestFirst` is given up when it has cost about half of scoring all.
_FEWEST_STEPS = 200


class WordScores:
    """`also` has records that are no documents, with their numbers, to score as if they were."""

    def __init__(
        self,
        transaction: ScopeTransaction,
        terms: list[str],
        also: Iterable[tuple[int, Row]] = (),
    ) -> None:
        postings = transaction.postings(terms)
        # Documents that may not be indexed are read, and then counted as if they were.
        unindexed = transaction.unindexed() if terms else []
        read = chain(((each, transaction.document(each)) for each in unindexed), also)
        postings.include((number, index_entry(row)) for number, row in read)
        holders = [(len(counts), counts) for counts in postings.by_term.values()]
        holders = sorted((each for each in holders if each[0]), key=lambda each: each[0])
        self._lengths = postings.lengths
        self._counts = [counts for _, counts in holders]  # The rarest term's first.
        self._rarities = [
            math.log(1 + (postings.documents - n + 0.5) / (n + 0.5)) for n, _ in holders
        ]
        self._per_term = LENGTH_WEIGHT * postings.documents / max(1, postings.total_length)
        self._size = sum(n for n, _ in holders)
        is_quickest = self._size <= _MOST_SCORED or len(holders) > _MOST_TERMS
        self._known = self.every() if is_quickest else None

    def of(self, number: int) -> float:
        if self._known is not None:
            return self._known.get(number, 0)
        counts = [each.of(number) for each in self._counts]
        return self.score(counts, self._lengths.of(number)) if any(counts) else 0

    def score(self, counts: Sequence[int], length: int) -> float:
        """Of a document of this length, which has each term so many times."""
        damping, total = self._damping(length), 0.0
        for rarity, count in zip(self._rarities, counts, strict=True):
            if count:
                total += rarity * count * (SATURATION + 1) / (count + damping)
        return total

    def every(self) -> dict[int, float]:
        """The score of each document that has any of the terms. It adds just as `score` does."""
        scores: dict[int, float] = defaultdict(float)
        dampings: dict[int, float] = {}
        for rarity, counts in zip(self._rarities, self._counts, strict=True):
            for number, count in counts.items():
                if number not in dampings:
                    dampings[number] = self._damping(self._lengths.of(number))
                scores[number] += rarity * count * (SATURATION + 1) / (count + dampings[number])
        return scores

    def best_first(self, among: Collection[int] | None = None) -> Iterator[tuple[int, float]]:
        """The matches with their scores, and of equals the oldest first."""
        given = 0
        if self._known is None and (among is None or len(among) > _MOST_SCORED // 10):
            walk = self._search.walk(among, _FEWEST_STEPS + self._size // _POSTINGS_PER_STEP)
            for match in walk:
                if match is None:
                    self._known = self.every()  # The query has too many terms to gain by it.
                    break
                given += 1
                yield match
            else:
                return
        numbers = (self._known or ()) if among is None else among
        scores = [(-score, number) for number in numbers if (score := self.of(number))]
        yield from ((number, -score) for score, number in sorted(scores)[given:])

    @cached_property
    def _search(self) -> BestFirst:
        return BestFirst(self._counts, self._lengths, self.score)

    def _damping(self, length: int) -> float:
        return SATURATION * (1 - LENGTH_WEIGHT + self._per_term * length)
