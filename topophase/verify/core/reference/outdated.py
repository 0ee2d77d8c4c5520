"""Which views and inferences are to be made again, and from what."""

from .context import Context
from .state import Json, Record, TooCloseError, ids


class Outdated(Context):
    """Adds `outdated`."""

    def _last_successor(self, id: str) -> Record:
        """The end of the chain of records that replace this one, which may be itself."""
        following = self._successor(id)
        return self._last_successor(following) if following else self._records[id]

    def _to_redo(self, r: Record, asking: frozenset[str] = frozenset()) -> Json | None:
        """This record's entry in `outdated`, if it could be made again from today's sources.

        `asking` has the records whose own entries wait on this answer, to stop a cycle.
        """
        if not r.sources or self._successor(r.id):
            return None
        holds = r.stands and not self._is_overtaken(r)
        if holds and not self._is_expired(r.latest):
            return None
        # Of what is forgotten, only a view that went with something else is to be made again.
        lost_a_base = any(self._records[id].forgotten for id in self._rests_on(r, forgetting=True))
        if r.forgotten and not (r.type == "view" and lost_a_base):
            return None
        if r.id in asking:
            raise TooCloseError  # Which of a cycle's records waits for the others is not fixed.
        successors = [self._last_successor(id) for id, _ in r.sources]
        newest = {each.id: each for each in successors}
        others = [each for each in newest.values() if each is not r]
        waiting = [each.id for each in others if self._to_redo(each, asking | {r.id})]
        sources = [self.get(id) for id, each in newest.items() if self._can_be_source(each)]
        if not sources and not waiting:
            return None
        a_source_expired = any(self._is_expired(each.latest) for each in newest.values())
        if holds and not waiting and set(newest) == ids(r.sources) and not a_source_expired:
            return None  # It has only expired, and would be made from the very same sources.
        return {"record": self.get(r.id), "sources": sources, "waiting": waiting}

    def _can_be_source(self, r: Record) -> bool:
        return (
            r.stands
            and not self._is_overtaken(r)
            and (r.type != "candidate" or r.phase == "crystallized")
            and "derive" in r.consent
            and not self._outside_window(r.latest)
        )

    def outdated(self, id: str | None = None) -> list[Json]:
        asked = self._records.values() if id is None else [self._find(id)]
        return [found for r in asked if (found := self._to_redo(r))]
