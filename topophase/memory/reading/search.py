"""One ranking from words, vectors and the conversation around each match.

A neighbour is credited when the query is asked. Its words in an index entry would outlive `forget`.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from datetime import tzinfo
from itertools import chain, islice
from operator import attrgetter
from typing import Any, NamedTuple

from ...models.records import Hit
from ...models.rows import Row
from ...models.states import Tier
from ...storage.protocol import ScopeTransaction
from .. import lookups
from ..filters import Filter
from ..policy import as_if_restored, is_overtaken, may_be_hit
from ..text.records import plain
from ..text.terms import query_terms, terms
from .bm25 import WordScores
from .cold import ColdRecords
from .own_scores import Nearest, OwnScores
from .periods import period_in
from .reader import Reader

# The shares of a match's score that go to the two turns before it, and to the two after.
TO_BEFORE, TO_AFTER = (0.3, 0.2), (0.3, 0.2)
TO_ANSWER = (0.7, 0.2)  # An answer follows its question, and leaves out its words.
FROM_THREAD = 0.5
OTHER_SPEAKER = 0.6  # When the query names a speaker.
ONLY_ASKS = 0.8  # For a turn that ends in a question.
UNDATED = 0.7  # When the query asks when, for a turn with no word for a time.
_FEWEST_MATCHES = 20
_MORE_FOR_A_PERIOD = 5  # Times as many matches, of which those in the period are preferred.
_MOST_MISSES = 20  # Records that a filter turns away, after which the indexes are asked for it.
_WORD = re.compile(r"(\w+)(?:['\u2019]s)? ?")
_QUESTION_MARKS = ("?", "\uff1f", "\u061f")
_ASKS_WHEN = re.compile(r"\W*(?:when|how long)\b", re.IGNORECASE)
_TIME_WORDS = frozenset(
    terms(
        "yesterday today tonight tomorrow ago last next recently week weekend month year spring"
        " summer autumn winter monday tuesday wednesday thursday friday saturday sunday january"
        " february march april june july august september october november december"
    )
)


class Query(NamedTuple):
    text: str
    nearest: Nearest | None
    zone: tzinfo | None  # That of the dates in it.


class _Found(NamedTuple):
    row: Row
    text: dict[str, Any]  # For ranking. Empty if it may not be shown, even when restored.


class Match(NamedTuple):
    row: Row
    score: float


def search(
    reader: Reader,
    transaction: ScopeTransaction,
    query: Query,
    limit: int,
    matches: Filter,
    include_cold: bool = False,
    key: Callable[[Row], Hashable] = attrgetter("id"),
) -> list[Match]:
    """Score by words and vectors, keep the best that may be found, then weigh their context.

    Records with the same `key` count as one towards the limit.
    """
    asked, period = query_terms(query.text), period_in(query.text, query.zone)
    records = _Records(reader, transaction, matches, include_cold)
    own = OwnScores(WordScores(transaction, asked, records.cold()), query.nearest)
    most = max(limit, _FEWEST_MATCHES)
    wanted = most * _MORE_FOR_A_PERIOD if period else most
    found = _first(records.passing(own, wanted + 1), wanted, key, reader.now)
    if period:
        timely = {n: own.of(n) * period.weight(each.row.occurred_at) for n, each in found.items()}
        found = _first(_in_order(found, timely), most, key, reader.now)
    scores = _in_conversation(found, own, records)
    for number, weight in chain(_by_speaker(found, set(asked)), _as_answers(found, query.text)):
        scores[number] *= weight
    if period:
        for number, each in found.items():
            scores[number] *= period.weight(each.row.occurred_at)
    _lower(scores, {number for number, each in found.items() if is_overtaken(each.row, reader.now)})
    kept = _first(_in_order(found, scores), limit, key, now=None)
    return [Match(each.row, scores[number]) for number, each in kept.items()]


def hit(reader: Reader, match: Match) -> Hit:
    record: Any = reader.record(match.row)
    return Hit(
        id=record.id, version=record.version, score=match.score, text=record.text, record=record
    )


def without_speakers(reader: Reader, transaction: ScopeTransaction, query: str) -> str:
    """The query to embed. A name would draw it to whatever greets that person."""
    asked = query_terms(query)
    best = [n for n, _ in islice(WordScores(transaction, asked).best_first(), _FEWEST_MATCHES)]
    transaction.load_documents(best)
    rows = map(transaction.document, best)
    speakers = {row.fields().get("speaker", "") for row in rows if not reader.blocked(row)}
    names = {term for speaker in speakers for term in terms(speaker)}
    if names.issuperset(asked):
        return query

    def unless_a_name(word: re.Match[str]) -> str:
        # A speaker called "user" leaves "user manual" alone.
        return "" if word[1][0].isupper() and names.issuperset(terms(word[1])) else word[0]

    return _WORD.sub(unless_a_name, query)


class _Records:
    """Reads the records that a search meets, and admits those that it may return."""

    def __init__(
        self, reader: Reader, transaction: ScopeTransaction, matches: Filter, include_cold: bool
    ) -> None:
        self._reader = reader
        self._transaction = transaction
        self._matches = matches
        self._include_cold = include_cold
        self._cold = ColdRecords(reader, transaction)

    def cold(self) -> Iterable[tuple[int, Row]]:
        return self._cold.read() if self._include_cold else ()

    def admitted(self, number: int) -> _Found | None:
        row = self._transaction.document(number)
        judged = as_if_restored(row) if self._include_cold else row
        allowed = self._reader.access(judged)
        if may_be_hit(judged, allowed) and self._matches(self._reader, row):
            return _Found(row, {} if allowed.blocked else row.fields())
        return None

    def passing(self, own: OwnScores, at_once: int) -> Iterator[tuple[int, _Found]]:
        """The admitted matches, best first.

        A filter that most of them pass costs nothing more. For any other, it is quicker to rank
        only what the indexes give for it.
        """
        lookup, seen, passed = self._matches.lookup, set(), 0
        ranked = self._loaded(own.best_first(), at_once)
        while (number := next(ranked, None)) is not None:
            if number in seen:
                continue
            seen.add(number)
            if each := self.admitted(number):
                passed += 1
                yield number, each
            elif lookup is not None and len(seen) >= _MOST_MISSES + 10 * passed:
                among, lookup = lookups.numbers(lookup, self._transaction), None
                if among is not None:
                    ranked = self._loaded(own.best_first(among), at_once)

    def around(self, found: dict[int, _Found]) -> dict[int, tuple[list[int], list[int]]]:
        """For each match that has a thread, the turns before it and those after, nearest first."""
        sides = {}
        for number, (row, text) in found.items():
            if "thread" not in text or row.occurred_at is None:
                continue
            if row.tier == Tier.COLD:
                sides[number] = self._cold.beside(number)
            else:
                sides[number] = self._transaction.beside(number, text["thread"], row.occurred_at)
        self._transaction.load_documents({n for each in sides.values() for n in chain(*each)})
        return sides

    def _loaded(self, numbers: Iterator[int], at_once: int) -> Iterator[int]:
        while some := list(islice(numbers, min(at_once, 500))):
            self._transaction.load_documents(some)
            yield from some


def _in_conversation(
    found: dict[int, _Found], own: OwnScores, records: _Records
) -> dict[int, float]:
    """Adds each match's neighbours to `found`, and scores them all."""
    best_in: dict[str | None, float] = defaultdict(float)
    for number, (_, text) in found.items():
        if (thread := text.get("thread")) is not None:
            best_in[thread] = max(best_in[thread], own.of(number))
    credit: dict[int, float] = defaultdict(float)
    for number, (before, after) in records.around(found).items():
        said = plain(found[number].text.get("content"))
        has_question = any(mark in said for mark in _QUESTION_MARKS)
        shares = [
            *zip(before, TO_BEFORE, strict=False),
            *zip(after, TO_ANSWER if has_question else TO_AFTER, strict=False),
        ]
        score = own.of(number)
        for other, share in shares:
            neighbour = found.get(other) or records.admitted(other)
            if neighbour and neighbour.text:
                found[other] = neighbour
                credit[other] += share * score
    scores = {}
    for number, (_, text) in found.items():
        score = own.of(number)
        best_in_thread = best_in.get(text.get("thread"), score)
        scores[number] = score + credit[number] + FROM_THREAD * best_in_thread
    return scores


