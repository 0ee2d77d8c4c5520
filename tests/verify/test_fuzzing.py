import io

import pytest
from hypothesis import settings
from hypothesis.stateful import run_state_machine_as_test

from topophase.tapes.lines import CONTROLS, METHODS, read_tape
from topophase.verify.core.fuzzing.differential import replay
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
        return fuzz(seconds=600, steps=1200, seed=seed, workers=workers).tally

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
