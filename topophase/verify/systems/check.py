"""Searches and fuzzes a user's system, for a verdict on each of its invariants."""

import time
from collections.abc import Callable, Iterable, Iterator

from attrs import field, frozen

from ...fsm.parts import Rule
from ..campaign import campaign
from ..findings import Json
from ..results import CheckResult
from ..verdicts import Verdict
from .chance import unrepeatable
from .fuzzing import SystemTarget, pairs_of
from .loading import Loaded
from .nearby import Nearby, try_nearby
from .omissions import omissions
from .proving import USUAL_EFFORT, Effort, Proofs, needed_for_proofs, try_proofs, types_in
from .search import MAX_STATES, Search
from .smells import smells
from .walk import CRASH

SAMPLE_STEPS = 2000
SMELLS = {
    "dead_ends": "dead end",
    "unreachable_transitions": "unreachable transition",
    "idle_guards": "guard that never matters",
}


@frozen(kw_only=True)
class SystemResult(CheckResult):
    steps: int  # How many the search took.
    is_complete: bool
    smells: Json  # By kind, as in `SMELLS`.
    limits: list[str]  # Where the search stopped short.
    helping_facts: list[str] = field(factory=list)  # Those that the proofs used.

    def as_json(self) -> Json:
        return super().as_json() | {
            "steps": self.steps,
            "complete": self.is_complete,
            "limits": self.limits,
            "helping_facts": self.helping_facts,
            **self.smells,
            "skipped_callbacks": [
                {"name": name, "vouched_for": is_vouched_for}
                for name, is_vouched_for in self.skipped.items()
            ],
            "warnings": self.warnings,
            "notes": self.notes,
        }


def check_system(
    loaded: Loaded,
    limit: int = MAX_STATES,
    effort: Effort = USUAL_EFFORT,
    progress: Callable[[float, str], None] = lambda done, remark: None,
) -> SystemResult:
    """`progress` is told what share of the states found has been explored, and a remark."""
    started, declared = time.perf_counter(), loaded.declared

    def report(found: int, explored: int) -> None:
        progress(explored / found, f"{found:,} states found, {found - explored:,} to explore")

    search = Search(declared, limit, progress=report)
    progress(1, f"{len(search.graph):,} states found; checking them")
    sample = campaign(SystemTarget(loaded), seconds=600, seed=0, steps=SAMPLE_STEPS)
    search.unrepeatable = unrepeatable(search)
    is_whole = search.is_exhaustive and not search.failures
    holds = {rule.name: search.judge(rule) for rule in declared.rules}
    fuzzed = dict.fromkeys(sample.failure.invariants, sample.failure) if sample.failure else {}
    failures = fuzzed | search.failures  # The search's are the shortest.
    # Beyond a failure or a limit, what looks unreachable may not be.
    smelt = smells(search) if is_whole else {kind: [] for kind in SMELLS}
    warnings = [f"{SMELLS[kind]}: {each}" for kind, found in smelt.items() for each in found]
    nearby = Nearby([], []) if failures else try_nearby(search)
    left_out = omissions(search)

    proofs = Proofs()
    if types_in(declared):
        progress(1, "proving")
        # One record that was reached is a proof that it can be.
        reached = {r.name for r in declared.rules if r.kind == "reachable" and holds[r.name]}
        proofs = try_proofs(search, {*failures, *reached}, effort)
        proofs.proved |= reached
        failures = proofs.failures | failures
    has_fuzzed = not sample.failure and CRASH not in failures
    verdicts = {
        rule.name: _verdict(rule, holds[rule.name], search, has_fuzzed) for rule in declared.rules
    }
    verdicts |= dict.fromkeys(proofs.proved, Verdict.PROVED)
    verdicts |= dict.fromkeys(failures, Verdict.VIOLATED)
    is_open = {name: verdicts[name] in (Verdict.SAMPLED, Verdict.UNKNOWN) for name in verdicts}
    unproved = [rule for rule in declared.rules if is_open[rule.name] and types_in(declared)]
    is_all_proved = bool(verdicts) and all(each == Verdict.PROVED for each in verdicts.values())
    limits = [] if is_all_proved else list(_limits(search, has_failed=bool(failures)))
    limits += [*_unsettled(search, unproved), *proofs.warnings(unproved)]
    # That the search met every value is enough, so to lack a proof as well is no fault.
    why_not = proofs.warnings([r for r in declared.rules if verdicts[r.name] == Verdict.EXHAUSTED])
    return SystemResult(
        verdicts=verdicts,
        failures=failures,
        warnings=warnings + limits + left_out + nearby.warnings,
        skipped=declared.skipped,
        notes=[*nearby.notes, *proofs.notes(declared, unproved), *why_not, *_notes(search)],
        states=len(search.graph),
        reached_pairs=_reached_pairs(search),
        sample=sample,
        seconds=time.perf_counter() - started,
        steps=len(search.graph.outcomes) * len(search.moves),
        is_complete=search.is_exhaustive,
        smells=smelt,
        limits=limits,
        helping_facts=proofs.helping_facts,
        needed_for_proofs=needed_for_proofs(declared),
    )