def _by_speaker(found: dict[int, _Found], asked: set[str]) -> Iterator[tuple[int, float]]:
    speakers = {number: text["speaker"] for number, (_, text) in found.items() if "speaker" in text}
    named = {speaker for speaker in set(speakers.values()) if asked.intersection(terms(speaker))}
    for number, speaker in speakers.items():
        if named and speaker not in named:
            yield number, OTHER_SPEAKER


def _as_answers(found: dict[int, _Found], query: str) -> Iterator[tuple[int, float]]:
    """Less for the turns of a conversation that are unlikely to hold an answer."""
    asks_when = _ASKS_WHEN.match(query)
    for number, (_, text) in found.items():
        if "thread" in text and isinstance(said := text.get("content"), str):
            if said.rstrip().endswith(_QUESTION_MARKS):
                yield number, ONLY_ASKS
            if asks_when and _TIME_WORDS.isdisjoint(terms(said)):
                yield number, UNDATED


def _in_order(found: dict[int, _Found], scores: dict[int, float]) -> list[tuple[int, _Found]]:
    return sorted(found.items(), key=lambda each: (-scores[each[0]], each[0]))


def _first(
    ranked: Iterable[tuple[int, _Found]],
    limit: int,
    key: Callable[[Row], Hashable],
    now: int | None,
) -> dict[int, _Found]:
    """Those up to the `limit`th key. Given `now`, what is overtaken then has a limit of its own."""
    found = {}
    keys: set[Hashable] = set()
    overtaken = 0
    for number, each in ranked:
        if now is not None and is_overtaken(each.row, now):
            overtaken += 1
            if overtaken > limit:
                continue
        else:
            keys.add(key(each.row))
            if len(keys) > limit:
                break
        found[number] = each
    return found


def _lower(scores: dict[int, float], numbers: set[int]) -> None:
    """Put these below all the others, in the order that they have."""
    others = [score for number, score in scores.items() if number not in numbers]
    if numbers and others:
        factor = min(1, min(others) / max(scores[number] for number in numbers)) / 2
        for number in numbers:
            scores[number] *= factor
