"""One ranking from words, vectors and the conversation around each match.

A neighbour is credited when the query is asked. Its words in an index entry would outlive `forget`.
"""

import heapq
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple

from ...files.dates import MONTHS
from ...models.instants import moment
from ...models.records import Hit
from ...models.rows import Row
from ...models.states import Tier
from ...storage.protocol import ScopeTransaction
from ..filters import Filter
from ..policy import as_if_restored, is_overtaken, may_be_hit
from ..words import query_terms, terms
from .bm25 import word_scores
from .cold import ColdRecords
from .reader import Reader

# The best match by words scores 1.
BY_VECTOR = 0.7
FROM_BEFORE, FROM_AFTER = 0.4, 0.3  # An answer follows its question, and leaves out its words.
FROM_THREAD = 0.5
OTHER_SPEAKER = 0.6  # When the query names a speaker.
OTHER_TIME = 0.5  # When it names a month or a year.
_FEWEST_MATCHES = 40
_NEAREST = 100
_WORD = re.compile(r"(\w+)(?:['\u2019]s)? ?")
_YEAR = re.compile(r"\b(?:19|20)\d\d\b")
# "May" and "march" are also verbs, so they count only after "in" or "of", or beside a number.
_BEFORE_A_MONTH = r"(?<=\bin )|(?<=\bof )|(?<=\b\d )|(?<=\b\d\d )|(?<=\b\d{4} )"
_MONTH = re.compile(
    rf"\b(?!may|march)(?:{'|'.join(MONTHS)})\b|(?:{_BEFORE_A_MONTH})(?:may|march)\b"
    r"|\b(?:may|march)(?=,? \d)"
)

Nearest = Callable[[int | None], list[tuple[int, float]]]


class _Found(NamedTuple):
    row: Row
    text: dict[str, Any]  # For ranking. Empty if it may not be shown, even when restored.


class Match(NamedTuple):
    row: Row
    score: float


def search(
    reader: Reader,
    transaction: ScopeTransaction,
    query: str,
    limit: int,
    matches: Filter,
    nearest: Nearest | None,
    include_cold: bool = False,
    key: Callable[[Row], Hashable] = attrgetter("id"),
) -> list[Match]:
    """Score by words and vectors, keep the best that may be found, then weigh their context.

    Records with the same `key` count as one towards the limit.
    """

    def admitted(number: int) -> _Found | None:
        row = transaction.document(number)
        judged = as_if_restored(row) if include_cold else row
        allowed = reader.access(judged)
        if may_be_hit(judged, allowed) and matches(reader, row):
            return _Found(row, {} if allowed.blocked else row.fields())
        return None

    def beside(number: int, row: Row, thread: str) -> Iterable[int | None]:
        if row.tier == Tier.COLD:
            return cold.beside(number)
        if row.occurred_at is None:
            return ()
        return transaction.beside(number, thread, row.occurred_at)

    asked, cold = query_terms(query), ColdRecords(reader, transaction)
    by_words = word_scores(transaction, asked, cold.read() if include_cold else ())
    own = _own_scores(by_words, nearest)
    ranked = chain(sorted(own, key=lambda number: (-own[number], number)), _remote(own, nearest))
    passing = ((number, each) for number in ranked if (each := admitted(number)))
    found = _first(passing, max(limit, _FEWEST_MATCHES), key, reader.now)
    scores = _in_conversation(found, own, admitted, beside)
    for number, weight in chain(_by_speaker(found, set(asked)), _by_time(found, query.lower())):
        scores[number] *= weight
    _lower(scores, {number for number, each in found.items() if is_overtaken(each.row, reader.now)})
    best = sorted(scores, key=lambda number: (-scores[number], number))
    kept = _first(((number, found[number]) for number in best), limit, key, now=None)
    return [Match(each.row, scores[number]) for number, each in kept.items()]


