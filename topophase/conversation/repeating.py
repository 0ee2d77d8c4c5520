"""Which records a reply repeats, judged by the words that they share.

To quote too little lets text outlive its source. To quote too much lets one forgotten turn take
every later reply with it, above all through replies that quote each other. So a reply's words are
put down to what the user said and to the facts, where they can be, and to another reply or a
summary only if they began there.
"""

from collections.abc import Iterator
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from ..memory.memory import Memory, engine_of
from ..memory.policy import is_turn, may_be_in_prompt
from ..memory.reading.remaining import holders_of
from ..memory.text.records import main_text
from ..models.errors import Refused
from ..models.records import Context, Ref
from ..models.rows import RecordType, Role, Row
from ..models.states import ALL_USES, Invariant, Use
from ..storage.protocol import ScopeTransaction
from . import wording
from .wording import Reply, Terms, says_something, telling

_MOST_HOLDERS = 200  # For each word, how many of the oldest records that have it are read.
_MOST_WORDS = 500  # Of a reply's words, how many are looked up. What was shown is always compared.
_FEW, _FEW_AS_SHARE = 5, 0.01  # Words that no more records have say where they came from.
_VERY_FEW = 2
_MOST_OF_IT = 0.6


class Sort(Enum):
    TURN = auto()
    FACT = auto()
    SUMMARY = auto()
    REPLY = auto()
    LEDGER = auto()


class Quotable(NamedTuple):
    """A version that a reply may repeat, or all the updates behind some ledgers' tables."""

    refs: tuple[Ref, ...]
    terms: Terms
    sentences: tuple[Terms, ...]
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
    sentences = wording.sentences(main_text(row))
    terms = Terms().union(*sentences)
    return Quotable((Ref(row.id, row.version),), terms, sentences, sort, row.consent)


def of_tables(tables: Context) -> Quotable:
    # What follows a line's parentheses is the slot and its value.
    said = " ".join(line.partition(") ")[2] for line in tables.text.splitlines())
    return Quotable(tables.refs, Terms().union(*wording.sentences(said)), (), Sort.LEDGER, ALL_USES)


def quoted(
    memory: Memory, text: str, shown: list[Quotable], assistant: str, is_strict: bool, besides: str
) -> list[Quotable]:
    """What a reply should quote, of what it was shown and of all else in the scope."""
    reply = wording.of_reply(text)
    with engine_of(memory).reading() as (reader, transaction):
        rows = [row for row in _sharing_words(transaction, reply) if row.id != besides]
        found = [of_row(row, assistant) for row in rows if may_be_in_prompt(row, reader.now)]
        gone = [each for each in shown if _is_forgotten(each, transaction)]
        few = max(_FEW, _FEW_AS_SHARE * transaction.totals()[0])
    shown = [each for each in shown if each not in gone]
    pool = list(dict.fromkeys([*found, *shown]))

    def of_sort(*sorts: Sort) -> list[Quotable]:
        return [each for each in pool if each.sort in sorts]

    unexplained = telling(reply.terms).difference(*(e.terms for e in of_sort(Sort.TURN, Sort.FACT)))
    if any(each.sort != Sort.REPLY and unexplained & each.terms for each in gone):
        reason = "it repeats something that was forgotten after it was shown; make the reply again"
        raise Refused("reply", Invariant.FORGET, reason)
    repeated = [
        *_repeated(reply, of_sort(Sort.TURN), set(shown), few),
        *_repeated(reply, of_sort(Sort.FACT), set(shown), few),
        *_began_in(reply, unexplained, of_sort(Sort.REPLY, Sort.SUMMARY), few),
        *(each for each in of_sort(Sort.LEDGER) if each.terms & reply.terms),
    ]
    return list(dict.fromkeys([*repeated, *shown] if is_strict else repeated))


def _sharing_words(transaction: ScopeTransaction, reply: Reply) -> Iterator[Row]:
    """The indexed records that have a telling word of a reply, or all of a sentence with none."""
    terms = sorted(telling(reply.terms), key=lambda term: (-len(term), term))[:_MOST_WORDS]
    plain = [each for each in reply.sentences[:_MOST_WORDS] if len(each) > 1 and not telling(each)]
    having = holders_of(transaction, set(terms).union(*plain), _MOST_HOLDERS)
    numbers = {number for term in terms for number in having[term]}
    for sentence in plain:
        numbers |= set.intersection(*(having[term] for term in sentence))
    transaction.load_documents(numbers)
    return map(transaction.document, sorted(numbers))


def _is_forgotten(shown: Quotable, transaction: ScopeTransaction) -> bool:
    rows = (transaction.latest(ref.id) for ref in shown.refs)
    return any(row is None or row.forgotten for row in rows)


def _repeated(
    reply: Reply, records: list[Quotable], shown: set[Quotable], few: float
) -> Iterator[Quotable]:
    """Those that are repeated whole, and those that share something which few others have."""
    whole = [each for each in records if each.terms <= reply.terms and says_something(each.terms)]
    yield from whole

    @cache
    def holders(terms: Terms) -> int:
        return sum(terms <= each.terms for each in records)

    for each in records:
        shared = each.terms & reply.terms
        if any(shared <= other.terms for other in whole):
            continue
        # A word that the model was not shown is more likely to be chance, so it must be rarer.
        has_rare_word = any(
            holders(frozenset([term]))
            <= (few if each in shown or term in reply.names else _VERY_FEW)
            for term in telling(shared)
        )
        has_sentence = any(
            _has_most_of(sentence, reply) and holders(sentence & shared) <= few
            for sentence in each.sentences
        )
        names = shared & reply.names
        if has_rare_word or has_sentence or (len(names) > 1 and holders(names) <= few):
            yield each


def _has_most_of(sentence: Terms, reply: Reply) -> bool:
    if sentence <= reply.terms:
        return says_something(sentence)
    shared = sentence & reply.terms
    return len(telling(shared)) > 1 and len(shared) >= _MOST_OF_IT * len(sentence)


def _began_in(
    reply: Reply, unexplained: set[str], records: list[Quotable], few: float
) -> Iterator[Quotable]:
    """The replies and summaries that these words come from, unless it is just how replies talk."""
    for term in sorted(unexplained):
        holders = [each for each in records if term in each.terms]
        if len(holders) > few:
            continue
        for each in holders:
            has_most_of_it = len(each.terms & reply.terms) >= _MOST_OF_IT * len(each.terms)
            named_it_first = term in reply.names and each is holders[0]
            if has_most_of_it or named_it_first or each.sort == Sort.SUMMARY:
                yield each
