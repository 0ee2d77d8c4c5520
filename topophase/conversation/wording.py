"""The terms by which a reply is compared with a record.

They are those of search, and some that it lacks, since a reply may write a number in another way,
and a name may also be an everyday word.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ..memory.text.everyday import is_everyday
from ..memory.text.terms import telling_terms
from ..memory.text.words import apart, words

Terms = frozenset[str]

_SENTENCE_END = re.compile(r"[.!?:;]\s|[\n\u3002\uff01\uff1f]")
_NUMBER_IN_PARTS = re.compile(r"\d+(?:[-,. ()]{1,2}\d+)+")
_CAPITALISED = re.compile(r"\b[A-Z][A-Za-z]+")
_NAME = re.compile(r"(?<=[\w,] )[A-Z][A-Za-z]+")  # In the middle of a sentence.
_CODE = re.compile(r"\b\w*\d\w*")
_SHORTEST_PHRASE = 3  # Words.


class Reply(NamedTuple):
    terms: Terms
    sentences: tuple[Terms, ...]
    names: Terms  # Its names, numbers and codes.


def of_reply(text: str) -> Reply:
    own = sentences(text)
    # At the start of a sentence, "Will" may be a name or not. In a reply, it is taken to be one.
    terms = _as_written(_CAPITALISED.findall(text)).union(*own)
    names = telling_terms(" ".join([*_NAME.findall(text), *_CODE.findall(text)]))
    return Reply(terms, own, frozenset(names))


def sentences(text: str) -> tuple[Terms, ...]:
    return tuple(map(_of_sentence, _SENTENCE_END.split(text)))


def telling(terms: Iterable[str]) -> set[str]:
    """Those that say where a text came from. Two small letters are mostly grammar."""
    return {
        term for term in terms if not is_everyday(term) and not re.fullmatch("[a-z]{1,2}|\\d", term)
    }


def says_something(terms: Terms) -> bool:
    """More than "thanks" or "ok" does."""
    return len(terms) > 1 or not all(map(is_everyday, terms))


def _of_sentence(text: str) -> Terms:
    terms = telling_terms(text) | telling_terms(apart(text))
    terms |= {re.sub(r"\D", "", number) for number in _NUMBER_IN_PARTS.findall(text)}
    terms |= _as_written(_NAME.findall(apart(text)))
    if not says_something(frozenset(terms)) and len(every := words(text)) >= _SHORTEST_PHRASE:
        terms.add(" ".join(every))  # As in "It was me", where only the whole is telling.
    return frozenset(terms)


def _as_written(capitalised: Iterable[str]) -> Terms:
    """Those such as "May" and "MS", which are telling only with their capitals."""
    plain = {word: telling_terms(word) for word in capitalised}
    return frozenset(word for word, terms in plain.items() if terms and not telling(terms))
