"""The readable observations in the order that they occurred, or the first or last few."""

from collections.abc import Mapping

from ...models.rows import Row
from ...storage.protocol import ScopeTransaction
from .reader import Reader


def readable(
    reader: Reader,
    transaction: ScopeTransaction,
    start: int | None,
    end: int | None,
    within: Mapping[str, str],
    limit: int | None,
    latest: bool,
) -> list[Row]:
    asked = limit
    while True:
        rows = transaction.by_time(start, end, within, asked, backwards=latest)
        found = [row for row in rows if not reader.blocked(row)][:limit]
        if asked is None or len(found) == limit or len(rows) < asked:
            return found[::-1] if latest else found
        asked *= 2  # Some were blocked, and there are more.
