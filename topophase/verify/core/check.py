"""Runs the search, the proofs and a short fuzz, and weighs them into a verdict per invariant."""

import operator
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product

from attrs import evolve, frozen

from ...invariants.catalogue import BY_SUBJECT
from ...invariants.subjects import Call
from ...models.rows import RecordType
from ...models.states import Invariant, Phase, Tier
from ..campaign import Report
from ..findings import Finding, Json
from ..parallel import in_order
from ..results import CheckResult
from ..verdicts import Verdict
from .fuzzing.differential import replay
from .fuzzing.target import fuzz
from .proofs import CLAIMS, Claim, Proof, prove
from .proofs.coverage import OUTSIDE, TRUSTED, uncovered
from .search import Exploration, Universe, explore

SAMPLE_STEPS = 3000
# These are about calls on a real store, which the search does not make.
_BEYOND_SEARCH = {invariant for invariant, _ in BY_SUBJECT[Call]}
_ALL_PAIRS = set(product((RecordType.OBSERVATION, RecordType.CANDIDATE), Phase, Tier))


@frozen(kw_only=True)
class CoreResult(CheckResult):
    explorations: list[Exploration]
    proofs: list[Proof]
    unreached_pairs: list[str]

    @property
    def commuting(self) -> int:
        """In how many cases a phase step and a tier step were seen to commute."""
        return sum(each.commuting for each in self.explorations)

    def proved_of(self, invariant: str) -> list[str]:
        """The parts of the engine that its claims are about, if they were all proved."""
        if not _all_proved(invariant, self.proofs):
            return []
        return list(dict.fromkeys(claim.of for claim in CLAIMS if claim.about == invariant))

    def not_proved(self, invariant: str) -> list[str]:
        """Its predicates that no proof covers."""
        return uncovered(invariant, _proved(self.proofs))

    def limits(self) -> dict[str, list[str]]:
        """What a verdict of `proved` rests on, and what it leaves out."""
        if not self.proofs:
            return {"trusted": [], "outside": [], "bounded": []}
        bounded = [
            f"{', '.join(each.__name__ for each in claim.explains) or claim.name}: {claim.only_for}"
            for claim in _proved(self.proofs)
            if claim.only_for
        ]
        return {"trusted": list(TRUSTED), "outside": list(OUTSIDE), "bounded": bounded}

    def as_json(self) -> Json:
        universes = {
            each.universe.name: {
                "bounds": each.universe.bounds,
                "states": each.states,
                "steps": each.transitions,
                "complete": each.failure is None,
            }
            for each in self.explorations
        }
        return super().as_json() | {
            "commuting": self.commuting,
            "unreached_pairs": self.unreached_pairs,
            "universes": universes,
            "proof_limits": self.limits(),
        }

    def _invariant_as_json(self, name: str) -> Json:
        proofs = [
            {
                "claim": each.claim.words,
                "of": each.claim.of,
                "verdict": each.verdict,
                "by": each.claim.method,
                "only_for": each.claim.only_for,
            }
            for each in _proofs_of(name, self.proofs)
        ]
        return super()._invariant_as_json(name) | {
            "proved_of": self.proved_of(name),
            "not_proved": self.not_proved(name),
            "proofs": proofs,
        }


