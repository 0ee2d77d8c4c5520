"""The search is seen to catch faults, and its universes to bring every two operations together."""

from functools import partial
from itertools import permutations
from typing import get_args

import pytest

from topophase.invariants import preconditions
from topophase.memory import calls, policy
from topophase.memory.decide import phases, records, succession
from topophase.models.operations import Operation
from topophase.models.rows import Row
from topophase.verify.core.check import shortest_failure
from topophase.verify.core.fuzzing.differential import replay
from topophase.verify.core.mutation.patching import rewritten, without_commit_checks
from topophase.verify.core.mutation.running import MUTANTS
from topophase.verify.core.search import DEEP, DEFAULT, Universe, explore, generated, memo, steps

UNIVERSES = {universe.name: universe for universe in DEFAULT}
TABLE = {
    operation: listed
    for table in (generated.IN_EVERY_UNIVERSE, *generated.FAMILIES.values())
    for operation, listed in table.items()
}
# In this order only. Each of these pairs meets the other way round.
CANNOT_MEET = {
    ("reject", later): "A rejected candidate takes no phase step, and the table has one candidate."
    for later in ("assemble", "crystallize", "reopen", "disperse")
}


def shows_on_a_real_store(failure):
    """A commit's checks show a fault that is still hidden in the rows, but hide a dropped guard."""
    listed = [*failure.steps, *filter(None, [failure.probe])]
    with without_commit_checks():
        unchecked = replay(listed, "ram")
    return (unchecked or replay(listed, "ram")) is not None


def left_out_of_the_table():
    writes = {call.name for call in calls.CALLS if call.effect == calls.Effect.WRITE}
    with_steps = {name for name in TABLE if any(step["op"] == name for step in TABLE[name])}
    return ({*calls.RULES, "clock"} | (writes - generated.OUTSIDE.keys())) - with_steps


def test_every_write_is_in_the_table_or_is_said_to_be_outside():
    assert left_out_of_the_table() == set()
    assert TABLE.keys() == {operation.name for operation in get_args(Operation)} | {"clock"}
    without_rule = {c.name for c in calls.CALLS if c.effect == calls.Effect.WRITE and not c.rule}
    assert generated.OUTSIDE.keys() == without_rule


def test_a_new_write_is_missed(monkeypatch):
    monkeypatch.setitem(calls.RULES, "merge", records.relate)
    monkeypatch.setattr(calls, "CALLS", (*calls.CALLS, calls.Call("merge_all", calls.Effect.WRITE)))
    assert left_out_of_the_table() == {"merge", "merge_all"}


def test_every_two_operations_meet_in_the_generated_universes():
    # What meets in a few steps meets in the whole universe, and the default check explores that.
    explorations = [explore(each, depth=6) for each in DEFAULT if "-" in each.name]
    assert [each.failure for each in explorations] == [None] * 10
    met = {pair for each in explorations for pair in each.met}
    assert set(permutations([*calls.RULES, "clock"], 2)) - met == CANNOT_MEET.keys()


def test_steps_that_are_refused_idle_or_about_unlinked_records_do_not_meet():
    listed = steps.with_forgetting(
        *(steps.observe("a"), steps.observe("b"), steps.correct("a"), steps.derive("v", "a")),
        *steps.withdraw("b", "share"),
        steps.derive("w", "b", loss=""),  # Refused.
        steps.step("restore", "a"),  # It is never cold.
        steps.clock(steps.LATER),  # Nothing has a window.
    )
    met = explore(Universe("apart", "", listed)).met
    assert {("derive", "correct"), ("observe", "withdraw"), ("withdraw", "forget")} <= met
    assert ("correct", "derive") not in met, "it does not name the new version"
    assert not {("correct", "withdraw"), ("withdraw", "correct"), ("derive", "withdraw")} & met
    assert not {"restore", "clock"} & {operation for pair in met for operation in pair}


@pytest.mark.parametrize(
    ("name", "invariant", "length"),
    [
        ("propagation stops after one hop", "staleness", 4),
        ("forget skips old versions", "forget", 3),
        ("going cold disperses", "independence", 3),
        ("a correction loses track of old quotes", "forget", 3),
        ("expiry is off by one", "validity", 2),
        ("a window's start is off by one", "availability", 2),
        ("the policy hides warm text", "availability", 2),
        ("a quote outlives a correction", "staleness", 3),
        ("being overtaken stops at the first quote", "staleness", 3),
        ("a quote keeps its consent", "consent", 3),
        ("a context shows what is overtaken", "staleness", 3),
        ("an old turn comes without the new fact", "staleness", 3),
        ("a view drops the doubts under it", "ordering", 4),
        ("drop names_falsifier on crystallize", "uncertainty", 3),
    ],
)
def test_the_search_finds_the_shortest_counterexample(name, invariant, length):
    with MUTANTS[name].plant():
        failure = shortest_failure(DEFAULT)
        assert shows_on_a_real_store(failure)
    assert invariant in failure.invariants
    assert len(failure.steps) == length


def edit(*where_old_and_new):
    return partial(rewritten, *where_old_and_new)


@pytest.mark.parametrize(
    ("universe", "fault", "predicate", "length"),
    [
        ("rejections", MUTANTS["rejection misses a twin"].plant, "rejected_is_not_restated", 6),
        (
            "rejections",
            edit(phases.reject, "row.ids(Role.EVIDENCE)", "queue[0].ids(Role.EVIDENCE)"),
            "rejected_is_not_restated",
            9,
        ),
        ("sources", edit(records.derive, "op.sources", "op.sources[:2]"), "named_sources", 3),
        ("edits-links", edit(records.derive, "op.sources", "op.sources[:1]"), "named_sources", 3),
        (
            "versions",
            edit(succession._end, "range(1,", "range(max(1, row.version - 1),"),
            "earlier_versions_end_too",
            4,
        ),
        ("claims", edit(preconditions.said, "strip()", "strip(' ')"), "doubt_is_not_blank", 1),
        ("windows-links", edit(Row.in_window, "self.valid_from", "None"), "inside_windows", 2),
        (
            "doubts",
            edit(policy.may_be_in_prompt, "allowed.findable and ", ""),
            "reads_have_consent",
            4,
        ),
    ],
)
def test_a_universe_reaches_a_rare_fault_that_a_real_store_shows_too(
    universe, fault, predicate, length
):
    with fault():
        failure = explore(UNIVERSES[universe]).failure
        assert shows_on_a_real_store(failure)
    assert predicate in failure.got
    assert len(failure.steps) == length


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


@pytest.mark.parametrize("name", ["windows-edits", "quotes", "facts"])
def test_remembering_results_changes_nothing(name, monkeypatch):
    remembered = explore(UNIVERSES[name])
    monkeypatch.setattr(memo.Memo, "__call__", memo.Memo._run)
    assert explore(UNIVERSES[name]) == remembered


@pytest.mark.parametrize("universes", [DEFAULT, DEEP], ids=["default", "deep"])
def test_a_universe_has_its_own_name_and_can_forget_whatever_it_names(universes):
    assert len({universe.name for universe in universes}) == len(universes)
    for universe in universes:
        forgettable = {step["id"] for step in universe.steps if step["op"] == "forget"}
        assert forgettable == set(steps.made_by(universe.steps))
        assert forgettable == set().union(*map(steps.named_by, universe.steps))


def test_the_deep_search_includes_the_default_one():
    for universe in DEFAULT:
        assert any(
            all(step in wider.steps for step in universe.steps)
            and wider.versions >= universe.versions
            and wider.has_prompts >= universe.has_prompts
            for wider in DEEP
        )
