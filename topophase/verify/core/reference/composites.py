"""The writes that are made of other writes."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from .forgetting import Forgetting
from .state import Json, Refusal, both_ways, refuse

# The fields that an update takes over from the record that it replaces.
CARRIED = "speaker observer source confidence thread searchable".split()
# What `gather` says of a record that this invariant keeps out.
REASONS = {
    "forget": "forgotten",
    "staleness": "invalidated",
    "consent": "no_consent",
    "validity": "outside_window",
}


class ReferenceScope(Forgetting):
    """One scope, with the method and argument names of the library's own API."""

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        before = pickle.dumps((self._records, self._audit, self.embedded))
        try:
            yield
        except Refusal:
            self._records, self._audit, self.embedded = pickle.loads(before)
            raise

    def observe_all(self, items: list[Json]) -> list[str]:
        with self._all_or_nothing():
            return [self.observe(**item)["id"] for item in items]

    def observe_group(self, items: list[Json], *, id: str) -> list[Json]:
        own = [item.get("id", f"{id}.{n}") for n, item in enumerate(items)]
        at = min((item["occurred_at"] for item in items if "occurred_at" in item), default=self.now)
        with self._all_or_nothing():
            for n, item in enumerate(items):
                self.observe(**{"occurred_at": at, **item, "id": own[n]}, group=id, position=n)
            for n in range(1, len(own)):
                self.relate("simultaneity", own[0], own[n], id=f"{id}~{n}")
        return [self.get(each) for each in own]

    def update(
        self, id: str, content: Any, *, new_id: str, version: int | None = None, **fields: Any
    ) -> Json:
        old = self._find(id, "observation", version=version)
        at = fields.pop("at", self.now)
        faults = self._bars_to_ending(old, at, version)
        if old.label:
            faults.append("lineage")
        carried = list(CARRIED)
        # These could repeat other records' words, which forgetting those would then miss.
        if not self._rests_on(old, forgetting=True):
            carried += ["uncertainty", "metadata"]
        fields = {
            "kind": old.kind,
            "occurred_at": at,
            **{name: old.latest.text.get(name) for name in carried},
            **fields,
            "consent": old.consent.intersection(fields.get("consent", old.consent)),
        }
        with self._all_or_nothing():
            self._end_windows(old, at)
            try:
                self.observe(content, id=new_id, valid_from=at, replaces=id, **fields)
            except Refusal as refusal:
                faults.append(refusal.invariant)
            refuse(faults)
        self._audit.pop()  # The update's entry takes the place of the one that `observe` made.
        return self._done("update", new_id, id)

    def _bar_to_membership(self, ref: Any) -> str | None:
        """The invariant that assembling this record would break, if any."""
        faults: list[str] = []
        try:
            self._pin([ref], "member", faults)
            refuse(faults)
        except Refusal as refusal:
            return refusal.invariant
        return None

    def _related(self, type: str, others: list[str]) -> list[str]:
        """What relations of this type tie to any of those, oldest first."""
        pairs = [r.ends for r in self._all("relation") if r.kind == type and not r.forgotten]
        tied = {b for ends in pairs for a, b in both_ways(ends) if a in others}
        found = [r for r in self._all("observation") if r.id in tied]
        return [r.id for r in sorted(found, key=lambda r: r.latest.occurred_at)]

    def gather(self, cue: Any, *, id: str, at_least: int = 2, at_most: int | None = None) -> Json:
        if invariant := self._bar_to_membership(cue):
            raise Refusal(invariant)
        cue = cue if isinstance(cue, str) else cue[0]
        cued = self._related("cue", [cue])
        direct = [each for each in cued if not self._bar_to_membership(each)][:at_most]
        against = [each for each in self._related("contradiction", direct) if each not in direct]
        members = direct + [each for each in against if not self._bar_to_membership(each)]
        left_out = [each for each in dict.fromkeys(cued + against) if each not in members]
        candidate = None
        if len(direct) >= at_least:
            candidate = self.assemble(members, id=id, cue=cue)
        return {
            "candidate": candidate,
            "chosen": [[each, "cue" if each in direct else "contradiction"] for each in members],
            "left_out": [
                [each, REASONS.get(self._bar_to_membership(each) or "", "over_maximum")]
                for each in left_out
            ],
        }
