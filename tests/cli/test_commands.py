import json

import pytest

from topophase import Invariant
from topophase.cli.subjects import core
from topophase.fsm.memory.machines import MACHINES
from topophase.verify.core.mutation.patching import without_commit_checks
from topophase.verify.core.mutation.running import MUTANTS


def test_demo_tells_its_story_and_leaves_nothing_behind(command, tmp_path):
    done = command("demo", "--seconds", 0.5)
    assert done.returncode == 0
    assert "finds Old Street, New Avenue" in done.stdout
    assert "a scan of its bytes finds nothing" in done.stdout
    assert list(tmp_path.iterdir()) == []


def test_demo_fails_when_the_file_keeps_the_text(in_process):
    with MUTANTS["the log is not emptied"].plant():
        done = in_process("demo", "--seconds", "0.1")
    assert done.exit_code == 1
    assert "not as promised" in done.stdout


def test_spec_shows_every_event_guard_and_invariant(command):
    shown = " ".join(command("spec", "show").stdout.split())
    edges = [edge for machine in MACHINES for edge in machine.edges]
    assert all(edge.event in shown for edge in edges)
    assert all(f"{guard.name} {guard.words}" in shown for edge in edges for guard in edge.guards)
    described = json.loads(command("spec", "show", "--json").stdout)
    assert set(described["invariants"]) == set(Invariant)


def test_a_fuzz_too_short_to_cover_everything_warns(command):
    done = command("fuzz", "--seconds", 0.05, "--seed", 3)
    assert done.returncode == 0
    assert done.stdout.startswith("Fuzzing the memory core")
    assert "warning: never taken" in done.stdout


def test_fuzz_json_with_workers_on_a_file(command):
    done = command(
        "fuzz", "--seconds", 6, "--seed", 1, "--workers", 2, "--backend", "file", "--json"
    )
    report = json.loads(done.stdout)
    assert report["steps"] == sum(report["operations"].values()) > 0
    assert report["untaken_transitions"] == [t for t, n in report["transitions"].items() if not n]
    assert report["failure"] is None


def test_a_fuzz_failure_is_saved_as_a_tape_that_run_fails_on(in_process):
    with without_commit_checks(), MUTANTS["forget skips old versions"].plant():
        found = in_process("fuzz", "--seconds", "300", "--seed", "0")
        assert found.exit_code == 1
        assert " steps: forget\n  1. observe(" in found.stdout
        assert in_process("run", "broken-forget-1.jsonl").exit_code == 1
    assert in_process("run", "broken-forget-1.jsonl").exit_code == 0


def test_the_default_check(command):
    done = command("check", "--json")
    report = json.loads(done.stdout)
    verdicts = {id: each["verdict"] for id, each in report["invariants"].items()}
    assert done.returncode == 0
    assert list(verdicts) == list(Invariant)
    assert [id for id in verdicts if verdicts[id] == "sampled"] == ["atomicity", "isolation"]
    proved = ["forget", "staleness", "restoration", "transition", "independence"]
    assert [id for id in verdicts if verdicts[id] == "proved"] == proved
    assert [id for id, each in report["invariants"].items() if not each["not_proved"]] == proved
    assert report["invariants"]["uncertainty"]["proved_of"] == ["guards"]
    assert all(report["proof_limits"][key] for key in ("trusted", "outside", "bounded"))
    proofs = [proof for each in report["invariants"].values() for proof in each["proofs"]]
    assert {proof["verdict"] for proof in proofs} == {"proved"}
    assert all(universe["complete"] for universe in report["universes"].values())
    assert report["states"] > 10_000
    assert report["commuting"] > 0


@pytest.fixture
def small_check(in_process, monkeypatch, nine_pairs):
    monkeypatch.setattr(core, "can_prove", lambda: False)
    monkeypatch.setattr(core, "DEFAULT", [nine_pairs])
    return lambda *arguments: in_process("check", "--workers", "1", *arguments)


def test_check_names_the_missing_extra_and_obeys_require(small_check):
    done = small_check("--require", "exhausted")
    assert "topophase[prove]" in done.stderr
    assert "Weaker than exhausted: atomicity, isolation" in done.stdout
    assert done.exit_code == 1


def test_check_tells_a_violation(small_check):
    with MUTANTS["forget skips old versions"].plant():
        done = small_check("--require", "unknown")
    assert "Broken in 3 steps: forget" in done.stdout
    assert done.exit_code == 1


def test_mutate_reports_catches_and_survivors(command):
    caught = command("mutate", "--only", "expiry")
    assert (caught.returncode, "Caught 1 of 1" in caught.stdout) == (0, True)
    missed = command(
        "mutate", "--only", "a twin's", "--checker", "fuzz", "--seconds", 0.001, "--json"
    )
    assert (missed.returncode, len(json.loads(missed.stdout)["survivors"])) == (1, 1)
    assert command("mutate", "--only", "no such thing").returncode == 2


def test_the_contract_experiment(command):
    done = command("ablate", "--json")
    report = json.loads(done.stdout)
    conditions = report["conditions"]
    assert (done.returncode, report["verdict"]) == (0, "FAIL")
    assert {name: (each["failed"], each["admissible"]) for name, each in conditions.items()} == {
        "complete": ([], True),
        "derived_authority": (["C01", "C02", "C11"], True),
        "coupled_axes": (["C06", "C07", "C10", "O03"], False),
        "delayed_governance": (["C02", "C09", "C10", "C11", "C12"], True),
    }
    assert conditions["coupled_axes"]["not_evaluable"] == ["C10"]
    assert "independence" in conditions["coupled_axes"]["shortest"]["invariants"]


def test_the_experiment_exits_1_when_the_complete_engine_fails(in_process):
    with MUTANTS["the policy hides warm text"].plant():
        done = in_process("ablate")
    assert done.exit_code == 1
    assert "complete also fails C07" in done.stdout
