"""Runs the search, the proofs and a short fuzz, and weighs them into a verdict per invariant."""

import operator
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any

from attrs import evolve, frozen

from ...invariants.catalogue import BY_SUBJECT
from ...invariants.subjects import Call
from ...models.rows import RecordType
from ...models.states import Invariant, Phase, Tier
from ..campaign import Report
from ..findings import Finding, Json
from ..parallel import in_order
from ..verdicts import Verdict
from .fuzzing import fuzz
from .fuzzing.differential import replay
from .proofs import Claim, Proof, prove
from .search import Exploration, Universe, explore

SAMPLE_STEPS = 1500
# Guards, tables and the read policy decide these alone. The rest also depend on propagation or
# on storage, which no proof covers, so a proved part does not make them proved.
_DECIDED_BY_PROVED_CODE = {Invariant.RESTORATION, Invariant.TRANSITION, Invariant.UNCERTAINTY}
# These are about calls on a real store, which the search does not make.
_BEYOND_SEARCH = {invariant for invariant, _ in BY_SUBJECT[Call]}
_ALL_PAIRS = set(product((RecordType.OBSERVATION, RecordType.CANDIDATE), Phase, Tier))


@frozen
class Checked:
    explorations: list[Exploration]
    proofs: list[Proof]
    sample: Report
    seconds: float

    @property
    def states(self) -> int:
        return sum(each.states for each in self.explorations)

    @property
    def unreached_pairs(self) -> list[str]:
        reached = set().union(*(each.pairs for each in self.explorations))
        return sorted(f"{type} {phase}/{tier}" for type, phase, tier in _ALL_PAIRS - reached)

    def failures(self) -> dict[str, Finding]:
        """The shortest counterexample to each invariant that has one."""
        found = [each.failure for each in self.explorations] + [self.sample.failure]
        longest_first = sorted(filter(None, found), key=lambda each: -len(each.steps))
        return {invariant: finding for finding in longest_first for invariant in finding.invariants}

    def findings(self) -> list[Finding]:
        return list({each.invariant: each for each in self.failures().values()}.values())

    def warnings(self) -> list[str]:
        open_proofs = [each for each in self.proofs if each.verdict != Verdict.PROVED]
        unreached = [] if self.failures() else self.unreached_pairs
        return [
            *(f"{each.verdict}: {each.claim.words} {each.detail}" for each in open_proofs),
            *(f"never reached: {pair}" for pair in unreached),
        ]

    def proofs_of(self, invariant: Invariant) -> list[Proof]:
        return [proof for proof in self.proofs if proof.claim.invariant == invariant]

    def verdict(self, invariant: Invariant) -> Verdict:
        proofs = {proof.verdict for proof in self.proofs_of(invariant)}
        # A search stops at its first failure, and then says nothing about the other invariants.
        searched = not any(each.failure for each in self.explorations)
        too_few_pairs = invariant == Invariant.INDEPENDENCE and searched and self.unreached_pairs
        if invariant in self.failures() or Verdict.VIOLATED in proofs or too_few_pairs:
            return Verdict.VIOLATED
        if Verdict.UNKNOWN in proofs:
            return Verdict.UNKNOWN
        if invariant in _BEYOND_SEARCH or not searched:
            return Verdict.UNKNOWN if self.sample.failure else Verdict.SAMPLED
        is_proved = proofs and invariant in _DECIDED_BY_PROVED_CODE
        return Verdict.PROVED if is_proved else Verdict.EXHAUSTED

    def proved_of(self, invariant: Invariant) -> list[str]:
        proved = [each for each in self.proofs_of(invariant) if each.verdict == Verdict.PROVED]
        return list(dict.fromkeys(proof.claim.of for proof in proved))

    def as_json(self) -> Json:
        failures = self.failures()
        return {
            "states": self.states,
            "seconds": round(self.seconds, 3),
            "sampled_steps": self.sample.steps,
            "commuting": sum(each.commuting for each in self.explorations),
            "unreached_pairs": self.unreached_pairs,
            "reached_pairs": sorted({f"{p}/{t}" for e in self.explorations for _, p, t in e.pairs}),
            "universes": {
                each.universe.name: {
                    "bounds": each.universe.bounds,
                    "states": each.states,
                    "steps": each.transitions,
                    "complete": each.failure is None,
                }
                for each in self.explorations
            },
            "invariants": {
                str(invariant): {
                    "verdict": self.verdict(invariant),
                    "proved_of": self.proved_of(invariant),
                    "proofs": [
                        {"claim": each.claim.words, "of": each.claim.of, "verdict": each.verdict}
                        for each in self.proofs_of(invariant)
                    ],
                    "counterexample": failures[invariant].as_json()
                    if invariant in failures
                    else None,
                }
                for invariant in Invariant
            },
        }


def check(
    universes: Sequence[Universe],
    claims: Sequence[Claim],
    workers: int = 1,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Checked:
    started = time.perf_counter()
    tasks: list[Callable[[], Any]] = [
        *(partial(search, universe) for universe in universes),
        partial(fuzz, seconds=600, steps=SAMPLE_STEPS),
        *(partial(prove, claim) for claim in reversed(claims)),  # The slowest are last.
    ]
    done: list[Any] = []
    for result in in_order(operator.call, tasks, workers):
        done.append(result)
        progress(len(done), len(tasks))
    split = len(universes)
    return Checked(done[:split], done[:split:-1], done[split], time.perf_counter() - started)


def search(universe: Universe, depth: int | None = None) -> Exploration:
    """Explore, and give a counterexample the tape that shows it on a real store, if one does."""
    exploration = explore(universe, depth)
    failure = exploration.failure
    if failure and (replayed := replay(list(failure.steps), "ram")):
        return evolve(exploration, failure=evolve(failure, tape=replayed.tape))
    return exploration


def shortest_failure(universes: Sequence[Universe]) -> Finding | None:
    """The shortest counterexample in any of these universes. Looking near first is quicker."""
    for depth in (2, 4, 6, None):
        found = [each for universe in universes if (each := search(universe, depth).failure)]
        if found:
            return min(found, key=lambda finding: len(finding.steps))
    return None
