"""One scope's inverted index, in three plain tables that both back ends have.

`documents` has the terms of each document, so that they can be found again to be erased. `postings`
has a row for each term in each block of documents, with how often each of them has it. `blocks`
has their lengths. `counts.py` says what a block is, and how such numbers are stored.

To rewrite a row for each word of each write would be slow. So a new document only joins a queue,
and a search reads those that wait there. They are posted together when there are enough. A
document's `queued` is how long the queue had grown by its end, in characters, and its scope's
`posted` is how much of the queue has been dealt with.

A removal never waits for a later transaction, since it may be an erasure.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from itertools import groupby, takewhile
from typing import Any, NamedTuple

import msgspec

from .counts import BLOCK, Counts, decoded, with_counts, with_places, without
from .protocol import Entry, Postings
from .statements import ScopeStatements

_MOST_WAITING = 200  # Documents, if they have no terms. It is about 128 of twenty words.
_EACH = 250  # What a document adds to the queue, besides the characters of its terms.
# More documents or characters than these are posted, or removed, a part at a time.
_MOST_AT_ONCE = BLOCK
_LONGEST_AT_ONCE = 3_000_000

_NEW_DOCUMENT = "INSERT INTO documents (scope, key, length, terms, queued) VALUES {}"
_NEW_POSTING = (
    "INSERT INTO postings VALUES {}"
    " ON CONFLICT (scope, block, term) DO UPDATE SET counts = excluded.counts"
)
_NEW_BLOCK = (
    "INSERT INTO blocks VALUES {} ON CONFLICT (scope, block) DO UPDATE"
    " SET (documents, terms, lengths) = (excluded.documents, excluded.terms, excluded.lengths)"
)


class IndexSql(NamedTuple):
    """What differs between the back ends. In each, the scope is `?1`, and a list is JSON."""

    # Takes a table and a column. Gives what comes after FROM for the scope's rows whose value there
    # is in the list `?2`. Where a value has several rows, it may give only one.
    listed: Callable[[str, str], str]
    in_every_block: str  # The block, term and counts for the terms `?2`.
    in_one_block: str  # The term and counts for the terms `?2` in the block `?3`.
    deletion: str  # Deletes those.
    queue: str  # What comes after FROM for the scope's documents, to get them by `queued`.
    own_row: str  # The condition for the scope's row in `scopes`.

    @property
    def posted(self) -> str:
        return f"(SELECT posted FROM scopes WHERE {self.own_row})"

    @property
    def waiting(self) -> str:
        """What comes after FROM for the documents that wait."""
        return f"{self.queue} AND queued > {self.posted}"


class _Queue(NamedTuple):
    """How much of a scope's queue has been posted, and how long it has grown."""

    posted: int
    length: int


class _Document(NamedTuple):
    number: int
    length: int
    terms: str


