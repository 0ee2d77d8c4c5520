"""The model's idea of words. It knows only as much English as the fuzzer writes."""

import json
import re
from typing import Any

WORD = re.compile(r"[^\W_]+")
TOO_COMMON = {"the", "is", "in", "of", "when"}
_STEMMED = """
    plans plan, value valu, said sai, reading read, loudness loud, duration durat, change chang,
    durationms durationm, participants particip, levelchange levelchang, intensity intens,
    january januari, today todai, emotion emot, emotions emot, emotiony emotioni, moods mood,
    moody moodi, feeling feel, feelings feel, feelingy feelingi, sentiments sentiment,
    sentimenty sentimenti, intents intent, intenty intenti, intention intent, intentions intent,
    intentiony intentioni, levels level
"""
STEMS = dict(pair.split() for pair in _STEMMED.split(","))
TWO_PARTS = re.compile(r"([^\W_]+)[-._/]([^\W_]+)")  # As in `a7-b7`, `2.5` and `pitch_hz`.
EVERYDAY = {"plan", "photo", "rise", "drop", "todai"}


def word_list(value: Any, keys: bool = False) -> list[str]:
    """The lower-cased words of the strings and numbers inside some JSON, and perhaps its keys."""
    return WORD.findall(_flattened(value, keys).lower())


def words(value: Any, keys: bool = False) -> set[str]:
    return set(word_list(value, keys))


def terms(value: Any, keys: bool = False) -> list[str]:
    """Its words, with one spelling for those that differ only in their ending."""
    return [STEMS.get(word, word) for word in word_list(value, keys)]


def spellings(value: Any, keys: bool = False) -> list[str]:
    """Its terms, and one more for each two joined words and each common word in capitals."""
    pairs = TWO_PARTS.findall(_flattened(value, keys).lower())
    joined = [f"{a}.{b}" if (a[-1] + b[0]).isdigit() else a + b for a, b in pairs]
    written = WORD.findall(_flattened(value, keys))
    capitals = [word for word in written if word.isupper() and word.lower() in TOO_COMMON]
    return terms(value, keys) + [STEMS.get(word, word) for word in joined] + capitals


def asked_for(query: str) -> list[str]:
    """The terms that a query looks for, each once."""
    # Capitals mean nothing in a query that has several words and is all in capitals.
    if query.isupper() and sum(word.isupper() for word in query.split()) > 1:
        query = query.lower()
    every = list(dict.fromkeys(spellings(query)))
    return [term for term in every if term not in TOO_COMMON or term.upper() in every] or every


def as_written(value: Any) -> str:
    """Text as it is, and anything else as JSON with no spaces."""
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def blank(text: str | None) -> bool:
    return not (text or "").split()


def _flattened(value: Any, keys: bool) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, dict):
        value = [*value, *value.values()] if keys else [*value.values()]
    if isinstance(value, list):
        return " ".join([_flattened(item, keys) for item in value if item is not None])
    return "" if value is None or isinstance(value, bool) else str(value)