def check(
    universes: Sequence[Universe],
    claims: Sequence[Claim],
    workers: int = 1,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> CoreResult:
    started = time.perf_counter()
    # The claims are short, and come last so that the workers end together.
    tasks: list[Callable[[], Exploration | Report | Proof]] = [
        partial(fuzz, seconds=600, steps=SAMPLE_STEPS),
        *(partial(search, universe) for universe in universes),
        *(partial(prove, claim) for claim in claims),
    ]
    done: list[object] = []
    for result in in_order(operator.call, tasks, workers):
        done.append(result)
        progress(len(done), len(tasks))
    explorations = [each for each in done if isinstance(each, Exploration)]
    proofs = [each for each in done if isinstance(each, Proof)]
    (sample,) = [each for each in done if isinstance(each, Report)]
    return weigh(explorations, proofs, sample, time.perf_counter() - started)


def weigh(
    explorations: list[Exploration], proofs: list[Proof], sample: Report, seconds: float
) -> CoreResult:
    """Give each invariant the strongest verdict that this evidence bears out."""
    failures = _shortest_by_invariant([*(each.failure for each in explorations), sample.failure])
    reached = {pair for each in explorations for pair in each.pairs}
    unreached = sorted(f"{type} {phase}/{tier}" for type, phase, tier in _ALL_PAIRS - reached)
    # A search stops at its first failure, and then says nothing about the other invariants.
    searched = not any(each.failure for each in explorations)

    # One counterexample shows a fault somewhere, and the proofs trust too much to say where not.
    is_refuted = any(proof.verdict == Verdict.VIOLATED for proof in proofs)
    may_prove = not (failures or is_refuted or unreached)

    def verdict(invariant: Invariant) -> Verdict:
        own = {proof.verdict for proof in proofs if proof.claim.about == invariant}
        too_few_pairs = invariant == Invariant.INDEPENDENCE and searched and unreached
        if invariant in failures or Verdict.VIOLATED in own or too_few_pairs:
            return Verdict.VIOLATED
        # A claim that many invariants share matters only to those that it would have helped prove.
        is_provable = not uncovered(invariant, CLAIMS)
        has_gap = any(proof.verdict != Verdict.PROVED for proof in _proofs_of(invariant, proofs))
        if Verdict.UNKNOWN in own or (is_provable and has_gap):
            return Verdict.UNKNOWN
        if invariant in _BEYOND_SEARCH or not searched:
            return Verdict.UNKNOWN if sample.failure else Verdict.SAMPLED
        if may_prove and is_provable and _all_proved(invariant, proofs):
            return Verdict.PROVED
        return Verdict.EXHAUSTED

    warnings = [
        f"{each.verdict}: {each.claim.words} {each.detail}"
        for each in proofs
        if each.verdict != Verdict.PROVED
    ]
    if not failures:
        warnings += [f"never reached: {pair}" for pair in unreached]
    return CoreResult(
        verdicts={str(invariant): verdict(invariant) for invariant in Invariant},
        failures=failures,
        warnings=warnings,
        states=sum(each.states for each in explorations),
        reached_pairs=sorted({f"{phase}/{tier}" for _, phase, tier in reached}),
        sample=sample,
        seconds=seconds,
        explorations=explorations,
        proofs=proofs,
        unreached_pairs=unreached,
    )


def _shortest_by_invariant(found: list[Finding | None]) -> dict[str, Finding]:
    longest_first = sorted(filter(None, found), key=lambda each: -len(each.steps))
    return {invariant: finding for finding in longest_first for invariant in finding.invariants}


def _proofs_of(invariant: str, proofs: list[Proof]) -> list[Proof]:
    return [proof for proof in proofs if proof.claim.supports(invariant)]


def _proved(proofs: list[Proof]) -> list[Claim]:
    return [proof.claim for proof in proofs if proof.verdict == Verdict.PROVED]


def _all_proved(invariant: str, proofs: list[Proof]) -> bool:
    """A claim that was not run counts against it, since the others may rest on that one."""
    proved = _proved(proofs)
    return all(claim in proved for claim in CLAIMS if claim.supports(invariant))


def search(universe: Universe, depth: int | None = None) -> Exploration:
    """Explore, and give a counterexample the tape that shows it on a real store, if one does."""
    exploration = explore(universe, depth)
    failure = exploration.failure
    if failure and (replayed := replay([*failure.steps, *filter(None, [failure.probe])], "ram")):
        return evolve(exploration, failure=evolve(failure, tape=replayed.tape))
    return exploration


def shortest_failure(universes: Sequence[Universe]) -> Finding | None:
    """The shortest counterexample in any of these universes. Looking near first is quicker."""
    for depth in (2, 4, 6, None):
        found = [each for universe in universes if (each := search(universe, depth).failure)]
        if found:
            return min(found, key=lambda finding: len(finding.steps))
    return None
