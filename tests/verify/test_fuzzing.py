import io

import pytest
from hypothesis import settings
from hypothesis.stateful import run_state_machine_as_test

from topophase.tapes.lines import CONTROLS, METHODS, read_tape
from topophase.verify.core.fuzzing.differential import replay
from topophase.verify.core.fuzzing.oracle import Oracle
from topophase.verify.core.mutation.patching import without_commit_checks
from topophase.verify.core.mutation.running import MUTANTS
from topophase.verify.core.player import Player
from topophase.verify.fuzzing import MemoryMachine, fuzz
from topophase.verify.tally import unseen

SHORT = settings(max_examples=25, stateful_step_count=8)
TestMemoryMachine = MemoryMachine.TestCase
TestMemoryMachine.settings = SHORT


def test_a_seeded_run_takes_every_operation_transition_and_pair():
    report = fuzz(seconds=600, steps=10_000, seed=0)
    assert report.failure is None
    assert unseen(report.tally.transitions) == unseen(report.tally.pairs) == []
    # Snapshots and scans are not steps, since they follow the others.
    assert {*METHODS, *CONTROLS} - set(report.tally.operations) == {"snapshot", "scan"}


def test_a_run_on_a_file_holds():
    assert fuzz(seconds=600, steps=1000, seed=1, backend="file").failure is None


def test_the_seed_alone_decides_the_steps():
    def tally(seed, workers):
        return fuzz(seconds=600, steps=500, seed=seed, workers=workers).tally

    assert tally(7, 1) == tally(7, 2) != tally(8, 1)


def test_the_machine_fails_under_hypothesis_with_a_story():
    quick = settings(SHORT, phases=["generate"], report_multiple_bugs=False)
    # The steps vary with the modules that are loaded, whose constants Hypothesis draws on.
    story = r"(?s)availability is broken by:\s+1\. .*observe\(.*expected .*got "
    with (
        MUTANTS["the policy hides warm text"].plant(),
        pytest.raises(AssertionError, match=story),
    ):
        run_state_machine_as_test(MemoryMachine, settings=quick)


def holds(tape, target):
    with Player(target) as player:
        lines = read_tape(io.BytesIO(tape.encode()), "found")
        return not any(player.play(line).mismatch for line in lines)


@pytest.mark.parametrize(
    ("name", "invariant"),
    [
        ("going cold disperses", "independence"),
        ("a correction reaches no dependent", "staleness"),
        ("forget skips old versions", "forget"),
        ("records without derive cannot be found", "availability"),
        ("the scope is left out of the audit", "isolation"),
        ("a failed write in a batch is kept", "atomicity"),
        ("the log is not emptied", "forget"),
        ("drop declares_loss on write a view", "representation"),
    ],
)
def test_a_failure_is_minimal_and_its_tape_fails_only_with_the_fault(name, invariant, tmp_path):
    mutant = MUTANTS[name]
    on_file = mutant.backend == "file"
    with without_commit_checks(), mutant.plant():
        failure = fuzz(seconds=300, backend=mutant.backend).failure
        assert failure.invariant == invariant
        steps = list(failure.steps)
        assert len(steps) <= 8
        assert not any(
            replay(steps[:n] + steps[n + 1 :], mutant.backend) for n in range(len(steps))
        )
        assert not holds(failure.tape_text(), tmp_path / "faulty.db" if on_file else None)
    assert holds(failure.tape_text(), tmp_path / "sound.db" if on_file else None)


def test_a_commit_may_give_another_scope_its_vectors():
    write = {"op": "observe", "scope": "other", "id": "a", "content": "content1x", "source": "s"}
    assert replay([{"op": "embedder"}, {"op": "batch"}, write, {"op": "commit"}], "ram") is None


def said(id, content, **fields):
    return {"op": "observe", "id": id, "content": content, "source": "s", **fields}


# A run is too short to reach the next two limits.
@pytest.mark.parametrize(
    ("content", "others", "remaining"),
    [("content1x rarer2x", 10, 10), ("content1x rarer2x", 11, 0), ("content1x", 11, 11)],
)
def test_both_sides_stop_calling_a_word_distinctive_at_the_same_count(content, others, remaining):
    steps = [said(f"o{n}", "content1x") for n in range(others)]
    steps += [said("named", content), {"op": "forget", "id": "named"}]
    oracle = Oracle()
    *_, receipt = [oracle.predict(step)["expect"] for step in steps]
    assert len(receipt["remaining"]) == remaining
    assert replay(steps, "ram") is None


def test_both_sides_show_the_same_five_doubts():
    steps = [said("claim", "content1x")]
    for n in range(7):
        steps.append(said(f"o{n}", f"doubt{n}x"))
        steps.append(
            {"op": "relate", "id": f"r{n}", "type": "contradiction", "a": "claim", "b": f"o{n}"}
        )
    steps += [{"op": "move", "id": "o1", "tier": "cold"}, {"op": "context", "query": "content1x"}]
    assert replay(steps, "ram") is None


def test_a_marker_may_stay_in_the_bytes_for_another_record_or_scope():
    steps = [said("a", "content1x"), said("b", "content1x"), said("a", "content1x", scope="other")]
    steps += [{"op": "forget", "id": "a"}, {"op": "forget_all", "refs": ["b"]}]
    steps.append({"op": "forget", "id": "a", "scope": "other"})
    assert replay(steps, "file") is None


def test_both_sides_leave_a_turn_out_when_only_one_of_its_replacements_can_be_shown():
    fact = {"kind": "system_inference", "confidence": 0.5, "derived_from": ["turn"]}
    steps = [
        said("turn", "content1x"),
        said("moved", "content2x", **fact),
        said("ended", "content3x", **fact),
        {"op": "update", "id": "moved", "content": "content4x", "new_id": "new"},
        {"op": "end", "id": "ended"},
        {"op": "context", "query": "content1x"},
    ]
    oracle = Oracle()
    *_, context = [oracle.predict(step)["expect"] for step in steps]
    assert context["refs"] == []
    assert replay(steps, "ram") is None
