"""How the evidence is weighed. The command's own test runs the whole check on the sound engine."""

import pytest
from attrs import evolve

from topophase import Invariant
from topophase.cli.subjects.core import CoreSubject
from topophase.invariants import preconditions
from topophase.invariants.catalogue import BY_SUBJECT
from topophase.invariants.subjects import Linked, Prompt, Read, Replaced, Step, Stored
from topophase.models.rows import Row
from topophase.verify.core.check import check, search, weigh
from topophase.verify.core.findings import MemoryFinding
from topophase.verify.core.mutation.patching import rewritten
from topophase.verify.core.mutation.running import MUTANTS
from topophase.verify.core.proofs import CLAIMS, Proof, prove
from topophase.verify.verdicts import Verdict

CLAIM = {claim.name: claim for claim in CLAIMS}
PROVED = {"forget", "staleness", "restoration", "transition", "independence"}


@pytest.fixture(scope="module")
def earlier_results():
    return []


@pytest.fixture
def weighed(nine_pairs, earlier_results):
    """The result of a small search, as if every claim but those given had been proved."""
    if not earlier_results:
        earlier_results.append(check([nine_pairs], []))
    (searched,) = earlier_results

    def weighed(*others, without=None, failure=None):
        proofs = {claim.name: Proof(claim, Verdict.PROVED, "") for claim in CLAIMS}
        proofs |= {proof.claim.name: proof for proof in others}
        proofs.pop(without, None)
        sample = evolve(searched.sample, failure=failure)
        return weigh(searched.explorations, list(proofs.values()), sample, 0)

    weighed.unproved = searched
    return weighed


def proved(result):
    return {name for name, verdict in result.verdicts.items() if verdict == "proved"}


def test_proved_needs_every_claim_that_supports_it(weighed):
    assert proved(weighed()) == PROVED
    assert proved(weighed.unproved) == set()
    assert weighed().verdicts["atomicity"] == "sampled"
    for claim in CLAIMS:
        supported = {name for name in PROVED if claim.supports(name)}
        assert proved(weighed(without=claim.name)) == PROVED - supported
        unsettled = weighed(Proof(claim, Verdict.UNKNOWN, ""))
        assert proved(unsettled) == PROVED - supported
        assert {unsettled.verdicts[name] for name in supported} <= {"unknown"}


def test_any_counterexample_costs_every_proof(weighed):
    elsewhere = MemoryFinding(Invariant.ORDERING, "one thing", "another", ())
    assert proved(weighed(failure=elsewhere)) == set()
    for claim in CLAIMS:
        refuted = weighed(Proof(claim, Verdict.VIOLATED, ""))
        assert proved(refuted) == set()
        assert refuted.weaker_than(Verdict.SAMPLED), "the command must fail"


def test_a_new_predicate_is_not_proved_until_a_claim_covers_it(weighed, monkeypatch):
    def is_new(it):
        return True

    for subject in (Step, Stored, Linked, Replaced, Read, Prompt):
        with monkeypatch.context() as patch:
            patch.setitem(BY_SUBJECT, subject, [*BY_SUBJECT[subject], (Invariant.FORGET, is_new)])
            result = weighed()
            assert result.verdicts["forget"] == "exhausted"
            assert result.as_json()["invariants"]["forget"]["not_proved"] == ["is_new"]


def test_a_fault_in_how_a_fact_is_worked_out_is_not_called_proved(weighed):
    with rewritten(Row.in_window, "not is_early(self.valid_from, now) and ", ""):
        assert weighed(prove(CLAIM["thawing_is_guarded"])).verdicts["restoration"] == "violated"
    with rewritten(preconditions.said, "strip()", 'strip(" ")'):
        result = weighed(*(prove(claim) for claim in CLAIMS if claim.about == "uncertainty"))
    assert result.verdicts["uncertainty"] == "exhausted"
    assert result.proved_of("uncertainty") == ["guards"]


def test_the_terminal_says_what_is_not_proved(weighed, capsys):
    CoreSubject().show_check(weighed())
    shown = " ".join(capsys.readouterr().out.split())
    assert "uncertainty exhausted guards proved; not " in shown
    assert "take on trust that: - storage gives back" in shown
    assert "trails_are_laid: a record with two links" in shown


def test_a_search_that_stopped_early_exhausts_nothing(nine_pairs, weighed):
    with MUTANTS["forget skips old versions"].plant():
        checked = weigh([search(nine_pairs)], [], weighed.unproved.sample, 0)
    assert checked.verdicts[Invariant.FORGET] == "violated"
    assert checked.verdicts[Invariant.CONSENT] == "sampled"
    assert checked.failures[Invariant.FORGET].tape


def test_independence_needs_all_nine_pairs(weighed):
    assert weighed.unproved.verdicts[Invariant.INDEPENDENCE] == "exhausted"
    (explored,) = weighed.unproved.explorations
    explored = evolve(explored, pairs={pair for pair in explored.pairs if pair.tier != "cold"})
    checked = weigh([explored], [], weighed.unproved.sample, 0)
    assert checked.verdicts[Invariant.INDEPENDENCE] == "violated"
