"""The terms of a text, and those that a query looks for.

Each token, which is what stands between two spaces, gives its words' stems and then its other
spellings. A text that is written just as the query is matches on more of these, and ranks higher.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain

from . import spellings
from .stems import is_kept_whole_too, spelling, stem
from .words import composed, words

_COMMON = frozenset(
    "a about am an and are as at be been but by did do does for from had has have he her him his "
    "how i if in into is it its me my of on or our s she so t that the their them they this to "
    "was we were what when where which who whom why with would you your".split()
)
# In capitals, each of these may be a name, and is a term of its own: IT, WHO, US, vitamin A.
_NAMES = frozenset(word.upper() for word in {*_COMMON, "us"} - {"i", "s", "t"})
_CAPITALS = re.compile(r"(?<![A-Za-z\d'\u2019])[A-Z]++(?![A-Za-z\d])")
_ONE_PLAIN_WORD = re.compile(r"""["(]?([A-Z]?[a-z]+|[0-9]+)[.,!?:;")]*""")
_SPACE_IN_NUMBER = re.compile(r"(?<=\d)[\u00a0\u2009\u202f](?=\d{3}\b)")
_AREA_CODE = re.compile(r"\((\d{2,4})\) ?(?=\d{3})")
_LONGEST_CACHED = 40


def terms(text: str) -> list[str]:
    """What the index holds of a text."""
    tokens = _tokens(text)
    if max(map(len, tokens), default=0) <= _LONGEST_CACHED:
        return list(chain.from_iterable(map(_cached_terms, tokens)))
    return [
        term
        for token in tokens
        for term in (_cached_terms if len(token) <= _LONGEST_CACHED else _token_terms)(token)
    ]


def query_terms(query: str) -> list[str]:
    """Each term once. Words such as "the" count only if there is nothing else."""
    tokens = _tokens(query)
    is_shouted = query.isupper() and sum(map(str.isupper, tokens)) > 1
    for ignored in (_COMMON, frozenset[str]()):
        asked: list[str] = []
        before = "."
        for token in tokens:
            is_article = token == "A" and before.endswith((".", "!", "?"))
            asked += _asked(token, ignored, may_be_name=not (is_shouted or is_article))
            before = token
        if asked:
            break
    return list(dict.fromkeys(asked))


def required_terms(query: str) -> list[list[set[str]]]:
    """For each token of a query, the sets of terms of which a text that has it has one in full."""
    ignored = _COMMON if telling_terms(query) else frozenset[str]()
    required = []
    for token in map(composed, _tokens(query)):
        own = words(spellings.without_signed_letters(token), singles=False)
        ways = [{*stems(word for word in own if word not in ignored), *_signed(token)}]
        for whole in map(_folded, spellings.joined(token)):
            if whole.replace(".", "") == "".join(own):
                ways.append(set(stems([whole])))
        if ways[0]:
            required.append(ways)
    return required


def telling_terms(text: str) -> set[str]:
    """The stems of its words, leaving out words such as "the"."""
    return set(stems(set(words(text, singles=False)) - _COMMON))


def stems(folded_words: Iterable[str]) -> list[str]:
    return [stem(spelling(word)) for word in folded_words]


def _tokens(text: str) -> list[str]:
    if "(" in text:
        text = _AREA_CODE.sub(r"\1-", text)
    return (text if text.isascii() else _SPACE_IN_NUMBER.sub(",", text)).split()


def _token_terms(token: str) -> tuple[str, ...]:
    if plain := _ONE_PLAIN_WORD.fullmatch(token):
        return (stem(spelling(plain[1].lower())),)
    token = composed(token)
    own = words(spellings.without_signed_letters(token))
    return (*_of_words(own), *stems(_other_words(token)), *_exact(token), *_names(token))


_cached_terms = lru_cache(maxsize=1 << 15)(_token_terms)


def _asked(token: str, ignored: frozenset[str], may_be_name: bool) -> list[str]:
    """What one token of a query looks for."""
    if plain := _ONE_PLAIN_WORD.fullmatch(token):
        return stems({plain[1].lower()} - ignored)
    token = composed(token)
    names = _names(token) if may_be_name else []
    ignored -= {name.lower() for name in names}
    rest = spellings.without_initials(spellings.without_signed_letters(token))
    own = [word for word in words(rest, singles=False) if word not in ignored]
    others = [word for word in _other_words(token) if word not in ignored]
    return [*_of_words(own), *stems(others), *_exact(token), *names, *spellings.han_words(token)]


def _of_words(own: list[str]) -> list[str]:
    spelt = list(map(spelling, own))
    return [*map(stem, spelt), *filter(is_kept_whole_too, spelt)]


def _other_words(token: str) -> list[str]:
    found = chain(spellings.joined(token), spellings.pairs(token), spellings.inner_words(token))
    return list(filter(None, map(_folded, found)))


def _exact(token: str) -> list[str]:
    """The terms that are not stemmed."""
    # A record has a Korean noun twice, and so ranks above one with that syllable in a longer word.
    return [*_signed(token), *spellings.korean_nouns(token)]


def _signed(token: str) -> list[str]:
    return [spelling(name.lower()) for name in spellings.signed(token)]


def _names(token: str) -> list[str]:
    return [
        word
        for word in (
            *_CAPITALS.findall(spellings.without_signed_letters(token)),
            *spellings.joined(token),
        )
        if word in _NAMES
    ]


def _folded(whole: str) -> str:
    """One word, which may have dots between its digits."""
    return ".".join("".join(words(part)) for part in whole.split("."))
