"""Each checker is seen to catch a fault. The command's own test runs them on the sound engine."""

import pytest

from topophase import Invariant
from topophase.memory import policy
from topophase.memory.decide import draft, phases, records
from topophase.verify.core.check import check, shortest_failure, weigh
from topophase.verify.core.mutation.patching import rewritten
from topophase.verify.core.mutation.running import MUTANTS
from topophase.verify.core.proofs import CLAIMS, prove
from topophase.verify.core.search import DEEP, DEFAULT, explore

UNIVERSES = {universe.name: universe for universe in DEFAULT}
CLAIM = {claim.test.__name__: claim for claim in CLAIMS}


@pytest.mark.parametrize(
    ("name", "invariant", "length"),
    [
        ("propagation stops after one hop", "staleness", 4),
        ("forget skips old versions", "forget", 3),
        ("going cold disperses", "independence", 3),
        ("a correction loses track of old quotes", "forget", 3),
        ("expiry is off by one", "validity", 2),
        ("the policy hides warm text", "availability", 2),
        ("a quote outlives a correction", "staleness", 3),
        ("being overtaken stops at the first quote", "staleness", 3),
        ("a quote keeps its consent", "consent", 3),
        ("a context shows what is overtaken", "staleness", 3),
        ("an old turn comes without the new fact", "staleness", 3),
        ("a view drops the doubts under it", "ordering", 5),
        ("drop names_falsifier on crystallize", "uncertainty", 3),
    ],
)
def test_the_search_finds_the_shortest_counterexample(name, invariant, length):
    with MUTANTS[name].plant():
        failure = shortest_failure(DEFAULT)
    assert invariant in failure.invariants
    assert len(failure.steps) == length


def test_the_search_finds_a_counterexample_of_seven_steps():
    with MUTANTS["rejection misses a twin"].plant():
        failure = shortest_failure([UNIVERSES["rejections"]])
    assert (failure.invariant, len(failure.steps)) == ("rejection", 7)


def test_the_search_notices_a_phase_step_refused_for_its_tier(nine_pairs):
    old, new = (
        "in_window=row.in_window(draft.now)",
        "in_window=row.in_window(draft.now) and row.tier != 'cold'",
    )
    with rewritten(phases.crystallize, old, new):
        failure = explore(nine_pairs).failure
    assert failure.invariant == "independence"
    assert failure.steps[-1]["op"] == "crystallize"


def test_the_search_notices_a_record_that_cannot_be_forgotten():
    with rewritten(
        records.forget, "erase(draft, row)", "draft.find(ids[0]).version == 1 and erase(draft, row)"
    ):
        failure = explore(UNIVERSES["quotes"]).failure
    assert (failure.invariant, failure.got) == ("forget", "it still there")


@pytest.mark.parametrize("universe", DEFAULT + DEEP, ids=lambda universe: universe.name)
def test_a_universe_can_forget_whatever_it_creates(universe):
    forgettable = {step["id"] for step in universe.steps if step["op"] == "forget"}
    assert {
        step.get("new_id", step["id"]) for step in universe.steps if "id" in step
    } == forgettable


@pytest.mark.parametrize(
    ("claim", "fault"),
    [
        ("forgotten_is_unreadable", lambda: rewritten(policy.access, "Status.FORGOTTEN", "None")),
        ("untimely_is_unreadable", MUTANTS["expiry is off by one"].plant),
        ("unblocked_is_readable", MUTANTS["the policy hides warm text"].plant),
        ("unconsented_is_unreadable", MUTANTS["the policy takes retrieve for present"].plant),
        ("consent_never_grows", lambda: rewritten(policy.consent_within, "&", "|")),
        ("restore_is_guarded", MUTANTS["drop restores_with_consent on to_warm"].plant),
        ("insights_are_hedged", MUTANTS["drop names_falsifier on crystallize"].plant),
        ("phase_step_keeps_tier", lambda: rewritten(draft.along, "(row, ", "(row, tier='hot', ")),
    ],
)
def test_a_proof_fails_when_the_code_is_wrong(claim, fault):
    with fault():
        proof = prove(CLAIM[claim])
    assert proof.verdict == "violated"
    assert proof.detail.startswith("false when calling")


def test_verdicts_claim_no_more_than_was_shown(monkeypatch):
    monkeypatch.setattr("topophase.verify.core.check.SAMPLE_STEPS", 100)
    checked = check(
        [UNIVERSES["claims"]], [CLAIM["restore_is_guarded"], CLAIM["stale_is_absorbing"]]
    )
    assert checked.verdicts[Invariant.RESTORATION] == "proved"
    assert checked.verdicts[Invariant.STALENESS] == "exhausted"
    assert checked.verdicts[Invariant.UNCERTAINTY] == "exhausted"
    assert checked.verdicts[Invariant.ATOMICITY] == "sampled"
    assert checked.verdicts[Invariant.INDEPENDENCE] == "violated", "no universe has the nine pairs"
    timed_out = prove(CLAIM["unblocked_is_readable"], timeout=0.01)
    assert (
        weigh(checked.explorations, [timed_out], checked.sample, 0).verdicts[Invariant.AVAILABILITY]
        == "unknown"
    )


def test_a_search_that_stopped_early_exhausts_nothing():
    with MUTANTS["forget skips old versions"].plant():
        checked = check([UNIVERSES["quotes"]], [])
    assert checked.verdicts[Invariant.FORGET] == "violated"
    assert checked.verdicts[Invariant.CONSENT] == "unknown"
    assert checked.failures[Invariant.FORGET].tape
