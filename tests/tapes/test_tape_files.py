import io

import pytest

from topophase import InvalidInput, Memory, import_file
from topophase.files.source import MAX_ROW
from topophase.tapes.lines import parse_line, read_tape
from topophase.tapes.runner import steps_in
from topophase.verify.core.player import Player

CLEAN = '{"op": "observe", "content": "café\u2028京都", "source": "x"}\n{"op": "audit"}\n'


def read(data):
    return [line.source for line in read_tape(io.BytesIO(data), "t.jsonl")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", " \n\n"])
def test_a_tape_reads_the_same_however_it_was_saved(encoding, newline):
    assert read(CLEAN.replace("\n", newline).encode(encoding)) == read(CLEAN.encode())


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b'{"op": "audit"', "column 15"),
        (b"[1]", "one JSON object"),
        (b'{"id": "a"}', 'no "op"'),
        (b'{"op": "obsreve"}', "did you mean 'observe'"),
        (b'{"op": "close"}', "unknown op"),
        (b'{"op": "audit", "expects": []}', "did you mean 'expect'"),
        (b'{"op": "get"}', "get needs id"),
        (b'{"op": "get", "id": "a", "id": "b"}', "given twice"),
        (b'{"op": "get", "id": "a", "refused": "identiy"}', "did you mean 'identity'"),
        (b'{"op": "get", "id": "a", "refused": "identity", "expect": 1}', "only one"),
        (b'{"op": "audit", "shows": "word"}', "must be a list"),
        (b'{"op": "search", "query": "caf\xe9"}', "not UTF-8"),
        (b'{"op": "commit"}', "no batch"),
        (b'{"op": "batch"}', "no commit"),
        (b'{"op": "audit", "expect": "\\ud800"}', "surrogate"),
        (b"# note", "a comment is written"),
        (b'{"a": ' + b"[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_named_with_its_cause(line, message):
    with pytest.raises(InvalidInput, match=f"t.jsonl:2: .*{message}"):
        read(b'{"op": "audit"}\n' + line)


def import_tape(file, name):
    with Memory() as memory:
        import_file(memory, file)


@pytest.mark.parametrize("reader", [read_tape, lambda *file: list(steps_in(*file)), import_tape])
def test_a_line_over_the_limit_is_refused_before_it_is_parsed(reader):
    # Parsing would find the mistake first.
    line = b'{"op": "observe", "content": [[], oops, ' + b"[]," * MAX_ROW + b"[]]}"
    file = io.BytesIO(b'{"op": "audit"}\n' + line)
    with pytest.raises(InvalidInput, match=":2: this row is over the limit of 16 MiB"):
        reader(file, "t.jsonl")
    assert file.tell() < 2 * MAX_ROW


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ({"op": "get", "id": "a", "expect": {"version": 2}}, "version = 2"),
        ({"op": "get", "id": "a", "expect": {"version": True}}, "version = true"),
        ({"op": "get", "id": "a", "expect": {"colour": None}}, "colour = null"),
        ({"op": "search", "query": "say", "expect": []}, "[]"),
        ({"op": "get", "id": "a", "shows": ["absent"]}, '"absent" somewhere'),
        ({"op": "get", "id": "a", "hides": ['"hi"']}, "no "),
        ({"op": "scan", "hides": ["SAY"]}, "no "),
        ({"op": "get", "id": "b"}, "success"),
        ({"op": "get", "id": "a", "refused": "identity"}, "a refusal under identity"),
        ({"op": "get", "id": "b", "refused": "forget"}, "a refusal under forget"),
        ({"op": "move", "id": "a", "tier": "hot", "fault": True}, "a write"),
    ],
)
def test_each_kind_of_expectation_can_fail(line, expected):
    with Player() as player:
        player.memory.observe('say "hi"', id="a", source="x")
        assert player.play(parse_line(line)).mismatch.expected.startswith(expected)
