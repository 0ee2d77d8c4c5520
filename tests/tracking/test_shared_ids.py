"""StateBench's `instance_id` is a hash of the content, and its `example_id` names the row."""

import json

import pytest


def problem(example, family="periodic", source="s", value=1, **more):
    return {
        "example_id": example,
        "instance_id": f"{family}-{value}",
        "source_example_id": source,
        "source_instance_id": "the same content",
        "complexity": family,
        "num_variables": 1,
        "num_values": 10,
        "operations": [{"op": "constant", "target": 0, "value": value}],
    } | more


TWO = [problem("e1", source="s1"), problem("e2", source="s2")]


@pytest.fixture
def score(in_process, tmp_path):
    def run(problems, answers):
        (tmp_path / "p.jsonl").write_text("\n".join(map(json.dumps, problems)))
        (tmp_path / "a").write_text(answers)
        done = in_process("track", "score", "p.jsonl", "a", "--json")
        return done.stderr if done.exit_code else json.loads(done.stdout)

    return run


@pytest.mark.parametrize(
    ("answers", "right", "unanswered"),
    [
        ("example_id,answer\ne1,1\ne2,7", 1, 0),
        ("Example ID,instance_id,answer\ne2,periodic-1,1", 1, 1),
        ('{"answers": [{"example_id": "e1", "answer": 1}]}', 1, 1),
        ("instance_id,answer\nperiodic-1,1", 2, 0),
        ("instance_id,example_id,answer\nperiodic-1,,1\nperiodic-1,,1.0", 2, 0),
    ],
)
def test_rows_that_share_a_content_each_count(score, answers, right, unanswered):
    report = score(TWO, answers)
    assert (report["total"], report["right"], report["unanswered"]) == (2, right, unanswered)


def test_without_an_example_id_the_source_tells_rows_apart(score):
    rows = [problem(None, source=source) for source in ("s1", "s2", "s2")]
    assert score(rows, "instance_id,answer\nperiodic-1,1")["right"] == 2


def test_twins_are_paired_by_their_own_source_though_sources_share_a_content(score):
    rows = [*TWO, problem("a1", "aperiodic", "s1"), problem("a2", "aperiodic", "s2")]
    report = score(rows, "example_id,answer\ne1,1\ne2,7\na1,1\na2,1")
    assert report["paired"] == {
        "periodic": {"both_right": 1, "lost_reference": 1, "lost_mention": 0}
    }


def test_what_solve_writes_can_be_scored(score, command):
    solved = command("track", "solve", "-", "--json", stdin="\n".join(map(json.dumps, TWO))).stdout
    assert [json.loads(line)["example_id"] for line in solved.splitlines()] == ["e1", "e2"]
    assert score(TWO, solved)["right"] == 2


@pytest.mark.parametrize(
    ("more", "answers", "message"),
    [
        ([], "instance_id,answer\nperiodic-1,1\nperiodic-1,2", "give each answer its example_id"),
        ([], "example_id,answer\ne1,1\ne1,1", "a:3: 'e1' is answered twice"),
        ([], '{"example_id": "", "answer": 1}', "it needs an instance_id or an example_id"),
        ([], '{"example_id": "e1"}', "it needs an answer or a final_state"),
        ([], "example_id,answer\ne9,1", "a:2: no problem has the example_id 'e9'"),
        ([], "example_id,instance_id,answer\ne1,other,1", "a:2: its example_id and its"),
        ([problem("e1", value=2)], "", "two problems have the example_id 'e1'"),
        ([problem("e3", value=2, instance_id="periodic-1")], "", "'periodic-1', and differ"),
    ],
)
def test_what_is_missing_or_could_mean_two_things_is_refused(score, more, answers, message):
    assert message in " ".join(score(TWO + more, answers).split())
