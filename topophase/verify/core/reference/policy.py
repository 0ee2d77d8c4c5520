"""A scope's records, the links between them, and the read policy."""

from collections.abc import Iterable
from datetime import datetime

from .state import LIMITS, Json, Record, Ref, Version, both_ways, closure, ids, refuse

REASONS = "forgotten invalidated rejected stale cold expired not_yet_valid no_consent".split()


def in_order(reasons: list[str]) -> list[str]:
    """Those of these words that are reasons to block a read, each once and in the usual order."""
    return [reason for reason in REASONS if reason in reasons]


class Policy:
    """A scope's records and audit, with what reads and writes both need to know of them."""

    def __init__(self) -> None:
        self.now = "2026-01-01T00:00:00Z"
        self.zone = "UTC"
        self.limits = LIMITS
        self.has_embedder = False
        self.is_embedder_full = False  # It has met more words than it has dimensions for.
        # Inside a batch, the versions that still have the vectors that they had before it.
        self.embedded: set[Ref] | None = None
        self._records: dict[str, Record] = {}  # in order of creation
        self._audit: list[Json] = []

    def set_clock(self, clock: str) -> None:
        """The scope's time is the clock's, or its last audit entry's if up to a minute later."""
        self.now = clock
        for entry in self._audit[-1:]:
            lead = datetime.fromisoformat(entry["at"]) - datetime.fromisoformat(clock)
            if 0 < lead.total_seconds() <= 60:
                self.now = entry["at"]

    def _all(self, *types: str) -> list[Record]:
        return [r for r in self._records.values() if r.type in types]

    def _find(self, id: str, *types: str, version: int | None = None) -> Record:
        """The record, which must be of one of these types and have this version, if any are given.

        `identity` outranks every other refusal, so it is safe to raise at once.
        """
        refuse(identity=id not in self._records)
        record = self._records[id]
        refuse(identity=types and record.type not in types)
        refuse(identity=version is not None and not 1 <= version <= len(record.versions))
        return record

    def _each(self, found: Iterable[str]) -> list[Record]:
        return [self._records[id] for id in found]

    def _log(self, op: str, *touched: str) -> None:
        self._audit.append({"op": op, "at": self.now, "ids": sorted(set(touched))})

    def _oppositions(self) -> list[list[str]]:
        """The two ends of each relation that sets one record against another."""
        opposed = ("contradiction", "potential_falsifier")
        return [r.ends for r in self._all("relation") if r.kind in opposed and not r.forgotten]

    def _opponents(self, evidence: set[str]) -> set[str]:
        """The records that a relation sets against any of these, unless they are forgotten."""
        opposed = {b for ends in self._oppositions() for a, b in both_ways(ends) if a in evidence}
        return {id for id in opposed if not self._records[id].forgotten}

    def _is_expired(self, v: Version) -> bool:
        return v.valid_to is not None and self.now >= v.valid_to

    def _outside_window(self, v: Version) -> list[str]:
        """Why the version is not valid now. Empty if it is."""
        reasons = []
        if self._is_expired(v):
            reasons.append("expired")
        if v.valid_from is not None and self.now < v.valid_from:
            reasons.append("not_yet_valid")
        return reasons

    def _blocked(self, r: Record, version: Version | None = None) -> list[str]:
        """The one read policy: why this version's text, by default the latest, is not shown."""
        v = version or r.latest
        if r.type == "relation" and not r.forgotten:
            return in_order([why for end in r.ends for why in self._blocked(self._records[end])])
        # The latest status counts too: an invalidated inference's earlier versions came from the
        # same sources. `in_order` drops any status or tier that blocks nothing.
        reasons = [v.status, r.latest.status, r.tier, *self._outside_window(v)]
        if "present" not in r.consent:
            reasons.append("no_consent")
        return in_order(reasons)

    def _successor(self, id: str) -> str | None:
        """The record that replaces this one."""
        successors = [r.id for r in self._records.values() if r.predecessor == id]
        return successors[-1] if successors else None

    def _is_listed(self, r: Record) -> bool:
        """Whether it is kept where search looks, inside its window or not."""
        is_stated = r.type != "candidate" or r.phase == "crystallized"
        is_replaced = r.type == "view" and self._successor(r.id)
        is_open = "retrieve" in r.consent and r.latest.text.get("searchable") != []
        is_live = r.type != "relation" and r.stands and is_stated and not is_replaced
        return is_live and is_open and r.tier != "cold"

    def _is_indexed(self, r: Record) -> bool:
        return self._is_listed(r) and "derive" in r.consent

    def due_for_vectors(self) -> set[Ref]:
        return {r.ref for r in self._records.values() if self._is_indexed(r)}

    def _has_vector(self, r: Record) -> bool:
        return self._is_indexed(r) and (self.embedded is None or r.ref in self.embedded)

    def _rests_on(self, r: Record, forgetting: bool) -> set[str]:
        """What a record depends on directly. Forgetting also follows words that it only repeats."""
        bases = ids(r.sources + r.members) | r.inherited
        if forgetting:
            bases |= ids(r.counterevidence) | r.echoes
        return bases

    def _dependents(self, id: str, forgetting: bool = False) -> list[Record]:
        """The transitive dependents of a record, whatever their status."""
        every = self._records.values()
        reached = closure(
            [id], lambda found: {r.id for r in every if self._rests_on(r, forgetting) & found}
        )
        return [r for r in every if r.id in reached - {id}]

    def _drawn_from(self, id: str) -> set[str]:
        """The other records whose forgetting would reach this one."""

        def bases(found: set[str]) -> set[str]:
            return {id for r in self._each(found) for id in self._rests_on(r, forgetting=True)}

        return closure([id], bases) - {id}

    def _has_moved_on(self, quote: Ref) -> bool:
        """Whether a quoted record itself no longer says what it said then."""
        r = self._records[quote[0]]
        if r.ref != quote or not r.stands or self._is_expired(r.latest):
            return True
        if r.type == "candidate":
            return r.phase == "dispersed" or (r.phase == "assembling" and r.ever_crystallized)
        return r.type == "view" and self._successor(r.id) is not None

    def _is_overtaken(self, r: Record, version: Version | None = None) -> bool:
        """Whether this version, by default the latest, leans on a quote of what has moved on."""

        def leans_on(each: Record, v: Version) -> set[str]:
            # What does not stand is never overtaken, so it passes nothing on.
            bases = ids(v.quotes) | self._rests_on(each, forgetting=False)
            return {id for id in bases if self._records[id].stands}

        def further(found: set[str]) -> set[str]:
            return {id for each in self._each(found) for id in leans_on(each, each.latest)}

        v = version or r.latest
        if not r.stands or not (v.quotes or r.sources or r.members):
            return False
        below = self._each(closure(leans_on(r, v), further))
        quotes = v.quotes + [quote for each in below for quote in each.latest.quotes]
        return any(map(self._has_moved_on, quotes))
