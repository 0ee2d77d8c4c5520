"""The records that pass a filter, in order of id."""

from collections.abc import Iterator

from ...invariants.neighbours import existing
from ...models.rows import Row
from ...storage.protocol import ScopeTransaction
from .. import lookups
from ..filters import Filter
from .reader import Reader

PAGE = 100


def passing(
    reader: Reader, transaction: ScopeTransaction, matches: Filter, after: str, page: int
) -> Iterator[Row]:
    """It reads a page at a time, for as long as a fair share pass. Then it asks the indexes."""
    lookup = matches.lookup
    while rows := transaction.page(after, page):
        found = [row for row in rows if matches(reader, row)]
        yield from found
        after = rows[-1].id
        transaction.release()
        if lookup is not None and len(rows) == page and len(found) < page / 10:
            among, lookup = lookups.numbers(lookup, transaction), None
            if among is not None:
                ids = sorted(id for id in transaction.ids_of(among) if id > after)
                yield from (row for row in _read(transaction, ids, page) if matches(reader, row))
                return


def _read(transaction: ScopeTransaction, ids: list[str], page: int) -> Iterator[Row]:
    for start in range(0, len(ids), page):
        transaction.load(ids[start : start + page])
        yield from existing(transaction, ids[start : start + page])
        transaction.release()
