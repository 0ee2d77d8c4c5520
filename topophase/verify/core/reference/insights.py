"""The writes of candidates."""

from dataclasses import replace
from typing import Any

from .state import USES, Json, Record, Version, closure, ids, narrow, refuse, repeats
from .text import blank
from .writes import Writes, status_faults


class Insights(Writes):
    """Adds the writes that change a candidate's phase."""

    def _rejected(self) -> list[Record]:
        return [c for c in self._all("candidate") if c.rejected]

    def assemble(self, members: Any, *, id: str, cue: str | None = None) -> Json:
        new = Record(id, "candidate", [Version("live", {})])
        new.created_at = new.idle_since = self.now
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
        c.consent = USES.intersection(*(member.consent for member in self._deref(c.members)))
        return self._done("reopen", id, *self._invalidate(id))

    def disperse(self, id: str) -> Json:
        c = self._find(id, "candidate")
        refuse(status_faults(c), transition=c.phase == "dispersed")
        c.phase, c.members, c.evidence, c.counterevidence = "dispersed", [], [], []
        c.consent, c.versions[-1] = USES, Version("live", {})
        c.ever_dispersed = True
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
            self._records[each].rejected_by = report.ref
            self._records[each].latest.status = "rejected"
        changed = [dependent for each in rejected for dependent in self._invalidate(each)]
        return self._done("reject", id, *rejected, *changed)
