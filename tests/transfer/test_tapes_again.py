"""A tape is imported, grows, and is imported again."""

import io
import json
import random

import pytest

from topophase import AlreadyExists, Memory, TopoPhaseError, import_file

END = "2027-01-01T00:00:00Z"
START = [
    {"op": "observe", "id": "a", "content": "one", "source": "x", "valid_to": END},
    {"op": "observe", "id": "b", "content": "two", "source": "x"},
    {"op": "observe", "id": "no", "content": "Not so", "speaker": "me", "kind": "user_self_report"},
    {"op": "assemble", "id": "c", "members": ["a"]},
]
INSIGHT = {"uncertainty": "u", "falsifiers": ["f"]}


def load(memory, tape):
    return import_file(memory, io.BytesIO("\n".join(map(json.dumps, tape)).encode()))


def state(memory):
    return memory.snapshot() | {"audit": None}


@pytest.mark.parametrize(
    ("line", "id", "field", "expected"),
    [
        ({"op": "reject", "id": "c", "by": "no"}, "c", "status", "rejected"),
        ({"op": "move", "id": "a", "tier": "warm"}, "a", "tier", "warm"),
        ({"op": "extend", "id": "a", "until": None}, "a", "valid_to", None),
        ({"op": "end", "id": "a"}, "a", "blocked", ("expired",)),
        ({"op": "disperse", "id": "c"}, "c", "phase", "dispersed"),
        ({"op": "crystallize", "id": "c", "statement": "s", **INSIGHT}, "c", "statement", "s"),
    ],
)
def test_a_new_line_about_an_old_record_is_applied_once(memory, line, id, field, expected):
    load(memory, START)
    report = load(memory, [*START, line])
    assert (report.added, report.already_there) == (1, len(START))
    assert getattr(memory.get(id), field) == expected
    before = memory.snapshot()
    assert (load(memory, [*START, line]).added, memory.snapshot()) == (0, before)


def test_a_tape_that_forgets_many_revives_none_when_repeated(memory):
    tape = [*START, {"op": "forget_all", "refs": ["b", ["a", 1]]}]
    report = load(memory, tape)
    assert (report.added, report.erased) == (len(tape), ["a", "b"])
    load(memory, tape)
    assert [each.id for each in memory.disclose()] == ["no"]


def test_a_repeat_does_not_undo_what_was_done_since_and_says_so(memory):
    tape = [*START, {"op": "move", "id": "b", "tier": "cold"}]
    load(memory, tape)
    memory.restore("b")
    report = load(memory, tape)
    assert (report.added, memory.get("b").tier) == (0, "hot")
    assert [warning[:27] for warning in report.warnings] == ["the file:5: 'b' has changed"]


def test_another_update_under_an_old_seq_is_refused(memory):
    line = {"op": "set", "ledger": "bank", "slot": "ann", "value": 5, "seq": 1}
    load(memory, [line])
    assert load(memory, [line]).already_there == 1
    with pytest.raises(AlreadyExists, match=":1: seq 1 already holds another update"):
        load(memory, [line | {"value": 6}])


def random_line(pick, number):
    fact, tier = pick(["a", "b"]), pick(["hot", "warm", "cold"])
    return pick(
        [
            {"op": "move", "id": pick([fact, "c"]), "tier": tier},
            {"op": "move", "id": fact, "tier": tier},
            {"op": "restore", "id": fact},
            {"op": "extend", "id": "a", "until": f"20{pick([26, 28, 29, 30])}-06-01T00:00:00Z"},
            {"op": "correct", "id": fact, "content": pick(["one", "two"])},
            {"op": "update", "id": fact, "content": "new", "new_id": f"u{number}"},
            {"op": "assemble", "id": pick("cd"), "members": [fact]},
            {"op": "crystallize", "id": pick("cd"), "statement": pick("st"), **INSIGHT},
            {"op": pick(["reopen", "disperse"]), "id": pick("cd")},
            {"op": "relate", "type": "cue", "a": "a", "b": "b", "id": f"r{number}"},
            pick(
                [
                    {"op": "reject", "id": pick("cd"), "by": "no"},
                    {"op": "withdraw", "id": fact, "uses": [pick(["share", "derive"])]},
                    {"op": "forget", "id": pick([fact, "c"])},
                ]
            ),
        ]
    )


def random_tape(seed, memory):
    """Lines that `memory` takes, in the order in which it took them."""
    pick, tape = random.Random(seed).choice, []
    for line in [*START, *(random_line(pick, number) for number in range(25))]:
        try:
            getattr(memory, line["op"])(**{key: line[key] for key in line.keys() - {"op"}})
        except TopoPhaseError:
            continue
        tape.append(line)
    return tape


@pytest.mark.parametrize("seed", range(60))
def test_a_tape_imported_as_it_grows_ends_as_if_played_once(seed, clock):
    with Memory(clock=clock) as played, Memory(clock=clock) as imported:
        tape = random_tape(seed, played)
        for length in sorted(random.Random(seed).sample(range(len(tape)), 2)):
            load(imported, tape[:length])
        load(imported, tape)
        assert state(imported) == state(played)
        before = imported.snapshot()
        load(imported, tape)
        assert imported.snapshot() == before
