import io
import json

import pytest
from attrs import evolve
from hypothesis import given, settings
from hypothesis import strategies as st

from topophase import InvalidInput
from topophase.tracking.families import Recipe, problems, source, variant
from topophase.tracking.interchange import read_programs
from topophase.tracking.programs import FAMILIES, Update, run, sensitivity
from topophase.tracking.readers import with_ledger
from topophase.tracking.scoring import Answer, score

RECIPES = st.builds(
    Recipe,
    seed=st.integers(),
    length=st.integers(6, 40),
    slots=st.integers(2, 6),
    values=st.integers(2, 100),
    queries=st.integers(1, 2),
)
WORKED = "c <- 9; b <- 10; d <- 58;\na <- 37; TMP <- a; a <- c; c <- TMP;\n"
WORKED += "TMP <- d;\nd <- b; b <- TMP;\n"


def read(text):
    return list(read_programs(io.BytesIO(text.encode(errors="surrogateescape")), "p"))


def states(program):
    """After each step."""
    return [
        run(evolve(program, updates=program.updates[:n])).state
        for n in range(len(program.updates) + 1)
    ]


@given(RECIPES)
def test_three_families_agree_after_every_step(recipe):
    original = source(recipe, 0)
    assert len(original.updates) == recipe.length
    assert (
        states(original)
        == states(variant(original, "aperiodic"))
        == states(variant(original, "solvable"))
    )
    ops = {"periodic": "variable", "solvable": "increment"}
    for family in FAMILIES:
        updates = variant(original, family).updates
        assert [each.target for each in updates] == [each.target for each in original.updates]
        assert {each.op for each in updates} <= {"constant", ops.get(family)}


def test_r_trivial_keeps_first_values_and_so_can_differ():
    sources = [source(Recipe(), number) for number in range(5)]
    for each in sources:
        assert run(variant(each, "r-trivial")).state[:4] == [u.operand for u in each.updates[:4]]
    assert any(run(variant(each, "r-trivial")).state != run(each).state for each in sources)


@given(RECIPES, st.sampled_from(FAMILIES))
def test_sensitivity_is_what_perturbing_each_update_finds(recipe, family):
    program = variant(source(recipe, 0), family)
    done, updates = run(program), program.updates

    def answer(state):
        return [state[slot] for slot in program.query]

    def matters(n):
        others = (Update("constant", updates[n].target, value) for value in range(recipe.values))
        runs = (
            run(evolve(program, updates=[*updates[:n], each, *updates[n + 1 :]])) for each in others
        )
        return any(answer(each.state) != answer(done.state) for each in runs)

    assert sensitivity(program, done) == sum(map(matters, range(len(updates)))) / len(updates)


@settings(max_examples=25)
@given(RECIPES, st.integers(0, 9))
def test_the_record_the_code_and_the_ledger_give_the_stated_answer(recipe, filler):
    for problem, plain in zip(problems(recipe, 1, filler), problems(recipe, 1), strict=True):
        code = problem["prompts"]["code"]
        (record,), (parsed,) = read(json.dumps(problem)), read(code["prompt"])
        for program in (record, parsed):
            assert run(program).state == problem["final_state"]
            assert run(program).lengths[: recipe.slots] == problem["final_dependency_lengths"]
        assert with_ledger(record) == code["answer"]
        assert problem["operations"] == plain["operations"]
        for form, prompt in problem["prompts"].items():
            assert (
                prompt["prompt"].count("\n")
                == plain["prompts"][form]["prompt"].count("\n") + filler
            )


def record(*operations, **more):
    return json.dumps({"num_variables": 2, "num_values": 6, "operations": operations, **more})


SET = {"op": "constant", "target": 0, "value": 5}


