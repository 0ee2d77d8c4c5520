"""`observe_all`, and the chunks that an import shares with it."""

import io
import json

import pytest

from topophase import AlreadyExists, InvalidInput, Memory, Refused, StorageError, import_file
from topophase.memory import chunks, commit
from topophase.memory.decide import records


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(chunks, "_MOST_RECORDS", 3)


def notes(count):
    return [{"id": f"n{n}", "content": f"note {n}", "source": "x"} for n in range(count)]


def as_file(rows):
    return io.BytesIO("\n".join(map(json.dumps, rows)).encode())


def test_it_leaves_what_single_calls_would(memory):
    items = notes(8)
    items[4] |= {"quotes": ["n3", "n0"], "tier": "cold"}
    items[7] |= {"kind": "system_inference", "confidence": 0.5, "derived_from": ["n6"]}
    assert memory.observe_all(iter(items)) == [item["id"] for item in items]
    for item in items:
        memory.scope("singly").observe(**item)
    assert memory.snapshot() == memory.scope("singly").snapshot()
    assert memory.forget("n3").changed == ("n4",)


def test_ids_are_generated_and_nothing_makes_no_scope(memory):
    assert (memory.observe_all([]), memory.scopes()) == ([], [])
    ids = memory.observe_all([{"content": "same", "source": "x"}] * 5)
    assert len(set(ids)) == 5
    assert [each.id for each in memory.timeline()] == ids


@pytest.mark.parametrize(
    ("last", "error"),
    [
        ({"id": "n0", "content": "again", "source": "x"}, AlreadyExists),
        ({"id": "n6", "content": "again", "source": "x"}, AlreadyExists),
        ({"content": "from nowhere"}, Refused),
        ({"content": "odd", "sorce": "x"}, InvalidInput),
        ({"content": "odd", 1: "x"}, InvalidInput),
        ("text", InvalidInput),
    ],
)
def test_one_bad_item_is_named_and_stops_them_all(memory, last, error):
    with memory.batch():
        kept = memory.observe("before", source="x")
        with pytest.raises(error, match=r"items\[7\]"):
            memory.observe_all([*notes(7), last])
    assert (memory.records(), memory.search("note")) == ([kept], [])


@pytest.mark.parametrize("items", [None, "text", {"content": "one"}, 3])
def test_it_takes_only_a_list(memory, items):
    with pytest.raises(InvalidInput, match="items must be a list"):
        memory.observe_all(items)


def test_the_embedder_sees_only_what_is_committed():
    seen = []
    with Memory(embedder=lambda texts: [seen.append(text) or [1.0] for text in texts]) as memory:
        with pytest.raises(Refused):
            memory.observe_all([*notes(7), {"content": "from nowhere"}])
        memory.observe_all([{"content": "kept", "source": "x"}])
        assert (seen[1:], bool(memory.backlog())) == (["kept"], False)


@pytest.mark.parametrize(
    "write", [Memory.observe_all, lambda to, rows: import_file(to, as_file(rows))]
)
def test_the_catalogue_checks_each_record_of_a_chunk(memory, monkeypatch, write):
    monkeypatch.setattr(records, "_admit", lambda draft, row, text, times: row)
    with pytest.raises(Refused, match="origin_is_recorded"):
        write(memory, [*notes(4), {"content": "from nowhere"}])


def test_an_import_names_its_first_bad_row_though_a_later_one_is_read_first(memory):
    with pytest.raises(AlreadyExists, match=":2: the id 'n0'") as caught:
        import_file(memory, as_file([*notes(1), {**notes(1)[0], "content": "other"}, 7]))
    assert ":3" not in str(caught.value)


def test_an_import_goes_through_a_subclasss_own_observe():
    class Shouting(Memory):
        def observe(self, content, **fields):
            return super().observe(content.upper(), **fields)

    with Shouting() as memory:
        import_file(memory, as_file(notes(1)))
        assert memory.get("n0").content == "NOTE 0"


def test_a_tapes_bulk_line_can_be_imported_again_without_bringing_anything_back(memory):
    line = {"op": "observe_all", "items": notes(3)}
    assert import_file(memory, as_file([line])).added == 1
    memory.forget("n1")
    report = import_file(memory, as_file([line]))
    assert (report.added, report.already_there, report.forgotten) == (0, 1, ["n1"])


def test_no_write_comes_in_the_middle_of_another_in_its_scope_even_in_a_batch(memory, monkeypatch):
    enforce = commit.enforce

    def as_from_a_signal_handler(*arguments):
        with pytest.raises(StorageError, match="in the middle of another call"):
            memory.observe("between", source="x")
        monkeypatch.undo()
        memory.scope("other").observe("elsewhere", source="x")
        enforce(*arguments)

    monkeypatch.setattr(commit, "enforce", as_from_a_signal_handler)
    with memory.batch():
        memory.observe("whole", source="x")
    assert [each.content for each in memory.records()] == ["whole"]
    assert memory.scopes() == ["default", "other"]
