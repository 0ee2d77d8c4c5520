"""Each document's score by its own words and vector, before its neighbours count."""

import heapq
from collections.abc import Callable, Collection, Iterator
from itertools import chain

from .bm25 import WordScores

BY_VECTOR = 0.7  # The best match by words scores 1.
_NEAREST = 100

# Takes how many are wanted, and perhaps the numbers to choose among. Gives numbers and cosines.
Nearest = Callable[[int | None, Collection[int] | None], list[tuple[int, float]]]


class OwnScores:
    def __init__(self, words: WordScores, nearest: Nearest | None) -> None:
        self._words = words
        by_words = words.best_first()
        best = next(by_words, None)
        self._by_words = chain([best] if best else [], by_words)  # So as not to begin it again.
        self._best = best[1] if best else 1
        near = nearest(_NEAREST, None) if nearest else []
        self._nearest = nearest if len(near) == _NEAREST else None  # Or there are no others.
        self._near: dict[int, float] = {}
        self._remote: dict[int, float] = {}
        if near:
            # Embedders differ in how alike they find unrelated texts, so only the spread counts.
            top = near[0][1]
            floor = 0.999 * near[-1][1] if len(near) == _NEAREST else 0
            for number, likeness in near:
                share = BY_VECTOR * (likeness - floor) / (top - floor)
                self._near[number] = words.of(number) / self._best + share

    def of(self, number: int) -> float:
        if number in self._near:
            return self._near[number]
        return self._words.of(number) / self._best or self._remote.get(number, 0)

    def best_first(self, among: Collection[int] | None = None) -> Iterator[int]:
        """The numbers of the matches. Without `among`, it can be called only once."""
        by_words = self._by_words if among is None else self._words.best_first(among)
        near = [(-own, n) for n, own in self._near.items() if among is None or n in among]
        others = ((-score / self._best, n) for n, score in by_words if n not in self._near)
        for _, number in heapq.merge(sorted(near), others):
            yield number
        # The rest of the vectors, for when a filter has turned away the nearest.
        for number, likeness in self._nearest(None, among) if self._nearest else ():
            if number not in self._near and not self._words.of(number):
                self._remote[number] = likeness * 1e-4
                yield number
