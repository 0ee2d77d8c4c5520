"""Finds words in all the text that a scope stores, whatever the read policy says of it."""

from collections.abc import Iterator
from typing import Any

from ...models.records import Record
from ...models.rows import Row
from ...storage.protocol import ScopeTransaction
from ..text.terms import stems, terms
from ..text.words import apart, words
from .reader import Discloser


def mentions(
    reader: Discloser, transaction: ScopeTransaction, asked: list[list[set[str]]]
) -> list[Record]:
    """Each version that has all that `required_terms` gave, oldest record first."""
    return [
        reader.record(latest, row.version)
        for page in transaction.walk()
        for latest in page
        for row in reader.versions(latest)
        if row.text and _has_all(row, asked)
    ]


def _has_all(row: Row, asked: list[list[set[str]]]) -> bool:
    text = " ".join(_strings(list(row.fields().values())))
    own = {*terms(text), *terms(apart(text)), *stems(set(words(text)))}
    return all(any(way <= own for way in ways) for ways in asked)


def _strings(value: Any) -> Iterator[str]:
    """The strings and numbers inside a JSON value, with the keys of its objects."""
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        for part in value:
            yield from _strings(part)
    elif value is not None and not isinstance(value, bool):
        yield str(value)
