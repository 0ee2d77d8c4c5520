"""Every write. Each gathers its faults and refuses before it changes anything."""

from copy import deepcopy
from dataclasses import replace
from datetime import datetime
from typing import Any

from .filters import passes
from .reads import closure
from .recall import Recall
from .state import (
    TEXT_FIELDS,
    USES,
    Json,
    Record,
    Ref,
    Version,
    blank,
    ids,
    narrow,
    observation_faults,
    refuse,
    repeats,
)

STATUS_FAULTS = {
    "forgotten": ["forget"],
    "rejected": ["rejection"],
    "invalidated": ["staleness"],
    "stale": ["staleness"],
}
# The status that a dependent goes to, from each that is still standing.
INVALIDATION = {"current": "invalidated", "live": "invalidated", "fresh": "stale"}


def status_faults(record: Record) -> list[str]:
    """What building on this record, or changing it, would break because of its status."""
    return list(STATUS_FAULTS.get(record.latest.status, []))


def receipt(changed: list[str], version: int | None = None) -> Json:
    return {"version": version, "changed": sorted(changed)}


class Writes(Recall):
    """Adds the writes that take one step."""

    def _pin(self, given: Any, role: str, faults: list[str]) -> list[Ref]:
        """Resolve refs, adding to `faults` whatever bars them from this role."""
        types = ["observation"]
        if role in ("source", "quote"):
            types += ["view", "candidate"]
        pinned = []
        for ref in given or []:
            if isinstance(ref, str):
                # A bare source cannot say which version was read, so it means the first.
                id = ref
                number = 1 if role == "source" else None
            else:
                id, number = ref
            r = self._find(id, *types, version=number)
            pinned.append((id, number or len(r.versions)))
            if role in ("source", "member", "by"):
                faults += status_faults(r)
            elif r.forgotten:
                faults.append("forget")
            if role not in ("quote", "counterevidence") and pinned[-1] != r.ref:
                faults.append("staleness")
            if role == "source" and r.type == "candidate" and r.phase != "crystallized":
                faults.append("staleness")
            if role in ("source", "member"):
                use = "derive" if role == "source" else "assemble"
                if use not in r.consent:
                    faults.append("consent")
                if self._outside_window(r.latest):
                    faults.append("validity")
        return list(dict.fromkeys(pinned))

    def _deref(self, refs: list[Ref]) -> list[Record]:
        return [self._records[id] for id, _ in refs]

    def _create(self, op: str, record: Record) -> Json:
        """Store a new record. It also depends on what its source candidates hold at this moment."""
        for source in self._deref(record.sources):
            record.inherited |= ids(source.members)
            record.echoes |= ids(source.counterevidence)
        record.idle_since = self.now
        self._records[record.id] = record
        return self._done(op, record.id)

    def _done(self, op: str, id: str, *changed: str) -> Json:
        """Audit a write, and return the record that it was about."""
        self._log(op, id, *changed)
        return self.get(id)

    def _invalidate(self, id: str) -> list[str]:
        """End this record's dependents that still stand, and return their ids."""
        changed = [r for r in self._dependents(id) if r.latest.status in INVALIDATION]
        for r in changed:
            r.latest.status = INVALIDATION[r.latest.status]
            if r.type == "view":
                r.latest.text = {}
        return [r.id for r in changed]

    def _drop_notes(self, id: str) -> None:
        """Erase the notes of the relations that have this record at either end."""
        for relation in self._all("relation"):
            if id in relation.ends:
                relation.latest.text = {}

    def _add_version(self, r: Record, old: Json, new: Json, faults: list[str]) -> None:
        """Append a version with the `new` fields over the `old`, or refuse for any fault."""
        fields = deepcopy(old | new)
        text = {name: fields.get(name) for name in TEXT_FIELDS["observation"]}
        v = Version("current", text, fields.get("valid_from"), fields.get("valid_to"))
        v.occurred_at = fields.get("occurred_at") or self.now
        v.ended_at = fields.get("ended_at")
        v.quotes = self._pin(fields.get("quotes"), "quote", faults)
        newly_quoted = v.quotes if "quotes" in new else []
        for ref, q in zip(newly_quoted, self._deref(newly_quoted), strict=True):
            intact = q.phase == ("crystallized" if q.ever_crystallized else "assembling")
            if q.type == "candidate" and not (intact and q.ref == ref):
                faults.append("staleness")
        consent = narrow(r.consent, v, self._deref(r.sources))
        refuse(faults + observation_faults(r, v))
        r.consent, v.has_views = consent, "derive" in consent
        for quoted in self._deref(newly_quoted):
            r.echoes |= {quoted.id} | ids(quoted.members + quoted.counterevidence)
        r.versions.append(v)

    def observe(self, content: Any, *, id: str, tier: str = "hot", **fields: Any) -> Json:
        refuse(identity=id in self._records)
        faults: list[str] = []
        r = Record(id, "observation", [], fields.get("kind") or "observed_evidence", tier=tier)
        r.form = fields.get("form") or ("text" if isinstance(content, str) else "structured")
        r.consent = USES if fields.get("consent") is None else frozenset(fields["consent"])
        r.sources = self._pin(fields.get("derived_from"), "source", faults)
        r.label = fields.get("label") or {}
        r.predecessor = fields.get("replaces") and self._find(fields["replaces"], "observation").id
        if r.predecessor and self._successor(r.predecessor):
            faults.append("lineage")
        self._add_version(r, {}, fields | {"content": content}, faults)
        return self._create("observe", r)

    def correct(self, id: str, content: Any, *, version: int | None = None, **fields: Any) -> Json:
        r = self._find(id, "observation", version=version)
        old = r.latest
        faults = status_faults(r)
        if version not in (None, len(r.versions)):
            faults.append("lineage")
        carried = vars(old) | old.text | {"alternatives": None}
        self._add_version(r, carried, fields | {"content": content}, faults)
        old.status, r.idle_since = "superseded", self.now
        self._drop_notes(id)
        changed = self._invalidate(id)
        self._log("correct", id, *changed)
        return receipt(changed, len(r.versions))

    def extend(self, id: str, until: str | None, *, version: int | None = None) -> Json:
        r = self._find(id, "observation", version=version)
        is_replaced = version not in (None, len(r.versions)) or self._successor(id)
        refuse(status_faults(r), validity=self._outside_window(r.latest), lineage=is_replaced)
        ends = [until, *(source.latest.valid_to for source in self._deref(r.sources))]
        end = min(filter(None, ends), default=None)
        if r.latest.valid_to is None or (end and end <= r.latest.valid_to):
            return self.get(id)
        r.latest.valid_to = end
        return self._done("extend", id)

    def withdraw(self, id: str, uses: list[str] | str) -> Json:
        r = self._find(id, "observation")
        refuse(forget=r.forgotten)
        lost = r.consent.intersection(USES if uses == "all" else uses)
        if not lost:
            return receipt([])
        for each in [r, *self._dependents(id)]:
            each.consent -= lost
        r.idle_since, r.has_lost_a_use = self.now, True
        changed = self._invalidate(id)
        self._log("withdraw", id, *changed)
        return receipt(changed)

    def forget(self, id: str, *, dry_run: bool = False) -> Json:
        target = self._find(id)
        reached = self._dependents(id, forgetting=True)
        changed = [r.id for r in reached if r.latest.status not in ("forgotten", "stale")]
        if not dry_run and not target.forgotten:
            for r in [target, *reached]:
                r.forgotten = True
                self._drop_notes(r.id)
                for v in r.versions:
                    v.status = "stale" if r.type == "view" else "forgotten"
                    v.text = {}
            self._log("forget", id, *changed)
        return receipt(changed)

    def derive(
        self, kind: str, body: Any, *, sources: Any, loss: str, id: str, **more: Any
    ) -> Json:
        faults: list[str] = []
        old = more.get("replaces") and self._find(more.pop("replaces"), "view").id
        if old and self._successor(old):
            faults.append("lineage")
        v = Version("fresh", deepcopy({"body": body, "loss": loss, **more}))
        view = Record(id, "view", [v], kind, sources=self._pin(sources, "source", faults))
        refuse(faults, identity=id in self._records, representation=blank(loss))
        view.predecessor = old
        view.consent = narrow(USES, v, self._deref(view.sources))
        return self._create("derive", view)

    def relate(self, type: str, a: Any, b: Any, *, id: str, note: str | None = None) -> Json:
        faults: list[str] = []
        ends = [end for end, _ in self._pin([a, b], "end", faults)]
        refuse(faults, identity=id in self._records, ordering=len(set(ends)) < 2)
        v = Version("live", {"note": note})
        return self._create("relate", Record(id, "relation", [v], type, ends=ends))

    def _rejected(self) -> list[Record]:
        return [c for c in self._all("candidate") if c.rejected]

    def assemble(self, members: Any, *, id: str, cue: str | None = None) -> Json:
        new = Record(id, "candidate", [Version("live", {})], idle_since=self.now)
        c = self._find(id, "candidate") if id in self._records else new
        faults = status_faults(c)
        if c.phase == "crystallized":
            faults.append("transition")
        merged = list(dict.fromkeys(c.members + self._pin(members, "member", faults)))
        again = any(ids(old.members) == ids(merged) for old in self._rejected())
        refuse(faults, rejection=again, validity=self._outside_window(c.latest))
        text = c.latest.text if cue is None else {"cue": cue}
        if (c.phase, c.members, c.latest.text) == ("assembling", merged, text):
            return self.get(id)
        c.phase, c.members, c.latest.text = "assembling", merged, text
        c.consent = narrow(c.consent, c.latest, self._deref(merged))
        self._records[id] = c
        return self._done("assemble", id)

    def crystallize(
        self, id: str, statement: str, *, uncertainty: str, falsifiers: list[str], **refs: Any
    ) -> Json:
        c = self._find(id, "candidate")
        faults = status_faults(c)
        if c.phase != "assembling":
            faults.append("transition")
        given = refs.get("evidence")
        evidence = list(c.members) if given is None else self._pin(given, "member", faults)
        against = self._pin(refs.get("counterevidence"), "counterevidence", faults)
        for old in self._rejected():
            has_same_evidence = evidence and ids(old.evidence) == ids(evidence)
            if has_same_evidence or repeats(old, statement, evidence):
                faults.append("rejection")
        if not evidence or not ids(evidence) <= ids(c.members):
            faults.append("provenance")
        if blank(uncertainty) or all(map(blank, falsifiers)):
            faults.append("uncertainty")
        refuse(faults, validity=self._outside_window(c.latest))
        if c.ever_crystallized:
            # The version number goes up, and the earlier crystallization keeps no text.
            c.versions.insert(-1, replace(c.latest, text={}))
        opponents = sorted(self._opponents(ids(evidence)) - ids(against))
        c.evidence = evidence
        c.counterevidence = against + [self._records[each].ref for each in opponents]
        c.phase, c.ever_crystallized = "crystallized", True
        c.latest.text.update(statement=statement, uncertainty=uncertainty, falsifiers=[*falsifiers])
        c.latest.text["measurements"] = refs.get("measurements")
        return self._done("crystallize", id)

    def reopen(self, id: str) -> Json:
        c = self._find(id, "candidate")
        refuse(status_faults(c), transition=c.phase != "crystallized")
        c.phase, c.evidence, c.counterevidence = "assembling", [], []
        c.latest.text = {"cue": c.latest.text.get("cue")}
        return self._done("reopen", id, *self._invalidate(id))

    def disperse(self, id: str) -> Json:
        c = self._find(id, "candidate")
        refuse(status_faults(c), transition=c.phase == "dispersed")
        c.phase, c.members, c.evidence, c.counterevidence = "dispersed", [], [], []
        c.consent, c.versions[-1] = USES, Version("live", {})
        return self._done("disperse", id, *self._invalidate(id))

    def reject(self, id: str, *, by: Any) -> Json:
        def twins(found: set[str]) -> set[str]:
            """The crystallized candidates that repeat any of these."""
            live = [t for t in self._all("candidate") if t.latest.status == "live"]
            stated = [(t, t.latest.text["statement"]) for t in live if t.phase == "crystallized"]
            olds = [self._records[each] for each in found]
            return {t.id for t, said in stated for old in olds if repeats(old, said, t.evidence)}

        c = self._find(id, "candidate")
        faults: list[str] = []
        if c.rejected or c.phase == "dispersed":
            faults.append("transition")
        (report,) = self._deref(self._pin([by], "by", faults))
        refuse(faults, forget=c.forgotten, provenance=report.kind != "user_self_report")
        # Twins go first, so that one which is also a dependent ends up rejected, not invalidated.
        rejected = closure([id], twins)
        for each in rejected:
            self._records[each].rejected = True
            self._records[each].latest.status = "rejected"
        changed = [dependent for each in rejected for dependent in self._invalidate(each)]
        return self._done("reject", id, *rejected, *changed)

    def _place(self, op: str, tiers: dict[str, str]) -> Json:
        """Put each of these records in its tier. Only those that really move are audited."""
        moved = [id for id, tier in tiers.items() if self._records[id].tier != tier]
        for id in moved:
            self._records[id].tier = tiers[id]
            self._records[id].idle_since = self.now
        if moved:
            self._log(op, *moved)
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

    def rebalance(
        self, *, warm_after: float | None = None, cold_after: float | None = None, where: Any = None
    ) -> Json:
        protected = {end for ends in self._oppositions() for end in ends}
        tiers = {}
        for r in self._all("observation", "candidate"):
            if r.forgotten or not passes(self.get(r.id), where):
                continue
            since, now = datetime.fromisoformat(r.idle_since), datetime.fromisoformat(self.now)
            idle = (now - since).total_seconds()
            if cold_after is not None and idle >= cold_after and r.id not in protected:
                tiers[r.id] = "cold"
            elif warm_after is not None and idle >= warm_after and r.tier == "hot":
                tiers[r.id] = "warm"
        return self._place("rebalance", tiers)