def test_stated_answers_and_unknown_keys_are_not_read():
    steps = [
        {"op": "variable", "target": 2, "source": 0},
        {"op": "increment", "target": 2, "delta": 3},
    ]
    (program,) = read(
        record(SET, *steps, temporary_variable=2, final_state=[0, 0, 0], colour="red")
    )
    assert run(program)[:2] == ([5, None, 2], [0, None, 2])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a <- 1;\nb <- c;", "p:2: in 'b <- c': nothing has written c"),
        ("a <- 1; // fine\n\nb <- (a + 1) mod 5;", "p:3: .*own value"),
        ("a <- 1;\na <- (a + 1) mod 0;", "p:2: .*above 0"),
        ("a <- 1;\na <- 1 b <- 2;", "p:2: .*expected `a <- 1`"),
        ("// nothing\n", "no program"),
        (
            f"{record(SET)}\n{record(SET, SET | {'target': 2})}",
            "p:2: operation 2: target must be .* 0 to 1",
        ),
        (record({"op": "variable", "target": 0, "source": 1}), "p:1: operation 1: it reads slot 1"),
        (record(SET | {"op": "constnt"}), "did you mean 'constant'"),
        (record(SET, num_variables=10**12), "num_variables must be"),
        (record(SET)[:-9], "p:1: this is not JSON"),
    ],
)
def test_a_bad_line_gets_its_number_and_cause(text, message):
    with pytest.raises(InvalidInput, match=message):
        read(text)


@settings(max_examples=500)
@given(
    st.sampled_from(
        [WORKED + "b <- (b + 48) mod 100;", record(SET, query=[0], temporary_variable=2)]
    ),
    st.integers(0, 140),
    st.integers(0, 6),
    st.sampled_from([*';()-+"[]{}\n0', "null", "//", "mod", "\udcff", "true"])
    | st.text(max_size=3),
)
def test_a_mangled_program_is_solved_or_refused(text, at, cut, splice):
    try:
        programs = read(text[:at] + splice + text[at + cut :])
    except InvalidInput:
        return
    assert all(len(run(each).written) == len(each.updates) for each in programs)


def test_solve_explains_a_slot_and_a_missed_line(in_process, tmp_path):
    (tmp_path / "p.txt").write_text(WORKED)
    for miss in (["--miss", 8], ["--miss-line", 3]):
        found = json.loads(
            in_process("track", "solve", "p.txt", "--json", "--explain", "b", *miss).stdout
        )
        assert found["final_state"] == [9, 58, 37, 10, 58]
        assert found["final_dependency_lengths"] == [1, 2, 2, 1]
        assert [step["update"] for step in found["explanation"]] == [3, 8, 10]
        assert found["changed"] == {"b": {"was": 58, "now": 37}, "TMP": {"was": 58, "now": 37}}
    assert in_process("track", "solve", "p.txt", "--miss", 11).exit_code == 2


def test_a_seed_gives_the_same_problems_in_another_process(command):
    first, again, other = (command("track", "generate", "--seed", n).stdout for n in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("answer", "right"),
    [("5", 1), ("5.0", 1), ("5.00E+00", 1), ("\uff15", 1), ("5.5", 0), (".5", 0), ("NaN", 0)],
)
def test_an_answer_counts_however_its_number_is_written(answer, right):
    (program,) = read(record(SET, query=[0]))
    answers = [Answer(program.id, "code", [answer])]
    assert score({program.id: program}, answers)["right"] == right


def test_score_tells_a_lost_reference_from_a_lost_mention(in_process, tmp_path):
    made = in_process(
        "track", "generate", "--count", 3, "--family", "periodic", "--family", "aperiodic"
    )
    (tmp_path / "p.jsonl").write_text(made.stdout)
    rows = [json.loads(line) for line in made.stdout.splitlines()]
    said = [row["prompts"]["worklog"]["answer"][0].upper() + "." for row in rows]
    said[2] = said[4] = "nobody"
    lines = [
        f"{row['instance_id']};worklog;{answer}"
        for row, answer in zip(rows[:5], said, strict=False)
    ]
    (tmp_path / "a.csv").write_text("\n".join(["Instance ID;Form;Answer", *lines]))
    (tmp_path / "solved.jsonl").write_text(in_process("track", "solve", "p.jsonl", "--json").stdout)
    scored = in_process("track", "score", "p.jsonl", "a.csv", "solved.jsonl", "--json").stdout
    mine, solved = map(json.loads, scored.splitlines())
    assert mine["paired"] == {"periodic": {"both_right": 1, "lost_reference": 1, "lost_mention": 1}}
    assert (mine["by_form"]["worklog"]["right"], mine["unanswered"], solved["accuracy"]) == (
        3,
        1,
        1,
    )
