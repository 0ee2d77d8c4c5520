"""Searches and fuzzes a user's system, for a verdict on each of its invariants."""

import time
from collections.abc import Iterator

from attrs import evolve, frozen

from ...fsm import DeclarationError
from ...fsm.declared import Declared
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

    def as_json(self) -> Json:
        return super().as_json() | {
            "steps": self.steps,
            "complete": self.is_complete,
            "limits": self.limits,
            **self.smells,
            "skipped_callbacks": [
                {"name": name, "vouched_for": is_vouched_for}
                for name, is_vouched_for in self.skipped.items()
            ],
            "warnings": self.warnings,
            "notes": self.notes,
        }


def check_system(loaded: Loaded, limit: int = MAX_STATES) -> SystemResult:
    started, declared = time.perf_counter(), loaded.declared
    search = Search(declared, limit)
    sample = campaign(SystemTarget(loaded), seconds=600, seed=0, steps=SAMPLE_STEPS)
    search.unrepeatable = unrepeatable(search)
    is_whole = search.is_exhaustive and not search.failures
    holds = {rule.name: search.judge(rule) for rule in declared.rules}
    fuzzed = dict.fromkeys(sample.failure.invariants, sample.failure) if sample.failure else {}
    failures = fuzzed | search.failures  # The search's are the shortest.
    # A search that came to an end leaves the fuzzer's word, if the fuzzer did so too.
    is_sampled = search.is_complete and not sample.failure and CRASH not in failures
    verdicts = {rule.name: _verdict(rule, holds[rule.name], is_sampled) for rule in declared.rules}
    verdicts |= dict.fromkeys(failures, Verdict.VIOLATED)
    # Beyond a failure or a limit, what looks unreachable may not be.
    smelt = smells(search) if is_whole else {kind: [] for kind in SMELLS}
    warnings = [f"{SMELLS[kind]}: {each}" for kind, found in smelt.items() for each in found]
    limits = list(_limits(search, has_failed=bool(failures)))
    nearby = Nearby([], []) if failures else try_nearby(search)
    return SystemResult(
        verdicts=verdicts,
        failures=failures,
        warnings=warnings + limits + omissions(search) + nearby.warnings,
        skipped=declared.skipped,
        notes=nearby.notes,
        states=len(search.graph.states),
        reached_pairs=_reached_pairs(search),
        sample=sample,
        seconds=time.perf_counter() - started,
        steps=len(search.graph.outcomes) * len(search.moves),
        is_complete=search.is_exhaustive,
        smells=smelt,
        limits=limits,
    )


def _verdict(rule: Rule, holds: bool | None, is_sampled: bool) -> Verdict:
    if holds:
        return Verdict.EXHAUSTED
    is_fuzzed = rule.kind in ("state", "step", "independent")
    return Verdict.SAMPLED if is_sampled and is_fuzzed else Verdict.UNKNOWN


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
    if not search.is_complete and not has_failed:
        graph = search.graph
        widest = max(search.declared.fields, key=lambda name: len(graph.first_of_each([name])))
        yield (
            f"The search stopped at {len(graph):,} states, and {widest} had the most values. "
            "Bound it with `values` and `start`, or try --deep."
        )


def guards_behind(declared: Declared, limit: int = 20_000) -> dict[str, list[str]]:
    """For each invariant, the guards without any one of which it would break."""
    needed: dict[str, list[str]] = {rule.name: [] for rule in declared.rules}
    already = _broken(declared, limit)
    for table in declared.tables:
        edges = table.edges
        for event, label in dict.fromkeys((e.event, g.label) for e in edges for g in e.guards):
            fewer = [
                evolve(e, guards=tuple(g for g in e.guards if (e.event, g.label) != (event, label)))
                for e in edges
            ]
            table.load(tuple(fewer))
            try:
                broken = _broken(declared, limit) - already - {CRASH}
            except DeclarationError:  # The guard keeps the system from code that cannot be run.
                broken = set()
            finally:
                table.load(edges)
            for name in broken:
                needed[name].append(f"{label} on {event}")
    return needed


def _broken(declared: Declared, limit: int) -> set[str]:
    search = Search(declared, limit)
    return {rule.name for rule in declared.rules if search.judge(rule) is False}
