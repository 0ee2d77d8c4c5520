"""The writes of observations, views and relations, and what all writes share.

Each write gathers its faults, and refuses before it changes anything.
"""

from copy import deepcopy
from typing import Any

from .outdated import Outdated
from .state import (
    TEXT_FIELDS,
    USES,
    USES_OF_WORDS,
    Json,
    Record,
    Ref,
    Version,
    ids,
    narrow,
    observation_faults,
    refuse,
)
from .text import as_written, blank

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


class Writes(Outdated):
    """Adds the single writes of observations, views and relations."""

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
        # What it lacks from the start, it has not lost.
        record.consent -= self._denied(record)
        record.created_at = record.idle_since = record.latest.written_at = self.now
        self._records[record.id] = record
        return self._done(op, record.id)

    def _denied(self, r: Record) -> frozenset[str]:
        """The uses that a record has, but that something whose words it may repeat lacks."""
        bases = self._each(self._rests_on(r, forgetting=True))
        return (r.consent & USES_OF_WORDS) - USES.intersection(*(base.consent for base in bases))

    def _commit(self, op: str, *touched: str) -> None:
        """End a write that changed something: pass on every lack of consent, and audit it."""
        while losers := [r for r in self._records.values() if self._denied(r)]:
            for r in losers:
                r.consent -= self._denied(r)
                r.has_lost_a_use = True
        if self.embedded is not None:
            self.embedded &= self.due_for_vectors()
        self._log(op, *touched)

    def _done(self, op: str, id: str, *changed: str) -> Json:
        """End a write, and return the record that it was about."""
        self._commit(op, id, *changed)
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
        v.ended_at, v.written_at = fields.get("ended_at"), self.now
        v.quotes = self._pin(fields.get("quotes"), "quote", faults)
        newly_quoted = v.quotes if "quotes" in new else []
        for ref, q in zip(newly_quoted, self._deref(newly_quoted), strict=True):
            intact = q.phase == ("crystallized" if q.ever_crystallized else "assembling")
            if q.type == "candidate" and not (intact and q.ref == ref):
                faults.append("staleness")
        for q in self._each(ref[0] for ref in new.get("quotes") or [] if not isinstance(ref, str)):
            # Its version is the same as before it was dispersed, so a pair may mean what is gone.
            if q.phase == "assembling" and q.ever_dispersed:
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
        is_same_text = as_written(old.text) == as_written(r.latest.text)
        if is_same_text and self.embedded and (id, len(r.versions) - 1) in self.embedded:
            self.embedded.add(r.ref)  # There is nothing new to embed.
        self._drop_notes(id)
        changed = self._invalidate(id)
        self._commit("correct", id, *changed)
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

    def _bars_to_ending(self, r: Record, at: str, version: int | None) -> list[str]:
        faults = status_faults(r)
        if not (r.latest.valid_from or at) <= at <= (r.latest.valid_to or at):
            faults.append("validity")
        if version not in (None, len(r.versions)):
            faults.append("lineage")
        return faults

    def _end_windows(self, ended: Record, at: str) -> None:
        """End the windows of all the versions of a record, and of its dependents."""
        ended.idle_since = self.now
        for r in [ended, *self._dependents(ended.id)]:
            if r.forgotten:
                continue
            for v in r.versions:
                # The window ends at `at`, but never before it starts or later than it did.
                end = max(at, v.valid_from or at)
                v.valid_to = min(end, v.valid_to or end)

    def end(self, id: str, *, at: str | None = None, version: int | None = None) -> Json:
        r = self._find(id, "observation", version=version)
        at = at or self.now
        refuse(self._bars_to_ending(r, at, version))
        if r.latest.valid_to == at:
            return self.get(id)
        self._end_windows(r, at)
        return self._done("end", id)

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
        self._commit("withdraw", id, *changed)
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
