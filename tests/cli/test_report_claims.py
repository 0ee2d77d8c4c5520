"""What the review page claims, and how large it gets. These need no browser."""

import html
import re
from pathlib import Path

import attrs
import pytest

from topophase.cli.subjects import subject_at
from topophase.verify.core import driving
from topophase.verify.review.change import Change
from topophase.verify.review.report import Evidence, explore, page
from topophase.verify.review.report.driving import exploring
from topophase.verify.review.report.sections.drive import drive

EXAMPLES = Path(__file__).parents[2] / "examples"
LARGE = """
from attrs import evolve, frozen
from statemachine import State, StateMachine
from topophase.fsm import System

@frozen
class Log:
    text: str = ""
    mode: str = "on"

class Open(StateMachine):
    on = State(initial=True)
    add = on.to.itself()

wordy = System(
    Log,
    machines={"mode": Open},
    arguments={"add": {"word": ["a" * 300, "b" * 300]}},
    effects={"add": lambda log, word: evolve(log, text=log.text + word)},
)
choosy = System(
    Log,
    machines={"mode": Open},
    arguments={"add": {"a": range(30), "b": range(30)}},
)
"""
# By hand, since to generate it is to search the system.
SPEC = {"machines": {"mode": {"states": ["on"], "transitions": []}}, "invariants": {}}


@pytest.fixture(autouse=True)
def _unhurried(monkeypatch, in_process):
    monkeypatch.setattr(exploring, "MAX_SECONDS", 600)


def explored(name):
    Path("large.py").write_text(LARGE)
    subject = subject_at(f"large.py:{name}")
    return explore(subject.runnable(), SPEC)


@pytest.fixture
def evidence():
    """Of the orders with any amounts, with verdicts that a test can replace."""
    subject = subject_at(f"{EXAMPLES}/any_orders.py:orders")
    target = subject.fuzz_target().tally()
    fuzzed = {"failure": None, "steps": 0, "untaken_transitions": [], "guards": {}}
    fuzzed |= {"transitions": target.transitions, "pairs": target.pairs}
    results = {name: result("proved") for name in subject.spec["invariants"]}
    checked = {"invariants": results, "states": 1, "reached_pairs": []}
    return Evidence(
        subject.spec, checked, fuzzed, {}, [], graph=explore(subject.runnable(), subject.spec)
    )


def result(verdict):
    return {"verdict": verdict, "counterexample": None}


def text(evidence, part):
    """The words of the header or of a section."""
    pattern = "<header>.*?</header>" if part == "header" else f'<section id="{part}">.*?</section>'
    found = re.search(pattern, page(evidence), re.DOTALL)[0]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", found)).split())


def test_large_values_are_cut_by_their_bytes(evidence):
    graph = explored("wordy")
    assert "limit of 600 KB" in graph.cuts[0]
    assert 600_000 < len(page(attrs.evolve(evidence, graph=graph))) < 700_000


@pytest.mark.parametrize(("limit", "words"), [("MAX_STEPS", "0 steps"), ("MAX_SECONDS", "0 sec")])
def test_steps_and_time_are_limited(monkeypatch, limit, words):
    monkeypatch.setattr(exploring, limit, 0)
    graph = explored("wordy")
    assert f"limit of {words}" in graph.cuts[0]
    assert graph.steps <= 2


def test_an_event_with_too_many_choices_says_so():
    graph = explored("choosy")
    [(_, [event], _)] = graph.states
    _, steps, is_whole = graph.pool[event]
    assert (len(steps), is_whole) == (200, False)
    assert graph.cuts == ["`add` has more choices than the 200 that were taken in a state."]


def test_a_sequence_that_does_not_fit_says_so(evidence):
    side = {"fields": {"text": "a" * 200_000}, "active": {}}
    change = Change("data", "it differs", trace=[{"call": "start", "old": side, "new": side}])
    changed = attrs.evolve(evidence, old=evidence.spec, changes=(change,))
    assert "no room in this page" in text(changed, "changes")
    assert len(page(changed)) < 100_000


def test_proofs_are_shown_with_their_helping_facts(evidence):
    evidence.checked["helping_facts"] = ["total >= 1"]
    evidence.warnings.extend(["Helping facts, which were found and proved:\n  total >= 1", "Mind"])
    assert re.search("Helping facts.* total >= 1", text(evidence, "invariants"))
    assert text(evidence, "header").endswith("fuzzed steps Mind")
    assert "holds for every value" in text(evidence, "bounds")
    assert "say nothing" not in text(evidence, "bounds")
    assert "driven on a few samples of it: field total" in text(evidence, "drive")


def test_the_headline_agrees_with_the_table(evidence):
    results = evidence.checked["invariants"]
    assert "4 hold" in text(evidence, "header")
    results["never_overpaid"] = result("sampled")
    assert "3 of 4 hold" in text(evidence, "header")
    results |= {name: result("sampled") for name in results}
    assert "hold" not in text(evidence, "header")

    evidence.fuzzed["failure"] = {
        "invariants": ["never_overpaid", "refunded_never_ships"],
        "steps": [],
        "states": [{"total": 1}],
        "story": ["start: total=1", "expected", "got"],
        "expected": "No more is refunded than was paid.",
        "got": "it is false",
    }
    assert "2 broken" in text(evidence, "header")
    assert text(evidence, "invariants").count("violated") == 2


def test_independence_is_not_claimed_if_a_tier_step_moves_the_phase(evidence, monkeypatch):
    class Coupled(driving.RunnableCore):
        """The engine refuses such a write, so the fault is planted in what is read of it."""

        def active(self, state):
            active = super().active(state)
            return active | {"phase": ["dispersed"]} if active["tier"] == ["cold"] else active

    monkeypatch.setattr(exploring, "MAX_STEPS", 20)
    spec = subject_at("core").written_spec()
    for runnable, are_independent in [(driving.RunnableCore(), True), (Coupled(), False)]:
        of_core = attrs.evolve(evidence, spec=spec, graph=explore(runnable, spec))
        assert drive(of_core).are_independent == are_independent
