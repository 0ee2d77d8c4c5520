"""The reads that choose among records, but for those that rank."""

from .filters import passes
from .reads import Reads
from .state import Json, Record


class Recall(Reads):
    """Adds the reads that find records by their times, keys or fields."""

    def _is_findable(self, r: Record, include_cold: bool = False) -> bool:
        if r.type == "view" and self._successor(r.id):
            return False
        harmless = {"no_consent", "cold"} if include_cold else {"no_consent"}
        return "retrieve" in r.consent and set(self._blocked(r)) <= harmless

    def _is_searched(self, r: Record, include_cold: bool) -> bool:
        is_stated = r.type != "candidate" or r.phase == "crystallized"
        has_words = r.type != "relation" and is_stated and r.latest.text.get("searchable") != []
        return has_words and self._is_findable(r, include_cold)

    def _beside(self, r: Record) -> list[tuple[Record, int]]:
        """The observations within two turns of a match in its thread, if they may be presented.

        Each is given with how many turns later it comes. The cold ones make a line of their own,
        which has only what could be found.
        """
        thread = r.latest.text.get("thread")
        if r.type != "observation" or thread is None or "present" not in r.consent:
            return []
        line = [o for o in self._all("observation") if o.latest.text.get("thread") == thread]
        if r.tier == "cold":
            line = [o for o in line if o.tier == "cold" and self._is_searched(o, include_cold=True)]
        else:
            line = [o for o in line if o.tier != "cold"]
        line.sort(key=lambda o: o.latest.occurred_at)
        place = [o.id for o in line].index(r.id)
        near = [(o, n - place) for n, o in enumerate(line) if abs(n - place) in (1, 2)]
        return [(o, later) for o, later in near if "present" in o.consent]

    def records(self, after: str = "", limit: int = 100, where: Json | None = None) -> list[Json]:
        shown = [self.get(id) for id in sorted(self._records) if id > after]
        return [each for each in shown if passes(each, where)][:limit]

    def timeline(
        self,
        start: str | None = None,
        end: str | None = None,
        limit: int | None = None,
        latest: bool = False,
        **within: str,
    ) -> list[Json]:
        shown = [self.get(r.id) for r in self._all("observation") if not self._blocked(r)]
        shown = [o for o in shown if start is None or start <= o["occurred_at"]]
        shown = [o for o in shown if end is None or o["occurred_at"] < end]
        shown = sorted((o for o in shown if passes(o, within)), key=lambda o: o["occurred_at"])
        return shown[::-1][:limit][::-1] if latest else shown[:limit]

    def keyed(
        self, key: str, prefix: bool = False, after: str | None = None, limit: int = 100
    ) -> list[Json]:
        later = list(self._records)
        if after is not None:
            later = later[later.index(self._find(after).id) + 1 :]
        keys = {r.id: r.latest.text.get("key") or "" for r in self._each(later)}
        if not prefix:
            return [self.get(id) for id, own in keys.items() if own == key][:limit]
        shown = [self.get(id) for id, own in keys.items() if own.startswith(key)]
        return [each for each in shown if not each["blocked"]][:limit]

    def backlog(self) -> Json:
        waiting = self.due_for_vectors() - self.embedded if self.embedded is not None else ()
        return {"missing": len(waiting) if self.has_embedder else 0, "outdated": 0}

    def reindex(self) -> Json:
        """Outside a batch there is no backlog, and inside one the vectors wait for the commit."""
        return self.backlog()
