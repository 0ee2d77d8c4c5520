"""From text to search terms. Terms are stored, so changing these rules changes the format."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import Stemmer

from ..models.rows import RecordType, Row

MAX_TERM = 64

# Scripts that put no space after a word, or that attach particles to it.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u3005-\u3007\u3040-\u30ff"
    "\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
)
_PIECES = re.compile(f"([{_UNSPACED}]+)|([^ {_UNSPACED}]+)")
_ASCII_WORDS = re.compile("[a-z0-9]+")
# Accents, Hebrew and Arabic vowel signs, and characters that only steer how a word is drawn.
_OPTIONAL = re.compile(
    "[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670"
    "\u00ad\u200c\u200d\u2060\ufe00-\ufe0f]"
)
_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[^\W\d])(?=\d)|(?<=\d)(?=[^\W\d])")
_STRUCK = str.maketrans("łøđðħ\u0131", "loddhi")
_PIECE = 1024  # Normalising a long run of combining marks takes quadratic time.
_COMMON = frozenset(
    "a about am an and are as at be been but by did do does for from had has have he her him his "
    "how i if in into is it its me my of on or our s she so t that the their them they this to "
    "was we were what when where which who whom why with would you your".split()
)


def words(text: str, singles: bool = True) -> list[str]:
    """Folded words. An unspaced run gives its pairs of characters, and with `singles` each one."""
    if text.isascii():
        return _ASCII_WORDS.findall(text.lower())
    folded = "".join(_fold(text[at : at + _PIECE]) for at in range(0, len(text), _PIECE))
    spaced = "".join(map(_in_word, folded))
    found: list[str] = []
    for run, word in _PIECES.findall(spaced):
        if word:
            found.append(word)
        elif singles or len(run) == 1:
            found += list(run)
        found += [run[n : n + 2] for n in range(len(run) - 1)]
    return found


def _fold(text: str) -> str:
    apart = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", _OPTIONAL.sub("", apart)).translate(_STRUCK)


def _in_word(character: str) -> str:
    """An emoji or other symbol is a word by itself."""
    category = unicodedata.category(character)
    if category[0] in "LMN":  # Letters, marks and numbers.
        return character
    return f" {character} " if category == "So" else " "


def terms(text: str) -> list[str]:
    """What the index holds of a text: its words, cut to length and stemmed."""
    found = words(text)
    if max(map(len, found), default=0) > MAX_TERM:
        found = [word[:MAX_TERM] for word in found]
    return list(map(_stem, found))


def query_terms(query: str) -> list[str]:
    """Each term once. Words such as "the" count only if there is nothing else."""
    every = words(query, singles=False)
    telling = [word for word in every if word not in _COMMON] or every
    return list(dict.fromkeys(_stem(word[:MAX_TERM]) for word in telling))


def plain(value: Any) -> str:
    """The strings and numbers inside a JSON value, as one text."""
    return value if isinstance(value, str) else " ".join(_leaves(value))


MAIN_FIELD = {
    RecordType.OBSERVATION: "content",
    RecordType.VIEW: "body",
    RecordType.CANDIDATE: "statement",
}
_MAIN_FIELDS = (*MAIN_FIELD.values(), "cue", "note")


def row_terms(row: Row) -> list[str]:
    fields = row.fields()
    return terms(f"{plain(searched(row, fields))} {fields.get('speaker', '')}")


def main_text(row: Row) -> str:
    """What a record of any type says, whether or not search reads it."""
    fields = row.fields()
    return " ".join(plain(fields[name]) for name in _MAIN_FIELDS if name in fields)


def apart(text: str) -> str:
    """With a space inside `warfarinDose` and `5mg`, which the index has as one word each."""
    return _JOINT.sub(" ", text)


def telling_terms(text: str) -> set[str]:
    """Its terms, leaving out words such as "the"."""
    return {_stem(word[:MAX_TERM]) for word in set(words(text, singles=False)) - _COMMON}


def searched(row: Row, fields: dict[str, Any]) -> Any:
    """The part of the main text that words and vectors are made from."""
    main, keys = fields.get(MAIN_FIELD[row.type]), fields.get("searchable")
    return [main.get(key) for key in keys] if keys is not None and isinstance(main, dict) else main


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _leaves(part)
    elif value is not None and not isinstance(value, bool):
        yield str(value)


@lru_cache(maxsize=1 << 15)
def _stem(word: str) -> str:
    # A stemmer keeps state between calls, and making one costs less than a lock would.
    return Stemmer.Stemmer("porter", 0).stemWord(word) or word
