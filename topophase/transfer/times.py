"""Finds a row's time under a name that is not one of ours, such as `ts` or `createdAt`."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from ..files.dates import looks_like_time

# Words that say only that a value is a time, or in what unit.
_TIME_WORDS = frozenset(
    "at on date time datetime timestamp stamp ts dt when epoch unix unixtime utc gmt iso "
    "ms msec millis us usec micros ns nanos".split()
)
# Words that say it is the time of the row itself, unlike "edited" or "due". The best come first.
_EVENT_WORDS = (
    "occurred sent send posted message msg event created create creation published logged "
    "received origin server"
).split()
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]+")
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d")


def inferred_time(extras: Mapping[str, Any]) -> tuple[str, Any] | None:
    """The name and the value of a row's time, among those of its values that have no field."""
    ranked = sorted(
        ((rank, name) for name in extras if (rank := _rank(name)) is not None),
        key=lambda each: each[0],
    )
    for rank, name in ranked:
        value = extras[name]
        if looks_like_time(value):
            # The time of day may have a column of its own, as in `sent_date` and `sent_time`.
            alike = (str(extras[other]) for other_rank, other in ranked if other_rank == rank)
            joined = (f"{value} {each}" for each in alike if _TIME_OF_DAY.match(each))
            return name, next(filter(looks_like_time, joined), value)
    return None


def may_be_time(name: str, value: object) -> bool:
    """By its name or by its value."""
    if isinstance(value, bool):
        return False
    words = _words(name)
    is_named_so = bool(words) and words[-1] in _TIME_WORDS
    return (is_named_so and any(map(str.isdigit, str(value)))) or looks_like_time(value)


def is_time_name(name: str) -> bool:
    """Whether a time under this name would be taken as the row's own."""
    return _rank(name) is not None


@lru_cache(maxsize=1024)
def says_utc(name: str) -> bool:
    """As `timestamp_utc` does, and "Time (UTC+2)" does not."""
    words = _words(name)
    return not {"utc", "gmt"}.isdisjoint(words) and not any(map(str.isdigit, words))


@lru_cache(maxsize=1024)
def _rank(name: str) -> int | None:
    """Lower for a name that is more surely the row's own time. `None` if it is not that at all."""
    words = _words(name)
    events = [word for word in words if word not in _TIME_WORDS]
    if not words or not set(events) <= set(_EVENT_WORDS):
        return None
    if len(events) == len(words) and not events[-1].endswith(("ed", "sent")):
        return None  # "created" is a time, and "message" or "server" alone is not.
    return max(map(_EVENT_WORDS.index, events), default=-1)


def _words(name: str) -> list[str]:
    return [word.casefold() for word in _WORD.findall(name[:100])]
