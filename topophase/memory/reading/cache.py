"""Keeps the rows of hot records in memory. The read policy is still asked on every read."""

from collections import OrderedDict
from collections.abc import Collection
from contextlib import suppress

from ...models.rows import RecordType, Role, Row
from ...models.states import Tier
from ...storage.protocol import ScopeTransaction

MAX_BYTES = 16 * 1024 * 1024
_TIERED = (RecordType.OBSERVATION, RecordType.CANDIDATE)


class CachedRows:
    """`Rows` that notes what showing one record asked, to answer the same again without them."""

    def __init__(self, rows: ScopeTransaction, row: Row) -> None:
        self.row = row
        self.last_audited = rows.last_audited()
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


class _Revision:
    """The rows that were read at one revision of the store, the least recently used first."""

    def __init__(self, revision: object | None) -> None:
        self.revision = revision
        self.kept: OrderedDict[tuple[str, str], CachedRows] = OrderedDict()
        self.weight = 0


class HotCache:
    """Holds one revision of the store, so that a write by any process empties it.

    Take the revision before reading: what is kept is then never older than its revision. There is
    no lock. Rows only ever go in with their own revision, so a race can at worst lose one.
    """

    def __init__(self) -> None:
        self._current = _Revision(None)

    @property
    def weight(self) -> int:
        return self._current.weight

    def find(self, revision: object | None, scope: str, id: str) -> CachedRows | None:
        if revision is None:
            return None
        current = self._current
        if revision != current.revision:
            current = self._current = _Revision(revision)
        try:
            current.kept.move_to_end((scope, id))
        except KeyError:
            return None
        return current.kept.get((scope, id))

    def keep(self, revision: object | None, scope: str, cached: CachedRows) -> None:
        current, row = self._current, cached.row
        if revision is None or row.tier != Tier.HOT or row.type not in _TIERED:
            return
        cached.detach()
        if revision != current.revision:
            return
        if current.kept.setdefault((scope, row.id), cached) is cached:
            current.weight += cached.weight
        with suppress(KeyError):  # Another thread took the last row.
            while current.weight > MAX_BYTES:
                _, oldest = current.kept.popitem(last=False)
                current.weight -= oldest.weight

    def clear(self) -> None:
        self._current = _Revision(None)
