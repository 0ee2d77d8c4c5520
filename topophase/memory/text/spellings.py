"""Other ways to write what stands between two spaces. Each function takes `composed` text."""

import re
from collections.abc import Iterator
from itertools import pairwise

from .words import UNSPACED

_LETTER = rf"[^\W_{UNSPACED}]"  # Or a digit.
_COMPOUND = re.compile(rf"(?<!{_LETTER}){_LETTER}++(?:[-\u2010\u2013._@/:+&]{_LETTER}++)+")
_PARTS = re.compile(f"{_LETTER}+")
_BETWEEN_DIGITS = re.compile(r"(?<=\d) (?=\d)")
_VERSION_MARK = re.compile(r"^[vV](?=\d)")
_NUMBER_IN_GROUPS = re.compile(
    r"(?<![\d.,'\u2019\u066c])\d{1,3}([,.'\u2019\u066c])(?:\d{2,3}\1){0,6}\d{3}(?!\d)"
    r"|(?<![-\u2010.\d])(?=[-\u2010.\d]{8})\d++(?:[-\u2010.]\d{2,}+)+"  # A telephone number.
)
_CAMEL_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=\d)(?=[A-Z][a-z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_NUMBER_AND_WORD = re.compile(r"(\d+)([^\W\d]+)|([^\W\d]{3,})(\d+)")
# O'Brien, but not Ann's or we'll.
_WITH_APOSTROPHE = re.compile(
    r"(?<![^\W_])([^\W\d_]++)['\u2019](?!(?:[stdm]|ll|re|ve)\b)([^\W\d_]++)", re.IGNORECASE
)
# C++, C#, Notepad++, and a grade or blood group such as A+ or B-.
_WITH_SIGN = re.compile(
    rf"(?<!{_LETTER})(?:[A-Za-z]++(?:\+\+|#)(?![A-Za-z+#])|(?:[A-Za-z]++\+|[A-Za-z]{{1,2}}-)"
    rf"(?![-+]|{_LETTER}))"
)

_HAN = "\u3005\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_HAN_RUN = re.compile(f"([{_HAN}]+)(?=([\u3041-\u309f]?))")
_CHINESE_GRAMMAR = frozenset("的了是在我你您他她它们們吗嗎呢吧啊什么麼哪谁誰怎这這那个個有和不很也")
_CHINESE_QUESTION = tuple("吗嗎呢")
_JAPANESE_PARTICLES = frozenset("はがをにでとのへもやかだなっ")
_KOREAN_NOUN = re.compile(
    "(?<![가-힣])([가-힣])들?"
    "(?:은|는|이|가|을|를|의|도|만|와|과|이?랑|하고|이?나|으?로|에서?|에게|한테|부터|까지|보다|처럼"
    "|이?야|이에요|예요|입니다|입니까|인가요?|인데|이다|이?란)(?:는|도|만|요)?(?![가-힣])"
)


def joined(text: str) -> Iterator[str]:
    """Each compound or number as one word: UK for U.K., 12500 for 12,500."""
    for compound in _COMPOUND.findall(text):
        yield _as_one(_parts(compound))
    for number in _NUMBER_IN_GROUPS.finditer(text):
        yield "".join(_PARTS.findall(number[0]))
    yield from map("".join, _WITH_APOSTROPHE.findall(text))


def pairs(text: str) -> Iterator[str]:
    """The neighbours in a longer compound, which keep the order of an address or a version."""
    for compound in _COMPOUND.findall(text):
        if len(parts := _parts(compound)) > 2 and not _are_initials(parts):
            yield from map(_as_one, pairwise(parts))


def inner_words(text: str) -> Iterator[str]:
    """The words inside DiskQuotaExceeded, 5mg and python3."""
    for word in _PARTS.findall(text):
        found: list[str] = []
        if with_number := _NUMBER_AND_WORD.fullmatch(word):
            found += filter(None, with_number.groups())
            word = with_number[2] or with_number[3]
        if len(parts := _CAMEL_JOINT.split(word)) > 1:
            found += parts
            for part in parts:
                if with_number := _NUMBER_AND_WORD.fullmatch(part):
                    found += filter(None, with_number.groups())
        if len(parts) > 2:
            found += map("".join, pairwise(parts))  # McDonald, in JohnMcDonald.
        yield from found


def signed(text: str) -> list[str]:
    """The names that end in a sign."""
    return _WITH_SIGN.findall(text)


def without_signed_letters(text: str) -> str:
    """C++ is not C, whereas Notepad++ is near enough to Notepad."""
    return _WITH_SIGN.sub(lambda name: name[0] if name[0][1].isalpha() else " ", text)


def without_initials(text: str) -> str:
    """For a query, in which U.K. does not ask for every U and every K."""
    return _COMPOUND.sub(lambda found: " " if _are_initials(_parts(found[0])) else found[0], text)


def korean_nouns(text: str) -> list[str]:
    """The words of one syllable that have a particle after them."""
    return _KOREAN_NOUN.findall(text)


def han_words(text: str) -> Iterator[str]:
    """The Chinese characters of a question that may each be a word.

    Two that stand by themselves are taken for one word, so Kyoto does not find Tokyo.
    """
    for run, following in _HAN_RUN.findall(text):
        ends_in_verb = following and following not in _JAPANESE_PARTICLES
        if len(run) != 2 or ends_in_verb or run.endswith(_CHINESE_QUESTION):
            yield from (character for character in run if character not in _CHINESE_GRAMMAR)


def _parts(compound: str) -> list[str]:
    return _PARTS.findall(_VERSION_MARK.sub("", compound))


def _are_initials(parts: list[str]) -> bool:
    return all(len(part) == 1 and part.isalpha() for part in parts)


def _as_one(parts: list[str] | tuple[str, ...]) -> str:
    """Digits stay apart, since 1.5 is not 15."""
    return _BETWEEN_DIGITS.sub(".", " ".join(parts)).replace(" ", "")
