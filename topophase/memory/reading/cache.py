"""Keeps the rows of hot records in memory. The read policy is still asked on every read."""

import threading
from collections import OrderedDict
from collections.abc import Collection

from ...models.rows import RecordType, Role, Row, Rows
from ...models.states import Tier

MAX_BYTES = 16 * 1024 * 1024
_TIERED = (RecordType.OBSERVATION, RecordType.CANDIDATE)


class CachedRows:
    """`Rows` that notes what showing one record asked, to answer the same again without them."""

    def __init__(self, rows: Rows, row: Row) -> None:
        self.row = row
        self.weight = row.weight
        self._rows = rows
        self._latest: dict[str, Row | None] = {}
        self._referrers: dict[tuple[str, ...], list[str]] = {}

    def latest(self, id: str) -> Row | None:
        if id not in self._latest:
            row = self._latest[id] = self._rows.latest(id)
            self.weight += row.weight if row else 0
        return self._latest[id]

    def referrers(self, id: str, roles: Collection[Role]) -> list[str]:
        if (asked := (id, *roles)) not in self._referrers:
            self._referrers[asked] = self._rows.referrers(id, roles)
        return self._referrers[asked]

    def earlier(self, id: str, version: int) -> Row | None:
        return self._rows.earlier(id, version)

    def ids(self) -> list[str]:
        return self._rows.ids()

    def detach(self) -> None:
        del self._rows


class HotCache:
    """Holds one revision of the store, so that a write by any process empties it.

    Take the revision before reading: what is kept is then never older than its revision.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._revision: object | None = None
        self._kept: OrderedDict[tuple[str, str], CachedRows] = OrderedDict()
        self.weight = 0

    def find(self, revision: object | None, scope: str, id: str) -> CachedRows | None:
        if revision is None:
            return None
        with self._lock:
            if revision != self._revision:
                self._kept.clear()
                self.weight = 0
            self._revision = revision
            if cached := self._kept.get((scope, id)):
                self._kept.move_to_end((scope, id))
            return cached

    def keep(self, revision: object | None, scope: str, cached: CachedRows) -> None:
        row = cached.row
        if revision is None or row.tier != Tier.HOT or row.type not in _TIERED:
            return
        cached.detach()
        with self._lock:
            if revision == self._revision and (scope, row.id) not in self._kept:
                self._kept[scope, row.id] = cached
                self.weight += cached.weight
                while self.weight > MAX_BYTES:
                    self.weight -= self._kept.popitem(last=False)[1].weight

    def clear(self) -> None:
        with self._lock:
            self._kept.clear()
            self._revision, self.weight = None, 0
