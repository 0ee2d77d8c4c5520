"""The records that a forget leaves, and that may say the same as those that it names.

It looks along the links, and then for the words. Words are looked up in the index, so that the cost
does not grow with the scope. Records with text that the index lacks are read, up to a limit.
"""

from collections import Counter
from collections.abc import Iterable
from itertools import chain, islice
from typing import NamedTuple

from ...invariants.neighbours import existing, successor
from ...models import operations as ops
from ...models.rows import CARRIES_TEXT, RecordType, Role, Row, Rows
from ...storage.protocol import ScopeTransaction
from ..decide.draft import Draft
from ..decide.propagation import reach
from ..text.everyday import is_everyday
from ..text.records import main_text, unsaid
from ..text.terms import telling_terms
from .reader import Reader

MOST_READ = 1000  # Records outside the index.
MOST_HOLDERS = 1000  # For each word, how many of the indexed records that have it.
_FEW = 10  # A word that no more records have is distinctive.
_RAREST = 3  # So are this many of a record's rarest words, unless a quarter of the scope has them.
_MOST_OF_IT = 0.6


class Remaining(NamedTuple):
    ids: tuple[str, ...]
    unsearched: int


def remaining(draft: Draft, transaction: ScopeTransaction) -> Remaining:
    """For the draft of a forget, before it is committed and the words are gone."""
    named = existing(transaction, ops.targets(draft.operation))
    # Not just the rows that it writes, so that repeating a forget names the same chains again.
    going = reach(draft, [row.id for row in named], CARRIES_TEXT)
    # A view's predecessors were made from other sources, so they count only if it was named.
    in_chains = [*named, *(row for row in going if row.type == RecordType.OBSERVATION)]
    ids = _in_succession(transaction, in_chains) | _drawn_from(transaction, named)
    words = _Words(draft, transaction, named)
    repeating = set().union(*map(words.repeating, named))
    # Those have words, and are not emptied, so they need not be read to see that they keep text.
    after, found = Reader(draft, draft.now), set(transaction.ids_of(repeating))
    found |= {row.id for row in existing(draft, ids) if any(v.text for v in after.versions(row))}
    return Remaining(tuple(sorted(found)), words.unsearched)


def holders_of(transaction: ScopeTransaction, terms: set[str], most: int) -> dict[str, set[int]]:
    """For each term, the oldest indexed documents that say it, not as a key or a speaker."""
    found = transaction.postings([*terms, *map(unsaid, terms)]).by_term
    return {term: set(found[term].numbers(most, found[unsaid(term)])) for term in terms}


def _in_succession(rows: Rows, start: list[Row]) -> set[str]:
    met, seen = list(start), {row.id for row in start}
    for row in met:
        near = existing(rows, row.ids(Role.PREDECESSOR))
        if row.has_successor and (following := successor(rows, row.id)):
            near.append(following)
        met += [each for each in near if each.id not in seen]
        seen.update(each.id for each in near)
    return seen


def _drawn_from(rows: Rows, start: list[Row]) -> set[str]:
    met, seen = list(start), {row.id for row in start}
    for row in met:
        unseen = row.ids(*CARRIES_TEXT) - seen
        seen |= unseen
        met += existing(rows, unseen)
    return seen


class _Words:
    """Which of the records that stay have each word of the named ones. They go by number."""

    def __init__(self, draft: Draft, transaction: ScopeTransaction, named: list[Row]) -> None:
        self._transaction = transaction
        self._reader = Reader(transaction, draft.now)
        self._size = transaction.totals()[0]
        self._unread_in_index = self._unread_outside = 0
        gone = {transaction.number(row.id) for row in draft.written.values() if row.text is None}
        self._named = {row.id: self._terms_of(row) for row in named}
        self._holders = holders_of(transaction, set().union(*self._named.values()), MOST_HOLDERS)
        self._cut_short = {
            term for term, held in self._holders.items() if len(held) == MOST_HOLDERS
        }
        self._indexed = self._size
        if self._holders:
            self._read_outside_index()
        for held in self._holders.values():
            held -= gone

    @property
    def unsearched(self) -> int:
        return self._unread_in_index + self._unread_outside

    def repeating(self, row: Row) -> set[int]:
        """Those that share a distinctive word with it, or have most of its words."""
        own = self._named[row.id]
        distinctive = self._distinctive(own)
        if self._cut_short & distinctive or (own and own <= self._cut_short):
            self._unread_in_index = self._indexed - MOST_HOLDERS
        enough = max(2, _MOST_OF_IT * len(own))
        shared = Counter(chain.from_iterable(self._holders[term] for term in own))
        found = {number for number, count in shared.items() if count >= enough}
        return found.union(*(self._holders[term] for term in distinctive))

    def _distinctive(self, terms: Iterable[str]) -> set[str]:
        counts = sorted(
            (len(self._holders[term]), term)
            for term in terms
            if not is_everyday(term) and _is_long_enough(term)
        )
        shared = [(count, term) for count, term in counts if count]
        return {
            # Its rarest counts however common it is: the whole scope may be about one subject.
            *(term for _, term in counts[:1]),
            *(term for count, term in shared[:_RAREST] if count <= self._size / 4),
            *(term for count, term in shared if count <= _FEW),
        }

    def _read_outside_index(self) -> None:
        read = 0
        for row in islice(chain.from_iterable(self._transaction.outside_index()), MOST_READ):
            read += 1
            for term in self._terms_of(row) & self._holders.keys():
                self._holders[term].add(self._transaction.number(row.id))
        self._size += read
        if read == MOST_READ:
            self._unread_outside = self._transaction.count_outside_index() - read

    def _terms_of(self, latest: Row) -> set[str]:
        """Those of all its versions."""
        return telling_terms(" ".join(map(main_text, self._reader.versions(latest))))


def _is_long_enough(term: str) -> bool:
    """Two characters make a word in Chinese, and in English mostly a unit or a small number."""
    return len(term) >= (3 if term.isascii() else 2)
