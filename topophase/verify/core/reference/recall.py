"""The reads that choose among records. Nothing here ranks."""

from .filters import passes
from .reads import Reads
from .state import Json, Record, ids, words


class Recall(Reads):
    """Adds the reads that find records by their words, times, keys or fields."""

    def _is_findable(self, r: Record) -> bool:
        return "retrieve" in r.consent and self._blocked(r) in ([], ["no_consent"])

    def _beside(self, r: Record) -> list[Record]:
        """The readable observations just before and after this one in its thread."""
        thread = r.latest.text.get("thread")
        if r.type != "observation" or thread is None or self._blocked(r):
            return []
        kept = [o for o in self._all("observation") if o.tier != "cold"]
        line = [o for o in kept if o.latest.text.get("thread") == thread]
        line.sort(key=lambda o: o.latest.occurred_at)
        near = [o for n, o in enumerate(line) if abs(n - line.index(r)) == 1]
        return [o for o in near if not self._blocked(o)]

    def search(self, query: str, where: Json | None = None) -> list[Json]:
        def main_text(r: Record) -> object:
            # A record has at most one of these, and only a crystallized candidate a statement.
            text = r.latest.text
            return text.get("content", text.get("body", text.get("statement")))

        def own_words(r: Record) -> set[str]:
            text, keys = main_text(r), r.latest.text.get("searchable")
            if keys and isinstance(text, dict):
                text = [text.get(key) for key in keys]
            return words([text, r.latest.text.get("speaker")])

        def admitted(records: list[Record]) -> list[Record]:
            findable = [r for r in records if self._is_findable(r)]
            findable = [r for r in findable if r.latest.text.get("searchable") != []]
            return [r for r in findable if not where or passes(self.get(r.id), where)]

        asked, every = words(query), self._records.values()
        hits = admitted([r for r in every if asked & own_words(r)])
        hits += admitted([other for r in hits for other in self._beside(r)])
        return [
            {"id": id, "version": r.ref[1], "text": None if self._blocked(r) else main_text(r)}
            for id, r in sorted({r.id: r for r in hits}.items())
        ]

    def context(self, query: str) -> Json:
        used = {hit["id"] for hit in self.search(query) if hit["text"] is not None}
        for r in [self._records[id] for id in used]:
            against = self._opponents({r.id} | ids(r.evidence + r.sources)) | ids(r.counterevidence)
            others = [self._records[id] for id in sorted(against - {r.id})]
            shown = [o.id for o in others if self._is_findable(o) and not self._blocked(o)]
            used.update(shown[:5])
        refs = [self._records[id] for id in sorted(used)]
        barred = [r for r in refs if "derive" not in r.consent]
        return {"refs": [[*r.ref] for r in refs], "not_derivable": [[*r.ref] for r in barred]}

    def records(self, after: str = "", limit: int = 100, where: Json | None = None) -> list[Json]:
        shown = [self.get(id) for id in sorted(self._records) if id > after]
        return [each for each in shown if passes(each, where)][:limit]

    def timeline(
        self, start: str | None = None, end: str | None = None, **within: str
    ) -> list[Json]:
        shown = [self.get(r.id) for r in self._all("observation") if not self._blocked(r)]
        shown = [o for o in shown if start is None or start <= o["occurred_at"]]
        shown = [o for o in shown if end is None or o["occurred_at"] < end]
        return sorted((o for o in shown if passes(o, within)), key=lambda o: o["occurred_at"])

    def keyed(self, key: str, prefix: bool = False) -> list[Json]:
        keys = {r.id: r.latest.text.get("key") or "" for r in self._all("observation")}
        if not prefix:
            return [self.get(id) for id, own in keys.items() if own == key]
        shown = [self.get(id) for id, own in keys.items() if own.startswith(key)]
        return [each for each in shown if not each["blocked"]]

    def _last_successor(self, id: str) -> Record:
        """The end of the chain of records that replace this one, which may be itself."""
        following = self._successor(id)
        return self._last_successor(following) if following else self._records[id]

    def _to_redo(self, r: Record, asking: frozenset[str] = frozenset()) -> Json | None:
        """This record's entry in `outdated`, if it could be made again from today's sources.

        `asking` has the records whose own entries wait on this answer, to stop a cycle.
        """
        if not r.sources or self._successor(r.id) or r.id in asking:
            return None
        stands = r.latest.status in ("current", "fresh")
        if stands and "expired" not in self._blocked(r):
            return None
        # Of what is forgotten, only a view that went with something else is to be made again.
        lost_a_base = any(self._records[id].forgotten for id in self._rests_on(r, forgetting=True))
        if r.forgotten and not (r.type == "view" and lost_a_base):
            return None
        successors = [self._last_successor(id) for id, _ in r.sources]
        newest = {each.id: each for each in successors}
        waiting = [id for id, each in newest.items() if self._to_redo(each, asking | {r.id})]
        sources = [self.get(id) for id, each in newest.items() if self._can_be_source(each)]
        if not sources and not waiting:
            return None
        if stands and not waiting and set(newest) == ids(r.sources):
            return None  # It has only expired, and there is nothing newer to make it from.
        return {"record": self.get(r.id), "sources": sources, "waiting": waiting}

    def _can_be_source(self, r: Record) -> bool:
        return (
            r.latest.status in ("current", "fresh", "live")
            and (r.type != "candidate" or r.phase == "crystallized")
            and "derive" in r.consent
            and not self._outside_window(r.latest)
        )

    def outdated(self) -> list[Json]:
        return [found for r in self._records.values() if (found := self._to_redo(r))]
