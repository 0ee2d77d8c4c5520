"""The reads that choose among records. Nothing here ranks."""

from typing import Any

from .filters import passes
from .reads import Reads
from .state import Json, Record, words


def main_text(r: Record) -> Any:
    # A record has at most one of these, and only a crystallized candidate a statement.
    text = r.latest.text
    return text.get("content", text.get("body", text.get("statement")))


def searched_words(r: Record) -> set[str]:
    text, keys = main_text(r), r.latest.text.get("searchable")
    if keys and isinstance(text, dict):
        text = [text.get(key) for key in keys]
    return words([text, r.latest.text.get("speaker")])


class Recall(Reads):
    """Adds the reads that find records by their words, times, keys or fields."""

    def _is_findable(self, r: Record, include_cold: bool = False) -> bool:
        if r.type == "view" and self._successor(r.id):
            return False
        harmless = {"no_consent", "cold"} if include_cold else {"no_consent"}
        return "retrieve" in r.consent and set(self._blocked(r)) <= harmless

    def _is_searched(self, r: Record, include_cold: bool) -> bool:
        return self._is_findable(r, include_cold) and r.latest.text.get("searchable") != []

    def _beside(self, r: Record) -> list[Record]:
        """The observations just before and after a match in its thread, if they may be presented.

        The cold ones make a line of their own, which has only what could be found.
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
        return [o for n, o in enumerate(line) if abs(n - place) == 1 and "present" in o.consent]

    def _matches(self, query: str) -> list[Record]:
        asked = words(query)
        return [r for r in self._records.values() if asked & searched_words(r)]

    def _hits(self, matches: list[Record], where: Json | None, include_cold: bool) -> list[Record]:
        """The matches that may be found, with their neighbours that may, in order of creation."""

        def admitted(records: list[Record]) -> list[Record]:
            searched = [r for r in records if self._is_searched(r, include_cold)]
            return [r for r in searched if not where or passes(self.get(r.id), where)]

        hits = admitted(matches)
        hits += admitted([other for r in hits for other in self._beside(r)])
        found = {r.id for r in hits}
        return [r for r in self._records.values() if r.id in found]

    def search(
        self,
        query: str,
        where: Json | None = None,
        include_cold: bool = False,
        min_similarity: float = 0,  # The fuzzer's embedder finds only what shares a word.
    ) -> list[Json]:
        return [
            {
                "id": r.id,
                "version": len(r.versions),
                "text": None if self._blocked(r) else main_text(r),
                "record": {"id": r.id, "overtaken": self._is_overtaken(r)},
            }
            for r in self._hits(self._matches(query), where, include_cold)
        ]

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

    def keyed(self, key: str, prefix: bool = False) -> list[Json]:
        keys = {r.id: r.latest.text.get("key") or "" for r in self._all("observation")}
        if not prefix:
            return [self.get(id) for id, own in keys.items() if own == key]
        shown = [self.get(id) for id, own in keys.items() if own.startswith(key)]
        return [each for each in shown if not each["blocked"]]
