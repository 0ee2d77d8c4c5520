"""The model's idea of words. It knows only as much English as the fuzzer writes."""

import json
import re
from typing import Any

WORD = re.compile(r"[^\W_]+")
TOO_COMMON = {"the", "is", "in", "of"}
STEMS = {"plans": "plan", "value": "valu"}
EVERYDAY = {"plan", "photo", "rise", "drop"}


def word_list(value: Any, keys: bool = False) -> list[str]:
    """The lower-cased words of the strings and numbers inside some JSON, and perhaps its keys."""
    return WORD.findall(_flattened(value, keys).lower())


def words(value: Any, keys: bool = False) -> set[str]:
    return set(word_list(value, keys))


def terms(value: Any, keys: bool = False) -> list[str]:
    """Its words, with one spelling for those that differ only in their ending."""
    return [STEMS.get(word, word) for word in word_list(value, keys)]


def asked_for(query: str) -> list[str]:
    """The terms that a query looks for, each once."""
    every = list(dict.fromkeys(terms(query)))
    return [term for term in every if term not in TOO_COMMON] or every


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
