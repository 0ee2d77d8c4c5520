"""Which records a reply repeats, judged by the words that they share.

To quote too little lets text outlive its source. To quote too much lets one forgotten turn take
every later reply with it, above all through replies that quote each other. So a reply's words are
put down to what the user said and to the facts, where they can be, and to another reply or a
summary only if they began there.
"""

import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from ..memory.everyday import is_everyday
from ..memory.memory import Memory, engine_of
from ..memory.policy import is_turn, may_be_in_prompt
from ..memory.words import main_text, telling_terms
from ..models.errors import Refused
from ..models.records import Context, Ref
from ..models.rows import RecordType, Role, Row
from ..models.states import ALL_USES, Invariant, Use
from ..storage.protocol import ScopeTransaction

_MOST_HOLDERS = 200  # For each word, how many of the oldest records that have it are read.
_MOST_WORDS = 500  # Of a reply's words, how many are looked up. What was shown is always compared.
_FEW, _FEW_AS_SHARE = 5, 0.01  # Words that no more records have say where they came from.
_VERY_FEW = 2
_MOST_OF_IT = 0.6
_SENTENCE_END = re.compile(r"[.!?:;]\s|[\n\u3002\uff01\uff1f]")
# A word with a digit in it, or with a capital in the middle of a sentence.
_NAME_OR_CODE = re.compile(r"\b\w*\d\w*|(?<=[\w,] )[A-Z]\w*")


class Sort(Enum):
    TURN = auto()
    FACT = auto()
    SUMMARY = auto()
    REPLY = auto()
    LEDGER = auto()


class Quotable(NamedTuple):
    """A version that a reply may repeat, or all the updates behind some ledgers' tables."""

    refs: tuple[Ref, ...]
    terms: frozenset[str]
    sentences: tuple[frozenset[str], ...]
    sort: Sort
    consent: frozenset[Use]


def of_row(row: Row, assistant: str) -> Quotable:
    if row.type == RecordType.VIEW:
        sort = Sort.SUMMARY
    elif not is_turn(row):
        sort = Sort.FACT
    elif row.linked(Role.QUOTE) or row.fields().get("speaker") == assistant:
        sort = Sort.REPLY
    else:
        sort = Sort.TURN
    sentences = _sentences(main_text(row))
    terms = frozenset[str]().union(*sentences)
    return Quotable((Ref(row.id, row.version),), terms, sentences, sort, row.consent)


def of_tables(tables: Context) -> Quotable:
    # What follows a line's parentheses is the slot and its value.
    said = " ".join(line.partition(") ")[2] for line in tables.text.splitlines())
    return Quotable(tables.refs, frozenset(telling_terms(said)), (), Sort.LEDGER, ALL_USES)


def quoted(
    memory: Memory, text: str, shown: list[Quotable], assistant: str, is_strict: bool, besides: str
) -> list[Quotable]:
    """What a reply should quote, of what it was shown and of all else in the scope."""
    said = telling_terms(text)
    with engine_of(memory).reading() as (reader, transaction):
        rows = [row for row in _sharing_words(transaction, text) if row.id != besides]
        found = [of_row(row, assistant) for row in rows if may_be_in_prompt(row, reader.now)]
        gone = [each for each in shown if _is_forgotten(each, transaction)]
        few = max(_FEW, _FEW_AS_SHARE * transaction.totals()[0])
    shown = [each for each in shown if each not in gone]
    pool = list(dict.fromkeys([*found, *shown]))
    first_hand = [each for each in pool if each.sort in (Sort.TURN, Sort.FACT)]
    unexplained = _telling(said).difference(*(each.terms for each in first_hand))
    if any(each.sort != Sort.REPLY and unexplained & each.terms for each in gone):
        reason = "it repeats something that was forgotten after it was shown; make the reply again"
        raise Refused("reply", Invariant.FORGET, reason)
    repeated = [
        *_repeated(text, [each for each in pool if each.sort == Sort.TURN], set(shown), few),
        *_repeated(text, [each for each in pool if each.sort == Sort.FACT], set(shown), few),
        *_began_in(text, unexplained, [each for each in pool if each not in first_hand], few),
        *(each for each in shown if each.sort == Sort.LEDGER and each.terms & said),
    ]
    return list(dict.fromkeys([*repeated, *shown] if is_strict else repeated))


def _sharing_words(transaction: ScopeTransaction, text: str) -> Iterator[Row]:
    """The indexed records that have a telling word of this text, or all of a sentence with none."""

    @cache
    def having(term: str) -> set[int]:
        return set(transaction.having(term, _MOST_HOLDERS))

    terms = sorted(_telling(telling_terms(text)), key=lambda term: (-len(term), term))
    numbers = {number for term in terms[:_MOST_WORDS] for number in having(term)}
    for sentence in _sentences(text):
        if len(sentence) > 1 and not _telling(sentence):
            numbers |= set.intersection(*map(having, sentence))
    return map(transaction.document, sorted(numbers))


def _is_forgotten(shown: Quotable, transaction: ScopeTransaction) -> bool:
    rows = (transaction.latest(ref.id) for ref in shown.refs)
    return any(row is None or row.forgotten for row in rows)


def _repeated(
    text: str, records: list[Quotable], shown: set[Quotable], few: float
) -> Iterator[Quotable]:
    """Those that are repeated whole, and those with a word or a sentence that few others have."""
    said, names = telling_terms(text), _names(text)
    whole = [each for each in records if each.terms <= said and _says_something(each.terms)]
    yield from whole

    @cache
    def holders(terms: frozenset[str]) -> int:
        return sum(terms <= each.terms for each in records)

    for each in records:
        shared = each.terms & said
        if any(shared <= other.terms for other in whole):
            continue
        # A word that the model was not shown is more likely to be chance, so it must be rarer.
        has_rare_word = any(
            holders(frozenset([term])) <= (few if each in shown or term in names else _VERY_FEW)
            for term in _telling(shared)
        )
        has_sentence = any(
            _is_repeated(sentence, said) and holders(sentence & shared) <= few
            for sentence in each.sentences
        )
        if has_rare_word or has_sentence:
            yield each


def _is_repeated(sentence: frozenset[str], said: set[str]) -> bool:
    if sentence <= said:
        return _says_something(sentence)
    shared = sentence & said
    return len(_telling(shared)) > 1 and len(shared) >= _MOST_OF_IT * len(sentence)


def _began_in(
    text: str, unexplained: set[str], records: list[Quotable], few: float
) -> Iterator[Quotable]:
    """The first reply or summary with each of these words, unless it is just how replies talk."""
    said, names = telling_terms(text), _names(text)
    for term in sorted(unexplained):
        holders = [each for each in records if term in each.terms]
        if not holders or len(holders) > few:
            continue
        for each in holders:
            is_most_of_it = len(each.terms & said) >= _MOST_OF_IT * len(each.terms)
            if is_most_of_it or each.sort == Sort.SUMMARY or (term in names and each is holders[0]):
                yield each


def _telling(terms: Iterable[str]) -> set[str]:
    return {
        term for term in terms if not is_everyday(term) and (len(term) > 1 or not term.isascii())
    }


def _says_something(terms: frozenset[str]) -> bool:
    """More than "thanks" or "ok" does."""
    return len(terms) > 1 or not all(map(is_everyday, terms))


def _sentences(text: str) -> tuple[frozenset[str], ...]:
    return tuple(frozenset(telling_terms(each)) for each in _SENTENCE_END.split(text))


def _names(text: str) -> set[str]:
    return telling_terms(" ".join(_NAME_OR_CODE.findall(text)))
