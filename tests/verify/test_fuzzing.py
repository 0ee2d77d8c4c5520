import io
import re
from collections import Counter
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import settings
from hypothesis.stateful import run_state_machine_as_test

from topophase.memory import filters, lookups
from topophase.memory.fields import OBSERVATION_FIELDS
from topophase.memory.reading.best_first import BestFirst
from topophase.memory.vectors.nearest import VectorCache
from topophase.storage import word_index
from topophase.storage.sqlite.connection import Connection
from topophase.tapes.lines import CONTROLS, METHODS, read_tape
from topophase.verify.campaign import first_failure
from topophase.verify.core import transfers
from topophase.verify.core.fuzzing.differential import DifferentialRun, replay
from topophase.verify.core.fuzzing.oracle import Oracle
from topophase.verify.core.fuzzing.target import core_target
from topophase.verify.core.mutation.patching import without_commit_checks
from topophase.verify.core.mutation.running import MUTANTS
from topophase.verify.core.player import Player
from topophase.verify.core.thresholds import THRESHOLDS
from topophase.verify.fuzzing import MemoryMachine, fuzz
from topophase.verify.tally import unseen

MATERIAL = {"locator": "locator1x", "media_type": "a7", "sha256": "7" * 64}
SHORT = settings(max_examples=12, stateful_step_count=8)
TestMemoryMachine = MemoryMachine.TestCase
TestMemoryMachine.settings = SHORT


@pytest.fixture(scope="module")
def default_run():
    """A report, and how often the run did each of some things that only size brings about."""
    seen = Counter()

    def counting(owner, name, what):
        original = getattr(owner, name)

        def counted(*arguments, **named):
            seen.update(what(*arguments, **named))
            return original(*arguments, **named)

        return mock.patch.object(owner, name, counted)

    def of_run(run):
        return ["long run"] * (len(run.steps) > 200) + [
            name for step in run.steps for name in _arguments_of(step)
        ]

    with (
        counting(Connection, "run_each", lambda _, sql, rows: [sql.partition(" (")[0]]),
        counting(BestFirst, "walk", lambda *_: ["best first"]),
        counting(lookups, "numbers", lambda *_: ["looked up"]),
        counting(VectorCache, "_keep", lambda *_: ["vector kept"]),
        counting(Connection, "__init__", lambda _, path, *rest, **more: [Path(str(path)).name]),
        counting(DifferentialRun, "close", of_run),
    ):
        return fuzz(seconds=600, steps=7_000, seed=3), seen


def _arguments_of(step):
    yield from step
    yield from re.findall(r"\$\w+", str(step.get("where")))
    yield from step.get("thresholds", ())
    if len(step.get("sources", ())) >= 3:
        yield "third source"
    if step["op"] == "context" and "ledger" in step:
        yield "ledger's context"


def test_a_seeded_run_takes_every_operation_transition_and_pair(default_run):
    report, _ = default_run
    assert report.failure is None
    assert unseen(report.tally.transitions) == unseen(report.tally.pairs) == []
    # Snapshots and scans are not steps, since they follow the others.
    assert {*METHODS, *CONTROLS} - set(report.tally.operations) <= {"snapshot", "scan"}


def test_a_seeded_run_reaches_what_only_size_or_a_file_would(default_run):
    _, seen = default_run
    wanted = {
        *("INSERT INTO postings VALUES", "best first", "looked up", "vector kept"),
        *("fuzz.db", "long run", "third source", "ledger's context", "include"),
        *(*OBSERVATION_FIELDS, *filters._OPERATORS, *filters._JOINS, *THRESHOLDS),
    }
    assert wanted - set(seen) == set()


def test_the_thresholds_are_put_back(default_run):
    assert word_index._MOST_WAITING > 100


