"""The read policy, and the reads of what is named."""

from collections.abc import Callable, Iterable
from datetime import datetime

from .state import TEXT_FIELDS, Json, Record, Ref, Version, both_ways, ids, refuse, words

REASONS = "forgotten invalidated rejected stale cold expired not_yet_valid no_consent".split()
PHASES = ["dispersed", "assembling", "crystallized"]
BUILT_IN = ["text", "summary", "tokens", "search_index", "graph"]


def pairs(refs: list[Ref]) -> list[list[str | int]]:
    return [[id, version] for id, version in refs]


def in_order(reasons: list[str]) -> list[str]:
    """Those of these words that are reasons to block a read, each once and in the usual order."""
    return [reason for reason in REASONS if reason in reasons]


def given(text: Json) -> Json:
    """The fields that have a value."""
    return {name: value for name, value in text.items() if value is not None}


def closure(start: Iterable[str], step: Callable[[set[str]], set[str]]) -> set[str]:
    """`start`, with all that repeating `step` on what has been found adds to it."""
    found = set(start)
    while more := step(found) - found:
        found |= more
    return found


class Reads:
    """A scope's records and audit, with the reads that take an id or list everything."""

    def __init__(self) -> None:
        self.now = "2026-01-01T00:00:00Z"
        self.has_embedder = False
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

    def _outside_window(self, v: Version) -> list[str]:
        """Why the version is not valid now. Empty if it is."""
        reasons = []
        if v.valid_to is not None and self.now >= v.valid_to:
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

    def _show(self, r: Record, number: int) -> Json:
        """One version of a record as a read returns it, with no text if it is blocked."""
        # An earlier crystallization keeps nothing of its own.
        is_earlier_crystallization = r.type == "candidate" and number < len(r.versions)
        v = r.latest if is_earlier_crystallization else r.versions[number - 1]
        blocked = self._blocked(r, v)
        if is_earlier_crystallization:
            blocked = in_order([*blocked, "stale"])
        out: Json = {name: None if blocked else v.text.get(name) for name in TEXT_FIELDS[r.type]}
        out.update(id=r.id, blocked=blocked)
        if r.type == "relation":
            return out | {"type": r.kind, "a": r.ends[0], "b": r.ends[1]}
        out.update(version=number, status=v.status, consent=sorted(r.consent))
        out.update(valid_from=v.valid_from, valid_to=v.valid_to)
        if r.type == "view":
            return out | {"kind": r.kind, "sources": pairs(r.sources), "predecessor": r.predecessor}
        if r.type == "candidate":
            for name in ("members", "evidence", "counterevidence"):
                out[name] = [] if is_earlier_crystallization else pairs(getattr(r, name))
            return out | {"phase": r.phase, "tier": r.tier}
        live = [c for c in self._all("candidate") if c.latest.status == "live"]
        phases = [c.phase for c in live if r.id in ids(c.members)]
        out.update(phase=max(phases, key=PHASES.index, default="dispersed"), tier=r.tier)
        out.update(kind=r.kind, form=r.form, occurred_at=v.occurred_at, ended_at=v.ended_at)
        out.update(predecessor=r.predecessor, successor=self._successor(r.id))
        return out | {"derived_from": pairs(r.sources), "quotes": pairs(v.quotes)}

    def _built_in_views(self, r: Record) -> list[Json]:
        """The views that each version has without being asked for. Only `text` predicts a body."""
        kinds = [*BUILT_IN, "vector"] if self.has_embedder else BUILT_IN
        views: list[Json] = []
        for number, v in enumerate(r.versions, 1):
            if not v.has_views:
                continue
            status = "fresh" if v.status == "current" and "derive" in r.consent else "stale"
            blocked = in_order([*self._blocked(r, v), status])
            for kind in kinds:
                view: Json = {"kind": kind, "status": status, "sources": [[r.id, number]]}
                if blocked:
                    view["body"] = None
                elif kind == "text" and r.form == "text":
                    view["body"] = v.text["content"]
                views.append(view | {"blocked": blocked})
        return views

    def get(self, id: str, version: int | None = None) -> Json:
        record = self._find(id, version=version)
        return self._show(record, version or len(record.versions))

    def history(self, id: str) -> list[Json]:
        return [self.get(id, n + 1) for n in range(len(self._find(id).versions))]

    def views(self, id: str, kind: str | None = None) -> list[Json]:
        views = self._built_in_views(self._find(id))
        views += [self.get(r.id) for r in self._all("view") if id in ids(r.sources)]
        # By the version of this record that each was made from.
        views.sort(key=lambda view: dict(view["sources"])[id])
        return [view for view in views if kind in (None, view["kind"])]

    def trace(self, id: str) -> Json:
        def beneath(found: set[str]) -> set[str]:
            refs: list[Ref] = []
            for r in (self._records[each] for each in found):
                refs += r.sources + (r.evidence if r.phase == "crystallized" else r.members)
            return ids(refs)

        self._find(id, "observation", "view", "candidate")
        met = [self._records[each] for each in closure([id], beneath)]
        evidence = {r.id for r in met if r.type == "observation"}
        blocked = {each: self._blocked(self._records[each]) for each in sorted(evidence | {id})}
        reasons = [f"{each}: {', '.join(why)}" for each, why in blocked.items() if why]
        if reasons:
            return {"usable": False, "reasons": reasons, "evidence": [], "counterevidence": []}
        against = self._opponents(evidence).union(*(ids(r.counterevidence) for r in met))
        self._log("trace", id)
        return {
            "usable": True,
            "reasons": [],
            "evidence": [self.get(each) for each in sorted(evidence)],
            "counterevidence": [self.get(each) for each in sorted(against)],
        }

    def connections(self, id: str) -> Json:
        start = self._find(id)
        before = [
            each for each in self._records if start in self._dependents(each, forgetting=True)
        ]
        after = [r.id for r in self._dependents(id, forgetting=True)]
        return {
            "drawn_from": [self.get(each) for each in sorted(before)],
            "dependents": [self.get(each) for each in sorted(after)],
        }

    def disclose(self) -> list[Json]:
        if self._records:
            self._log("disclose")
        return [
            self.get(r.id, number) | given(v.text)
            for r in self._records.values()
            for number, v in enumerate(r.versions, 1)
            if given(v.text)
        ]

    def export(self) -> list[Json]:
        lines: list[Json] = []
        for r in self._records.values():
            # A relation has no consent of its own, and goes by that of its ends.
            owners = [self._records[end] for end in r.ends] or [r]
            consents = all("share" in owner.consent for owner in owners)
            earlier = range(1, len(r.versions)) if r.type == "observation" else []
            for number in [len(r.versions), *earlier]:
                v = r.versions[number - 1]
                shared = consents and self._blocked(r, v) in ([], ["cold"])
                text = (given(v.text) or None) if shared else None
                lines.append({"id": r.id, "type": r.type, "version": number, "text": text})
        return [{"topophase_export": 1}, *lines, {"records": len(self._records)}]

    def audit(self) -> list[Json]:
        return list(self._audit)

    def snapshot(self) -> Json:
        def by_id(type: str) -> list[Record]:
            return sorted(self._all(type), key=lambda r: r.id)

        return {
            "observations": [o for r in by_id("observation") for o in self.history(r.id)],
            "views": [self.get(r.id) for r in by_id("view")],
            "built_in_views": [v for r in by_id("observation") for v in self._built_in_views(r)],
            "candidates": [self.get(r.id) for r in by_id("candidate")],
            "relations": [self.get(r.id) for r in by_id("relation")],
            "audit": self.audit(),
        }

    def markers(self) -> tuple[set[str], set[str]]:
        """The words that storage may still hold, and those that a read may show now."""
        versions = [(r, v) for r in self._records.values() for v in r.versions]
        shown = [v.text for r, v in versions if not self._blocked(r, v)]
        return words([v.text for _, v in versions]), words(shown)