class WordIndex:
    """It lives for one operation."""

    def __init__(self, statements: ScopeStatements, sql: IndexSql) -> None:
        self._database = statements
        self._sql = sql
        self._queue: _Queue | None = None
        self.has_added = False

    @property
    def is_due(self) -> bool:
        """Whether enough documents wait for them to be posted."""
        posted, length = self._queued()
        return length - posted >= _MOST_WAITING * _EACH

    def add(self, number: int, entry: Entry) -> None:
        if entry.length is None:
            self._database.insert(_NEW_DOCUMENT, [(number, None, None, None)])
            return
        terms = " ".join(entry.terms)
        posted, length = self._queued()
        length += _EACH + len(terms)
        self._database.insert(_NEW_DOCUMENT, [(number, entry.length, terms, length)])
        self._queue, self.has_added = _Queue(posted, length), True

    def remove(self, numbers: Collection[int]) -> None:
        """Take these documents out, with their vectors."""
        change, documents = self._database.change, self._sql.listed("documents", "key")
        sizes = self._database.query(
            f"SELECT key, coalesce(length(terms), 0) FROM {documents} ORDER BY key",
            as_json(numbers),
        )
        for part in map(as_json, _in_parts(sizes)):
            change(f"DELETE FROM {self._sql.listed('vectors', 'document')}", part)
            gone = change(f"DELETE FROM {documents} RETURNING key, length, terms, queued", part)
            posted = [
                _Document(number, length, terms)
                for number, length, terms, queued in gone
                if length is not None and queued <= self._queued().posted
            ]
            for block, own in _by_block(posted):
                self._unpost(block, own)

    def post(self, below: int | None = None) -> None:
        """Post the waiting documents, up to any whose number is `below` or more."""
        waiting = self._sql.waiting
        following = (
            f"SELECT key, length, terms, queued FROM {waiting}"
            f" AND queued < (SELECT min(queued) FROM {waiting}) + ?2 ORDER BY queued LIMIT ?3"
        )
        _, length = self._queued()
        while True:
            found = self._database.query(following, _LONGEST_AT_ONCE, _MOST_AT_ONCE)
            if not (found := list(takewhile(lambda each: below is None or each[0] < below, found))):
                return
            for block, documents in _by_block(_Document(*each[:3]) for each in found):
                self._post(block, documents)
            self._queue = _Queue(found[-1][3], length)
            moved = f"UPDATE scopes SET posted = ?2 WHERE {self._sql.own_row}"
            self._database.change(moved, self._queue.posted)

    def totals(self) -> tuple[int, int]:
        ((documents, terms),) = self._database.query(
            "SELECT sum(documents), sum(terms) FROM (SELECT documents, terms FROM blocks"
            f" WHERE scope = ?1 UNION ALL SELECT 1, length FROM {self._sql.waiting}) AS parts"
        )
        return int(documents or 0), int(terms or 0)

    def postings(self, terms: Collection[str]) -> Postings:
        query = self._database.query
        blocks = query("SELECT block, documents, terms, lengths FROM blocks WHERE scope = ?1")
        waiting = query(f"SELECT key, length, terms FROM {self._sql.waiting}")
        found = Postings(
            documents=sum(each[1] for each in blocks),
            total_length=sum(each[2] for each in blocks),
            lengths=Counts({each[0]: each[3] for each in blocks}),
            by_term={term: Counts() for term in terms},
        )
        if blocks and terms:
            for block, term, counts in query(self._sql.in_every_block, as_json(terms)):
                found.by_term[term].blocks[block] = counts
        found.include((number, Entry(length, own.split())) for number, length, own in waiting)
        return found

    def entry(self, number: int) -> Entry | None:
        wanted = "SELECT length, terms FROM documents WHERE scope = ?1 AND key = ?2"
        for length, terms in self._database.query(wanted, number):
            return Entry(length, (terms or "").split())
        return None

    def is_sound(self) -> bool:
        """Whether `postings` and `blocks` hold just what the posted documents say."""
        query = self._database.query
        posted = f"FROM documents WHERE scope = ?1 AND queued <= {self._sql.posted}"
        blocks = query(
            f"SELECT key / {BLOCK} FROM records WHERE scope = ?1"
            " UNION SELECT block FROM blocks WHERE scope = ?1"
            " UNION SELECT block FROM postings WHERE scope = ?1"
        )
        for (block,) in blocks:
            span = block * BLOCK, (block + 1) * BLOCK
            found = query(f"SELECT key, length, terms {posted} AND key >= ?2 AND key < ?3", *span)
            documents = [_Document(number, length, own or "") for number, length, own in found]
            wanted_rows = "SELECT term, counts FROM postings WHERE scope = ?1 AND block = ?2"
            stored = query(wanted_rows, block)
            count, total, lengths = self._block(block)
            if (count, total) != (len(documents), sum(each.length for each in documents)):
                return False
            if decoded(lengths) != {n % BLOCK: length for n, length, _ in documents if length}:
                return False
            wanted = {term: with_places(b"", each) for term, each in _inverted(documents).items()}
            if _all_decoded(dict(stored)) != _all_decoded(wanted):
                return False
        return True

    def _queued(self) -> _Queue:
        if self._queue is None:
            *_, posted, last = self._database.first_ends()
            self._queue = _Queue(posted, max(posted, last))  # The last may have been removed.
        return self._queue

    def _post(self, block: int, documents: list[_Document]) -> None:
        count, total, lengths = self._block(block)
        places = _inverted(documents)
        stored = self._stored(block, places) if count else {}
        self._database.insert(
            _NEW_POSTING,
            [
                (block, term, with_places(stored.get(term, b""), places[term]))
                for term in sorted(places)
            ],
        )
        lengths = with_counts(lengths, {each.number % BLOCK: each.length for each in documents})
        total += sum(each.length for each in documents)
        self._database.insert(_NEW_BLOCK, [(block, count + len(documents), total, lengths)])

    def _unpost(self, block: int, documents: list[_Document]) -> None:
        places = _inverted(documents)
        left = {
            term: without(counts, set(places[term]))
            for term, counts in self._stored(block, places).items()
        }
        self._database.change(
            self._sql.deletion, as_json(term for term in left if not left[term]), block
        )
        self._database.insert(_NEW_POSTING, [(block, *each) for each in left.items() if each[1]])
        count, total, lengths = self._block(block)
        count, total = count - len(documents), total - sum(each.length for each in documents)
        lengths = without(lengths, {each.number % BLOCK for each in documents})
        if count > 0:
            self._database.insert(_NEW_BLOCK, [(block, count, total, lengths)])
        else:
            self._database.change("DELETE FROM blocks WHERE scope = ?1 AND block = ?2", block)

    def _block(self, block: int) -> tuple[int, int, bytes]:
        """How many documents it has, how many terms, and each one's length."""
        wanted = "SELECT documents, terms, lengths FROM blocks WHERE scope = ?1 AND block = ?2"
        found: list[tuple[int, int, bytes]] = self._database.query(wanted, block)
        return found[0] if found else (0, 0, b"")

    def _stored(self, block: int, terms: Iterable[str]) -> dict[str, bytes]:
        return dict(self._database.query(self._sql.in_one_block, as_json(sorted(terms)), block))


def as_json(values: Iterable[Any]) -> str:
    return msgspec.json.encode(list(values)).decode()


def _inverted(documents: list[_Document]) -> dict[str, list[int]]:
    """The places of the documents that have each term, as many times as they have it."""
    places = defaultdict(list)
    for number, _, terms in documents:
        place = number % BLOCK
        for term in terms.split():
            places[term].append(place)
    return places


def _by_block(documents: Iterable[_Document]) -> Iterator[tuple[int, list[_Document]]]:
    for block, own in groupby(sorted(documents), key=lambda each: each.number // BLOCK):
        yield block, list(own)


def _in_parts(sizes: list[tuple[int, int]]) -> Iterator[list[int]]:
    """These documents' numbers, given with their sizes, in lists that fit in memory."""
    part: list[int] = []
    characters = 0
    for number, size in sizes:
        part.append(number)
        characters += size
        if len(part) >= _MOST_AT_ONCE or characters >= _LONGEST_AT_ONCE:
            yield part
            part, characters = [], 0
    if part:
        yield part


def _all_decoded(by_term: Mapping[str, bytes]) -> dict[str, dict[int, int]]:
    return {term: decoded(counts) for term, counts in by_term.items()}
