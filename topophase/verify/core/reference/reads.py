"""The reads of what is named, and of everything."""

from collections import Counter
from typing import Any

from .policy import Policy, in_order
from .state import TEXT_FIELDS, Json, Record, Ref, all_words, both_ways, closure, given, ids, refuse
from .text import TOO_COMMON, as_written, spellings, terms, word_list

PHASES = ["dispersed", "assembling", "crystallized"]
BUILT_IN = ["text", "summary", "tokens", "search_index", "graph"]


def pairs(refs: list[Ref]) -> list[list[str | int]]:
    return [[id, version] for id, version in refs]


def main_text(r: Record) -> Any:
    # A record has at most one of these, and only a crystallized candidate a statement.
    text = r.latest.text
    return text.get("content", text.get("body", text.get("statement")))


def searched_text(r: Record) -> Any:
    text, keys = main_text(r), r.latest.text.get("searchable")
    if keys is None or not isinstance(text, dict):
        return text
    return [{key: text[key]} for key in keys if key in text]


def indexed_terms(r: Record) -> list[str]:
    """A measured form's keys are not the user's, and are left out."""
    has_own_keys = r.type != "observation" or r.form == "structured"
    return spellings([searched_text(r), r.latest.text.get("speaker")], has_own_keys)


class Reads(Policy):
    """Adds the reads that take an id or list everything."""

    def _show(self, r: Record, number: int) -> Json:
        """One version of a record as a read returns it, with no text if it is blocked."""
        # An earlier crystallization keeps nothing of its own.
        is_earlier_crystallization = r.type == "candidate" and number < len(r.versions)
        v = r.latest if is_earlier_crystallization else r.versions[number - 1]
        blocked = self._blocked(r, v)
        if is_earlier_crystallization:
            blocked = in_order([*blocked, "stale"])
        out: Json = {name: None if blocked else v.text.get(name) for name in TEXT_FIELDS[r.type]}
        out.update(id=r.id, blocked=blocked, recorded_at=v.written_at or r.created_at)
        if r.type == "relation":
            return out | {"type": r.kind, "a": r.ends[0], "b": r.ends[1]}
        out.update(version=number, status=v.status, consent=sorted(r.consent))
        out.update(valid_from=v.valid_from, valid_to=v.valid_to)
        out.update(overtaken=not is_earlier_crystallization and self._is_overtaken(r, v))
        if r.type == "view":
            out.update(predecessor=r.predecessor, successor=self._successor(r.id))
            return out | {"kind": r.kind, "sources": pairs(r.sources)}
        if r.type == "candidate":
            for name in ("members", "evidence", "counterevidence"):
                out[name] = [] if is_earlier_crystallization else pairs(getattr(r, name))
            out["rejected_by"] = r.rejected_by and [*r.rejected_by]
            return out | {"phase": r.phase, "tier": r.tier}
        live = [c for c in self._all("candidate") if c.latest.status == "live"]
        phases = [c.phase for c in live if r.id in ids(c.members)]
        out.update(phase=max(phases, key=PHASES.index, default="dispersed"), tier=r.tier)
        out.update(kind=r.kind, form=r.form, occurred_at=v.occurred_at, ended_at=v.ended_at)
        out.update(predecessor=r.predecessor, successor=self._successor(r.id))
        out["label"] = r.label or None
        return out | {"derived_from": pairs(r.sources), "quotes": pairs(v.quotes)}

    def _built_in_views(self, r: Record) -> list[Json]:
        """The views that each version has without being asked for."""
        kinds = [*BUILT_IN, "vector"] if self.has_embedder else BUILT_IN
        views: list[Json] = []
        for number, v in enumerate(r.versions, 1):
            if not v.has_views:
                continue
            status = "fresh" if v.status == "current" and "derive" in r.consent else "stale"
            blocked = in_order([*self._blocked(r, v), status])
            bodies = dict.fromkeys(kinds) if blocked else self._bodies(r)
            shared: Json = {"status": status, "blocked": blocked, "sources": [[r.id, number]]}
            shared |= {"consent": sorted(r.consent), "valid_to": v.valid_to}
            for kind in kinds:
                view: Json = {"id": f"{r.id}@{number}#{kind}", "kind": kind, **shared}
                if kind in bodies:
                    view["body"] = bodies[kind]
                views.append(view | {"loss": None} if blocked else view)
        return views

    def _bodies(self, r: Record) -> Json:
        """Those of its latest version's built-in views. A vector's numbers are not predicted."""
        v, most = r.latest, self.limits["summary_length"]
        text = as_written(v.text["content"])
        flat = " ".join(text.split())
        edges = [("derived_from", id) for id, _ in r.sources] + [
            ("quotes", id) for id, _ in v.quotes
        ]
        for relation in self._all("relation"):
            if not relation.forgotten:
                edges += [(relation.kind, b) for a, b in both_ways(relation.ends) if a == r.id]
        return {
            "text": text,
            "summary": flat[: most - 1] + "…" if flat[most:] else flat,
            "tokens": word_list(v.text["content"]),
            "search_index": dict(Counter(indexed_terms(r))),
            "graph": {"node": r.id, "edges": [{"type": type, "to": to} for type, to in edges]},
        } | ({} if self._has_vector(r) else {"vector": None})

    def _built_in_view(self, id: str) -> Json:
        owner = self._find(id.partition("@")[0], "observation")
        found = [view for view in self._built_in_views(owner) if view["id"] == id]
        refuse(identity=not found)
        return found[0]

    def get(self, id: str, version: int | None = None) -> Json:
        if "#" in id:
            refuse(identity=version not in (None, 1))
            return self._built_in_view(id)
        record = self._find(id, version=version)
        return self._show(record, version or len(record.versions))

    def history(self, id: str) -> list[Json]:
        if "#" in id:
            return [self._built_in_view(id)]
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

        start = id.partition("@")[0] if "#" in id else id
        self._find(start, "observation", "view", "candidate")
        met = [self._records[each] for each in closure([start], beneath)]
        evidence = {r.id for r in met if r.type == "observation"}
        blocked = {each: self._blocked(self._records[each]) for each in sorted(evidence | {start})}
        if "#" in id and (own := self._built_in_view(id)["blocked"]):
            blocked = {id: own}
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
        before = self._drawn_from(self._find(id).id)
        after = [r.id for r in self._dependents(id, forgetting=True)]
        return {
            "drawn_from": [self.get(each) for each in sorted(before)],
            "dependents": [self.get(each) for each in sorted(after)],
        }

    def _past_the_policy(self, op: str, asked: set[str]) -> list[Json]:
        """Every version whose text is stored and has all of these words."""
        if self._records:
            self._log(op)
        return [
            self.get(r.id, number) | given(v.text)
            for r in self._records.values()
            for number, v in enumerate(r.versions, 1)
            if given(v.text) and asked <= set(terms(list(v.text.values()), keys=True))
        ]

    def disclose(self) -> list[Json]:
        return self._past_the_policy("disclose", set())

    def mentions(self, query: str) -> list[Json]:
        return self._past_the_policy(
            "mentions", set(terms(query)) - TOO_COMMON or set(terms(query))
        )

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
                line = {"id": r.id, "type": r.type, "version": number, "text": text}
                if given(v.text) and not shared and r.type != "relation":
                    line["withheld"] = True
                if number < len(r.versions):
                    line["earlier"] = True
                elif r.type != "relation":
                    line |= {"status": v.status, "tier": r.tier, "consent": sorted(r.consent)}
                lines.append(line | given({"label": r.label or None, "valid_to": v.valid_to}))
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

    def stored_words(self) -> set[str]:
        """The words that storage may still hold."""
        return all_words([v for r in self._records.values() for v in r.versions])

    def shown_words(self) -> set[str]:
        """The words that a read may show now."""
        every = self._records.values()
        return all_words([v for r in every for v in r.versions if not self._blocked(r, v)])
