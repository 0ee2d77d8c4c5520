"""The verdict on each invariant, and what it rests on."""

from attrs import frozen

from ....findings import Json
from ....verdicts import LIMIT_HEADINGS
from ... import reading
from ..evidence import Evidence

_VERDICT_MEANINGS = {
    "proved": "holds for every value of what decides it, but for any that are listed",
    "exhausted": "holds in every state within the bounds",
    "sampled": "held on random steps or samples",
    "unknown": "could not be settled",
    "violated": "has a counterexample",
}
_KINDS = {
    "step": "each step",
    "independent": "independence",
    "reachable": "reachability",
    "stays_reachable": "reachability",
    "eventually": "liveness",
    "leads_to": "liveness",
}
_KIND_MEANINGS = {
    "independence": "says that the order of two machines' events does not matter",
    "reachability": "says that a goal can be reached, and not that it will be",
    "liveness": "says that every run gets to a goal, and neither ends nor loops without it",
}


@frozen
class InvariantRow:
    name: str
    verdict: str
    kind: str | None  # Unless it is an invariant in the usual sense, of one record.
    rule: Json | None  # Its entry in the spec, if that says more than its name does.
    proved_of: list[str]
    not_proved: list[str]  # The core's predicates that no proof covers.
    depends_on: list[str]
    has_counterexample: bool


@frozen
class Invariants:
    rows: list[InvariantRow]
    legend: dict[str, str]  # What the verdicts in these rows mean.
    limits: dict[str, list[str]]  # What the core's proofs trust and leave out, by heading.
    kinds: dict[str, str]  # What the kinds in these rows mean.
    fair: list[str] | None  # The fair events. `None` if no rule is of liveness.
    helping_facts: list[str]


def invariants(evidence: Evidence) -> Invariants | None:
    results = evidence.results
    if not results:
        return None
    rows = [_invariant_row(evidence, name, result) for name, result in results.items()]
    used = {row.verdict for row in rows}
    legend = {verdict: words for verdict, words in _VERDICT_MEANINGS.items() if verdict in used}
    limits = evidence.checked.get("proof_limits", {}) if "proved" in used else {}
    kinds = {
        kind: words
        for kind, words in _KIND_MEANINGS.items()
        if any(row.kind == kind for row in rows)
    }
    return Invariants(
        rows=rows,
        legend=legend,
        limits={LIMIT_HEADINGS[key]: lines for key, lines in limits.items()},
        kinds=kinds,
        fair=evidence.spec["ranges"].get("fair events", []) if "liveness" in kinds else None,
        helping_facts=evidence.checked.get("helping_facts", []),
    )


def _invariant_row(evidence: Evidence, name: str, result: Json) -> InvariantRow:
    # A crash is reported as a broken invariant, but the spec has no entry for it.
    rule = evidence.spec["invariants"].get(name)
    kind = _KINDS.get(rule["kind"]) if rule else None
    if rule is not None and reading.name_says_it_all(name, rule):
        rule = None
    return InvariantRow(
        name=name,
        verdict=str(result["verdict"]),
        kind=kind,
        rule=rule,
        proved_of=result.get("proved_of", []),
        not_proved=result.get("not_proved", []),
        depends_on=evidence.depends_on.get(name, []),
        has_counterexample=bool(result["counterexample"]),
    )
