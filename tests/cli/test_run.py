import json

import pytest

from topophase import Memory

OBSERVE = {"op": "observe", "id": "a", "content": "kestrel", "source": "form"}


@pytest.fixture
def tape(tmp_path):
    def write(*lines, name="tape.jsonl"):
        (tmp_path / name).write_text("".join(json.dumps(line) + "\n" for line in lines))
        return name

    return write


def test_each_tape_gets_a_new_store(command, tape):
    done = command("run", tape(OBSERVE), tape(OBSERVE, name="again.jsonl"))
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "2 of 2 tapes hold")


def test_a_failed_line_shows_its_place_and_both_values(command, tape):
    wrong = {"op": "get", "id": "a", "expect": {"content": "falcon"}}
    done = command("run", tape({"#": "A comment."}, OBSERVE, wrong))
    assert done.returncode == 1
    assert "tape.jsonl:3" in done.stdout
    assert 'expected  content = "falcon"' in done.stdout
    assert 'got       content = "kestrel"' in done.stdout


def test_json_gives_one_result_a_line(command, tape):
    lines = (OBSERVE, OBSERVE | {"refused": "identity"}, {"op": "search", "query": "kestrel"})
    done = command("run", "--json", tape(*lines, {"op": "get", "id": "b"}))
    made, refused, hits, failed = map(json.loads, done.stdout.splitlines())
    assert (made["version"], refused["refused"], hits[0]["text"]) == (1, "identity", "kestrel")
    assert (failed["failed"], done.returncode) == ("tape.jsonl:4", 1)


def test_db_and_scope_keep_what_standard_input_played(command, path):
    assert (
        command("run", "-", "--db", path, "--scope", "al", stdin=json.dumps(OBSERVE)).returncode
        == 0
    )
    with Memory(path, scope="al") as memory:
        assert memory.get("a").content == "kestrel"


def test_a_typo_in_any_tape_is_found_before_anything_is_written(command, tape, path):
    done = command("run", "--db", path, tape(OBSERVE), tape({"op": "serch"}, name="bad.jsonl"))
    assert done.returncode == 2
    assert "bad.jsonl:1: unknown op 'serch'" in done.stderr
    assert not path.exists()


def test_a_bad_value_says_where_and_what_was_kept(command, tape, path):
    done = command("run", "--db", path, tape(OBSERVE, {"op": "move", "id": "a", "tier": "icy"}))
    assert done.returncode == 2
    assert "tape.jsonl:2: unknown tier 'icy'" in done.stderr
    assert "lines before it were applied" in done.stderr


@pytest.mark.parametrize("arguments", [["missing.jsonl"], ["."], ["tape.jsonl", "--db", "."], []])
def test_bad_usage_exits_2(command, tape, arguments):
    tape(OBSERVE)
    assert command("run", *arguments).returncode == 2


def test_stored_text_cannot_drive_the_terminal(command, tape):
    line = OBSERVE | {"content": "[red]\x1b[2J\x9b0m", "expect": {"content": ""}}
    printed = command("run", tape(line)).stdout
    assert "[red]" in printed
    assert not {"\x1b", "\x9b"} & set(printed)
