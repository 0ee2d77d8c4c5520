"""Finds the best matches without scoring the others, by branch and bound over bitmaps.

A score depends only on how often a document has each term, and on its length. So the documents are
split into groups by their count of the first term, those by the second, and so on, and last by
length. Each group has a bound: the score of a document that is as short as any, and has each
remaining term as often as any. The group with the highest bound is split next. Once that is a
single score, no other document can beat its members, and the other groups can be left as they are.

A group is an integer with a bit for each document, the oldest highest. To split it is one `&`.
"""

import heapq
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from ...storage.counts import BLOCK, PLANE, Counts

_SLACK = 1 + 1e-9  # So that rounding cannot put a bound below a score.
_MOST_BYTES = 128 << 20  # Of bitmaps, since each step may keep one.
_UNSCORED = -1


class _Group(NamedTuple):
    """The documents in both `parent` and `mask`. Most groups are never looked at."""

    negated: float  # Its bound or its score, so that a heap gives the highest first.
    oldest: int  # If it has a score, the position of its oldest document, which breaks a tie.
    counts: tuple[int, ...]  # Those of the first terms, which all its documents share.
    parent: int
    mask: int


class BestFirst:
    """`score` takes a count for each term, and a length. It rises with the first, and falls."""

    def __init__(
        self,
        terms: Sequence[Counts],
        lengths: Counts,
        score: Callable[[Sequence[int], int], float],
    ) -> None:
        self._blocks = sorted({block for counts in terms for block in counts.blocks})
        self._score = score
        planes = [counts.planes(self._blocks) for counts in terms]
        self._having = [reduce(or_, each, 0) for each in planes]
        self._matches = reduce(or_, self._having, 0)
        self._by_count = [_by_value(self._matches, each) for each in planes]
        self._highest = tuple(groups[-1][0] for groups in self._by_count)
        self._lengths = lengths.planes(self._blocks)
        self._least_length, _ = self._shortest(self._matches)

    def walk(
        self, among: Collection[int] | None, most_steps: int
    ) -> Iterator[tuple[int, float] | None]:
        """Each match's number and score, best and then oldest first. `None` is for giving up."""
        within = self._matches if among is None else self._bitmap(among)
        heap = [_Group(0.0, _UNSCORED, (), self._matches, within)]
        steps_left = min(most_steps, _MOST_BYTES // (PLANE * len(self._blocks) or 1))
        while heap:
            value, position, counts, parent, mask = heapq.heappop(heap)
            if not (group := parent & mask):
                continue
            if position != _UNSCORED:
                yield self._blocks[position // BLOCK] * BLOCK + position % BLOCK, -value
                if rest := group ^ 1 << group.bit_length() - 1:
                    heapq.heappush(heap, _Group(value, self._oldest(rest), counts, rest, rest))
                continue
            for part in self._split(group, counts):
                heapq.heappush(heap, part)
            steps_left -= 1
            if steps_left < 0:
                yield None

    def _split(self, group: int, counts: tuple[int, ...]) -> Iterator[_Group]:
        # A term that none of them has splits nothing.
        while len(counts) < len(self._having) and not group & self._having[len(counts)]:
            counts += (0,)
        if len(counts) < len(self._having):
            unsettled = self._highest[len(counts) + 1 :]
            for count, having in self._by_count[len(counts)]:
                bound = self._score((*counts, count, *unsettled), self._least_length)
                yield _Group(-bound * _SLACK, _UNSCORED, (*counts, count), group, having)
            return
        length, part = self._shortest(group)
        yield _Group(-self._score(counts, length), self._oldest(part), counts, part, part)
        if longer := group ^ part:
            bound = self._score(counts, length + 1)
            yield _Group(-bound * _SLACK, _UNSCORED, counts, longer, longer)

    def _shortest(self, group: int) -> tuple[int, int]:
        """The least length in a group, and the documents that have it."""
        length = 0
        for plane in reversed(self._lengths):
            longer = group & plane
            length = 2 * length + (longer == group)
            if longer != group:
                group ^= longer
        return length, group

    def _oldest(self, group: int) -> int:
        return BLOCK * len(self._blocks) - group.bit_length()

    def _bitmap(self, numbers: Collection[int]) -> int:
        chosen = Counts()
        chosen.include(dict.fromkeys(numbers, 1))
        return sum(chosen.planes(self._blocks))


def _by_value(documents: int, planes: list[int]) -> list[tuple[int, int]]:
    """Each value that some of these documents have, in rising order, with those that have it."""
    groups = [(0, documents)]
    for plane in reversed(planes):
        halves = []
        for value, group in groups:
            higher = group & plane
            halves += [(2 * value, group ^ higher), (2 * value + 1, higher)]
        groups = [each for each in halves if each[1]]
    return groups