def hit(reader: Reader, match: Match) -> Hit:
    record: Any = reader.record(match.row)
    return Hit(
        id=record.id, version=record.version, score=match.score, text=record.text, record=record
    )


def without_speakers(reader: Reader, transaction: ScopeTransaction, query: str) -> str:
    """The query to embed. A name would draw it to whatever greets that person."""
    asked = query_terms(query)
    scores = word_scores(transaction, asked)
    best = heapq.nsmallest(_FEWEST_MATCHES, scores, key=lambda number: (-scores[number], number))
    rows = map(transaction.document, best)
    speakers = {row.fields().get("speaker", "") for row in rows if not reader.blocked(row)}
    names = {term for speaker in speakers for term in terms(speaker)}
    if names.issuperset(asked):
        return query

    def unless_a_name(word: re.Match[str]) -> str:
        # A speaker called "user" leaves "user manual" alone.
        return "" if word[1][0].isupper() and names.issuperset(terms(word[1])) else word[0]

    return _WORD.sub(unless_a_name, query)


def _own_scores(by_words: dict[int, float], nearest: Nearest | None) -> dict[int, float]:
    """Each document's score for what it says itself, before its neighbours count."""
    best = max(by_words.values(), default=1)
    own = {number: score / best for number, score in by_words.items()}
    near = nearest(_NEAREST) if nearest else []
    if near:
        # Embedders differ in how alike they find unrelated texts, so only the spread counts.
        top = near[0][1]
        floor = 0.999 * near[-1][1] if len(near) == _NEAREST else 0
        for number, likeness in near:
            own[number] = own.get(number, 0) + BY_VECTOR * (likeness - floor) / (top - floor)
    return own


def _remote(own: dict[int, float], nearest: Nearest | None) -> Iterator[int]:
    """The rest of the vectors, for when a filter has turned away the nearest."""
    if nearest is None:
        return
    for number, likeness in nearest(None):
        if number not in own:
            own[number] = likeness * 1e-4
            yield number


def _in_conversation(
    found: dict[int, _Found],
    own: dict[int, float],
    admitted: Callable[[int], _Found | None],
    beside: Callable[[int, Row, str], Iterable[int | None]],
) -> dict[int, float]:
    """Adds each match's neighbours to `found`, and scores them all."""
    credit: dict[int, float] = defaultdict(float)
    best_in: dict[str | None, float] = {}
    for number, (row, text) in list(found.items()):
        if (thread := text.get("thread")) is None:
            continue
        best_in.setdefault(thread, own[number])
        for other, share in zip(
            beside(number, row, thread), (FROM_AFTER, FROM_BEFORE), strict=False
        ):
            if not other:
                continue
            neighbour = found.get(other) or admitted(other)
            if neighbour and neighbour.text:
                found[other] = neighbour
                credit[other] += share * own[number]
    scores = {}
    for number, (_, text) in found.items():
        score = own.get(number, 0)
        best_in_thread = best_in.get(text.get("thread"), score)
        scores[number] = score + credit[number] + FROM_THREAD * best_in_thread
    return scores


def _by_speaker(found: dict[int, _Found], asked: set[str]) -> Iterator[tuple[int, float]]:
    speakers = {number: text["speaker"] for number, (_, text) in found.items() if "speaker" in text}
    named = {speaker for speaker in set(speakers.values()) if asked.intersection(terms(speaker))}
    for number, speaker in speakers.items():
        if named and speaker not in named:
            yield number, OTHER_SPEAKER


def _by_time(found: dict[int, _Found], query: str) -> Iterator[tuple[int, float]]:
    months = {MONTHS.index(name) + 1 for name in _MONTH.findall(query)}
    years = set(map(int, _YEAR.findall(query)))
    if not months and not years:
        return
    for number, (row, _) in found.items():
        if row.occurred_at is not None:
            when = moment(row.occurred_at)
            if (months and when.month not in months) or (years and when.year not in years):
                yield number, OTHER_TIME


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
