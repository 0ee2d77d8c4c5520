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
from ..policy import is_overtaken
from ..text.records import plain, spoken
from ..text.terms import query_terms, terms
from .bm25 import WordScores
from .matches import Found, Matches
from .own_scores import Nearest, OwnScores
from .periods import Period, period_in
from .reader import Reader

# The shares of a match's score that go to the two turns before it, and to the two after.
TO_BEFORE, TO_AFTER = (0.3, 0.2), (0.3, 0.2)
TO_ANSWER = (0.7, 0.2)  # An answer follows its question, and leaves out its words.
FROM_THREAD = 0.5
OTHER_SPEAKER = 0.6  # When the query names a speaker.
ONLY_ASKS = 0.8  # For a turn that ends in a question.
UNDATED = 0.7  # When the query asks when, for a turn with no word for a time.
_FEWEST_MATCHES = 20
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
    records = Matches(reader, transaction, matches, include_cold)
    own = OwnScores(WordScores(transaction, asked, records.cold()), query.nearest)
    most = max(limit, _FEWEST_MATCHES)
    found = _first(records.passing(own, most + 1), most, key, reader.now)
    if len(found) >= most:
        # Others may have crowded out all that is from the time, or the speaker, that was named.
        named = [_in_period(period, transaction)] if period else []
        if not _named_speakers(found, set(asked)):
            named.append(_spoken_by(asked))
        for narrower in named:
            found |= _first(records.narrowed(own, narrower, most + 1), most, key, reader.now)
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


def _in_conversation(found: dict[int, Found], own: OwnScores, records: Matches) -> dict[int, float]:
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


def _by_speaker(found: dict[int, Found], asked: set[str]) -> Iterator[tuple[int, float]]:
    if named := _named_speakers(found, asked):
        for number, (_, text) in found.items():
            if "speaker" in text and text["speaker"] not in named:
                yield number, OTHER_SPEAKER


def _named_speakers(found: dict[int, Found], asked: set[str]) -> set[str]:
    speakers = {text["speaker"] for _, text in found.values() if "speaker" in text}
    return {speaker for speaker in speakers if asked.intersection(terms(speaker))}


def _spoken_by(asked: list[str]) -> Filter:
    def test(reader: Reader, row: Row) -> bool:
        speaker = "" if reader.blocked(row) else row.fields().get("speaker", "")
        return not set(terms(speaker)).isdisjoint(asked)

    return Filter(test, lookups.Tags(list(map(spoken, asked))))


def _in_period(period: Period, transaction: ScopeTransaction) -> Filter:
    def test(reader: Reader, row: Row) -> bool:
        is_timed = row.occurred_at is not None and row.tier != Tier.COLD
        return is_timed and period.weight(row.occurred_at) == 1

    ends = [
        row.occurred_at or 0
        for backwards in (False, True)
        for row in transaction.by_time(None, None, {}, 1, backwards)
    ]
    return Filter(test, lookups.AnyOf(list(period.spans(*ends)) if ends else []))


def _as_answers(found: dict[int, Found], query: str) -> Iterator[tuple[int, float]]:
    """Less for the turns of a conversation that are unlikely to hold an answer."""
    asks_when = _ASKS_WHEN.match(query)
    for number, (_, text) in found.items():
        if "thread" in text and isinstance(said := text.get("content"), str):
            if said.rstrip().endswith(_QUESTION_MARKS):
                yield number, ONLY_ASKS
            if asks_when and _TIME_WORDS.isdisjoint(terms(said)):
                yield number, UNDATED


def _in_order(found: dict[int, Found], scores: dict[int, float]) -> list[tuple[int, Found]]:
    return sorted(found.items(), key=lambda each: (-scores[each[0]], each[0]))


def _first(
    ranked: Iterable[tuple[int, Found]],
    limit: int,
    key: Callable[[Row], Hashable],
    now: int | None,
) -> dict[int, Found]:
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
