"""Searches and fuzzes a user's system, for a verdict on each of its invariants."""

import time
from collections.abc import Iterator

from attrs import evolve, frozen

from ...fsm.declared import Declared
from ..campaign import Report, campaign
from ..findings import Finding, Json
from ..verdicts import Verdict
from .fuzzing import SystemTarget, pair_of
from .loading import Loaded
from .search import MAX_STATES, Search
from .smells import smells
from .walk import CRASH

SAMPLE_STEPS = 2000
SMELLS = {
    "dead_ends": "dead end",
    "unreachable_transitions": "unreachable transition",
    "idle_guards": "guard that never matters",
}


@frozen
class CheckedSystem:
    search: Search
    sample: Report
    verdicts: dict[str, Verdict]
    failures: dict[str, Finding]
    smells: Json
    seconds: float

    def findings(self) -> list[Finding]:
        return list({id(finding): finding for finding in self.failures.values()}.values())

    def warnings(self) -> list[str]:
        smelt = [f"{SMELLS[kind]}: {each}" for kind, found in self.smells.items() for each in found]
        return [*smelt, *self.limits()]

    def limits(self) -> Iterator[str]:
        """Where the search stopped short."""
        search = self.search
        if search.out_of_bounds:
            names = ", ".join(sorted(search.out_of_bounds))
            yield f"Steps that take {names} outside the listed values were only fuzzed."
        if not search.is_complete and not self.failures:
            states, declared = search.graph.states, search.declared
            widest = max(declared.fields, key=lambda name: len({getattr(r, name) for r in states}))
            yield (
                f"The search stopped at {len(states):,} states, and {widest} had the most values. "
                "Bound it with `values` and `start`, or try --deep."
            )

    def problems(self, strict: bool) -> list[str]:
        lines = [
            line for f in self.findings() for line in (f"{f.invariant} is broken by:", *f.story())
        ]
        if not lines and (unsure := [n for n, v in self.verdicts.items() if v == Verdict.UNKNOWN]):
            return [f"unknown: {', '.join(unsure)}", *self.warnings()]
        return lines + self.warnings() * strict

    def as_json(self) -> Json:
        graph = self.search.graph
        return {
            "states": len(graph.states),
            "steps": sum(map(len, graph.outcomes)),
            "complete": self.search.is_complete,
            "limits": list(self.limits()),
            "seconds": round(self.seconds, 3),
            "sampled_steps": self.sample.steps,
            "reached_pairs": sorted(
                {pair_of(self.search.declared, record) for record in graph.states}
            ),
            **self.smells,
            "invariants": {
                name: {
                    "verdict": verdict,
                    "counterexample": self.failures[name].as_json()
                    if name in self.failures
                    else None,
                }
                for name, verdict in self.verdicts.items()
            },
        }


def check_system(loaded: Loaded, limit: int = MAX_STATES) -> CheckedSystem:
    started, declared = time.perf_counter(), loaded.declared
    search = Search(declared, limit)
    is_whole = search.is_complete and not search.failures
    holds = {rule.name: search.judge(rule) for rule in declared.rules}
    sample = campaign(SystemTarget(loaded), seconds=600, seed=0, steps=SAMPLE_STEPS)
    fuzzed = dict.fromkeys(sample.failure.invariants, sample.failure) if sample.failure else {}
    failures = fuzzed | search.failures
    verdicts = {
        name: Verdict.EXHAUSTED if held else Verdict.UNKNOWN for name, held in holds.items()
    } | dict.fromkeys(failures, Verdict.VIOLATED)
    # Beyond a failure or a limit, what looks unreachable may not be.
    found = smells(search) if is_whole else {kind: [] for kind in SMELLS}
    return CheckedSystem(search, sample, verdicts, failures, found, time.perf_counter() - started)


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
            finally:
                table.load(edges)
            for name in broken:
                needed[name].append(f"{label} on {event}")
    return needed


def _broken(declared: Declared, limit: int) -> set[str]:
    search = Search(declared, limit)
    return {rule.name for rule in declared.rules if search.judge(rule) is False}