def test_a_run_on_a_file_holds():
    assert fuzz(seconds=600, steps=300, seed=1, backend="file").failure is None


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
def test_a_failure_is_minimal_and_its_tape_fails_only_with_the_fault(
    name, invariant, tmp_path, monkeypatch
):
    monkeypatch.setattr(transfers, "run", lambda *_: None)  # Those name and shrink their own.
    with without_commit_checks(), MUTANTS[name].plant():
        failure = fuzz(seconds=300).failure
        assert (failure.invariant, failure.is_on_file) == (invariant, "log" in name)
        steps, on_file = list(failure.steps), failure.is_on_file
        backend = "file" if on_file else "ram"
        assert len(steps) <= 8
        assert not any(replay(steps[:n] + steps[n + 1 :], backend) for n in range(len(steps)))
        assert not holds(failure.tape_text(), tmp_path / "faulty.db" if on_file else None)
    assert holds(failure.tape_text(), tmp_path / "sound.db" if on_file else None)


@pytest.mark.parametrize(
    ("content", "fields"),
    [
        ({"moods": 1}, {}),
        ({"Intention": 1}, {}),
        ({"level_change": "up"}, {"form": "prosody"}),
        ({"duration_ms": 4}, {"form": "speech"}),
        ("content1x", {"source": None, "material": MATERIAL}),
    ],
)
def test_both_sides_judge_content_and_origin_alike(content, fields):
    assert replay([said("a", content) | fields], "ram") is None


def test_words_left_in_the_postings_are_seen_only_with_a_lower_threshold():
    steps = [said("a", "content1x"), {"op": "forget", "id": "a"}]
    lower = {"op": "settings", "thresholds": {"recent_documents": 1}}
    with MUTANTS["nothing is taken out of the postings"].plant():
        assert replay(steps, "ram") is None
        assert replay([lower, *steps], "ram").invariant == "forget"
        assert first_failure(core_target(), 300, seed=0).failure


def test_a_commit_may_give_another_scope_its_vectors():
    write = {"op": "observe", "scope": "other", "id": "a", "content": "content1x", "source": "s"}
    assert replay([{"op": "embedder"}, {"op": "batch"}, write, {"op": "commit"}], "ram") is None


def said(id, content, **fields):
    return {"op": "observe", "id": id, "content": content, "source": "s", **fields}


# A run mostly reaches the next two limits only when they are lowered.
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


def test_a_piece_of_a_marker_in_a_filter_is_not_looked_for_in_the_bytes():
    steps = [said("a", "content1x"), said("b", "content2x", thread="thread3x")]
    steps.append(
        {"op": "search", "query": "content2x", "where": {"thread": {"$prefix": "hread3x"}}}
    )
    assert replay([*steps, {"op": "forget", "id": "a"}], "ram") is None


def test_both_sides_keep_the_vector_through_a_correction_that_changes_no_text():
    steps = [{"op": "embedder"}, said("a", "content1x"), {"op": "batch"}]
    steps += [{"op": "correct", "id": "a", "content": text} for text in ("content1x", "content2x")]
    assert replay(steps, "ram") is None


def test_both_sides_cut_a_text_in_the_middle_of_a_line_break():
    steps = [said("a", "content1x\r\n " * 20)]
    steps += [{"op": "context", "query": "content1x", "max_chars": n} for n in range(140, 300)]
    assert replay(steps, "ram") is None


@pytest.mark.parametrize("waiting", [1, 128], ids=["posted", "waiting"])
@pytest.mark.parametrize(
    "change", [{"op": "withdraw", "uses": ["derive"]}, {"op": "correct", "content": "!"}]
)
def test_a_record_that_lost_its_words_in_this_batch_is_not_counted_for_them(waiting, change):
    thresholds = {"recent_documents": waiting, "holders_looked_up": 2}
    steps = [{"op": "settings", "thresholds": thresholds}, said("a", "content1x")]
    steps += [{"op": "observe", "id": "b", "content": "content1x", "source": "notes"}]
    steps += [said("c", "content2x"), said("d", "content3x"), {"op": "batch"}, change | {"id": "b"}]
    assert replay([*steps, {"op": "forget", "id": "b"}], "ram", full_checks=0) is None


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
