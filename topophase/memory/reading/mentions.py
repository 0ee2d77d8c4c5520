"""Finds words in all the text that a scope stores, whatever the read policy says of it."""

from collections.abc import Iterator
from typing import Any

from ...models.records import Record
from ...models.rows import Row
from ...storage.protocol import ScopeTransaction
from ..words import apart, terms
from .reader import Discloser


def mentions(reader: Discloser, transaction: ScopeTransaction, asked: set[str]) -> list[Record]:
    """Each version that has every one of these terms, oldest record first."""
    return [
        reader.record(latest, row.version)
        for page in transaction.walk()
        for latest in page
        for row in reader.versions(latest)
        if row.text and asked <= _all_terms(row)
    ]


def _all_terms(row: Row) -> set[str]:
    text = " ".join(_strings(list(row.fields().values())))
    return {*terms(text), *terms(apart(text))}


def _strings(value: Any) -> Iterator[str]:
    """The strings and numbers inside a JSON value, with the keys of its objects."""
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        for part in value:
            yield from _strings(part)
    elif value is not None and not isinstance(value, bool):
        yield str(value)
