"""Finds words in all the text that a scope stores, whatever the read policy says of it."""

from ...models.records import Record
from ...models.rows import Row
from ...storage.protocol import ScopeTransaction
from ..text.records import keys_in, plain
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
    values = list(row.fields().values())
    text = " ".join([plain(values), *keys_in(values)])
    own = {*terms(text), *terms(apart(text)), *stems(set(words(text)))}
    return all(any(way <= own for way in ways) for ways in asked)
