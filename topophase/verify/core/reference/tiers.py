"""The writes that move records between tiers."""

from datetime import datetime

from .filters import passes
from .insights import Insights
from .state import Json, Record, ids, refuse
from .writes import receipt


class Tiers(Insights):
    """Adds `move`, `restore` and `rebalance`."""

    def _place(self, op: str, tiers: dict[str, str]) -> Json:
        """Put each of these records in its tier. Only those that really move are audited."""
        moved = [id for id, tier in tiers.items() if self._records[id].tier != tier]
        for id in moved:
            self._records[id].tier = tiers[id]
            self._records[id].idle_since = self.now
        # Each page has an entry. Unless a run makes pages tiny, its whole scope fits in one.
        pages = [[id] for id in moved] if self.limits["page_bytes"] == 1 else [moved]
        for page in filter(None, pages):
            self._commit(op, *page)
        return receipt(moved)

    def _move(self, op: str, id: str, tier: str, version: int | None) -> Json:
        r = self._find(id, "observation", "candidate", version=version)
        faults = []
        if r.forgotten:
            faults.append("forget")
        if r.type == "observation":
            if version not in (None, len(r.versions)):
                faults.append("restoration")
            if r.tier == "cold" and tier != "cold":
                if "retrieve" not in r.consent:
                    faults.append("consent")
                if self._outside_window(r.latest):
                    faults.append("validity")
        refuse(faults)
        return self._place(op, {id: tier})

    def move(self, id: str, tier: str) -> Json:
        return self._move("move", id, tier, None)

    def restore(self, id: str, *, version: int | None = None, tier: str = "hot") -> Json:
        return self._move("restore", id, tier, version)

    def _idle_seconds(self, r: Record, keep_used: bool) -> float:
        times = [r.idle_since]
        if keep_used:
            kept = [each for each in self._records.values() if not each.forgotten]
            users = [each for each in kept if r.id in ids(each.latest.quotes + each.sources)]
            times += [user.latest.written_at for user in users]
        since, now = datetime.fromisoformat(max(times)), datetime.fromisoformat(self.now)
        return (now - since).total_seconds()

    def rebalance(
        self,
        *,
        warm_after: float | None = None,
        cold_after: float | None = None,
        where: Json | None = None,
        keep_used: bool = False,
        limit: int | None = None,
    ) -> Json:
        protected = {end for ends in self._oppositions() for end in ends}
        moves = []
        for r in self._all("observation", "candidate"):
            if r.forgotten or r.tier == "cold" or not passes(self.get(r.id), where):
                continue
            idle = self._idle_seconds(r, keep_used)
            if cold_after is not None and idle >= cold_after and r.id not in protected:
                moves.append((r.id, "cold"))
            elif warm_after is not None and idle >= warm_after and r.tier == "hot":
                moves.append((r.id, "warm"))
        return self._place("rebalance", dict(moves[:limit]))