def _verdict(rule: Rule, holds: bool | None, search: Search, has_fuzzed: bool) -> Verdict:
    if holds:
        return Verdict.EXHAUSTED
    if rule.kind in ("state", "step", "independent"):
        # A search that came to an end leaves the fuzzer's word, if the fuzzer did so too.
        has_searched = search.is_complete or (search.is_of_samples and search.graph.outcomes)
        return Verdict.SAMPLED if has_searched and has_fuzzed else Verdict.UNKNOWN
    return Verdict.SAMPLED if search.holds_of_samples(rule) else Verdict.UNKNOWN


def _unsettled(search: Search, unproved: list[Rule]) -> Iterator[str]:
    for rule in unproved:
        if finding := search.suspected.get(rule.name):
            lead = f"`{rule.name}` is broken, unless a value that was not tried is a way out:"
            yield "\n  ".join([lead, *finding.story()])
        elif rule.kind == "reachable":
            yield f"`{rule.name}` is false of every record that was found."


def _notes(search: Search) -> Iterator[str]:
    declared = search.declared
    if search.is_of_samples:
        how_far = "" if search.is_complete or search.failures else ", and only part of the way"
        yield (
            f"The search took each type at its bounds and around constants{how_far}, so it did not "
            "look for dead ends, unreachable transitions or guards that never matter."
        )
    facts = {name for among in search.inputs.values() for name in among} & declared.facts.keys()
    if facts and any(rule.is_liveness for rule in declared.rules):
        yield possible_for_some(facts)


def possible_for_some(facts: Iterable[str]) -> str:
    return (
        f"An event counts as possible if any answer of {' or '.join(sorted(facts))} allows it, so "
        "no run waits for ever on such an answer."
    )


def _reached_pairs(search: Search) -> list[str]:
    declared, graph = search.declared, search.graph
    firsts = graph.first_of_each(table.name for table in declared.tables[:2])
    return sorted({pair for state in firsts for pair in pairs_of(declared, graph.states[state])})


def _limits(search: Search, has_failed: bool) -> Iterator[str]:
    if search.out_of_bounds:
        names = ", ".join(sorted(search.out_of_bounds))
        yield f"Steps that take {names} outside the listed values were only fuzzed."
    if search.is_complete and not has_failed:
        for transition in search.never_followed:
            yield (
                f"The search never followed {transition}, since it always left the listed values. "
                "List a value that it leads to."
            )
    for reason in search.unrepeatable:
        yield f"Not every result was searched, since {reason}. Make what it depends on a fact."
    for name in search.tested_with_is:
        yield (
            f"Not every result was searched, since `is {name}` can tell equal values apart, and "
            "the search takes them for one. Use `==`, or an enum."
        )
    if not search.is_complete and not has_failed and not search.is_of_samples:
        graph = search.graph
        widest = max(search.declared.fields, key=lambda name: len(graph.first_of_each([name])))
        yield (
            f"The search stopped at {len(graph):,} states, and {widest} had the most values. "
            "Bound it with `values` and `start`, or try --deep."
        )
