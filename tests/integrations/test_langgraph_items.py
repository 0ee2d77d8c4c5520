"""How a value is kept: once, unchanged, and still readable if an earlier release stored it."""

import json
import math
import shutil
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from topophase import InvalidInput, Memory
from topophase.integrations.langgraph import TopoPhaseStore

ANN = ("users", "ann")
KEYS = st.sampled_from(
    ["a", "b", "mood", "json", "text", "", "$", "$.a", "$[json].a", "a.b", "[0]", "\\", "\n"]
)
LEAVES = st.sampled_from([None, True, 0, 1.0, 10**30, 10**200, math.nan, "", "word", "[1]"])
PARTS = st.recursive(
    LEAVES, lambda parts: st.lists(parts, max_size=3) | st.dictionaries(KEYS, parts, max_size=3)
)
PATHS = st.sampled_from(["$", "a", "a.b", "*.a", "a[0]", "*[-1]", "*[*].b", "{a,b.a}", "mood"])


@given(st.dictionaries(KEYS, PARTS), st.none() | st.just(False) | st.lists(PATHS, max_size=2))
def test_any_value_comes_back_as_it_was_put(value, index):
    with Memory() as memory:
        store = TopoPhaseStore(memory)
        store.put(ANN, "k", value, index=index)
        assert json.dumps(store.get(ANN, "k").value) == json.dumps(value)


@pytest.mark.parametrize(
    ("index", "indexed"),
    [
        (None, "wombat quokka numbat bilby dingo"),
        (["text", "mood"], "wombat quokka"),
        (["text", "parts[*].x", "parts[0]"], "wombat numbat bilby"),
        (["parts[-1].{feeling}", "text"], "wombat dingo"),
    ],
)
def test_each_word_is_stored_and_printed_once_and_found_if_indexed(memory, index, indexed):
    store = TopoPhaseStore(memory)
    parts = [{"x": "numbat", "y": "bilby"}, {"feeling": "dingo"}]
    store.put(ANN, "k", {"text": "wombat", "mood": "quokka", "parts": parts}, index=index)
    stored, printed = str(memory.disclose()), memory.context("wombat").text
    for word in "wombat quokka numbat bilby dingo".split():
        assert (stored.count(word), printed.count(word)) == (1, 1)
        assert bool(store.search(ANN, query=word)) == (word in indexed)


def test_a_value_past_the_limits_on_content_is_still_kept_and_found(memory):
    store, deep = TopoPhaseStore(memory), {}
    for _ in range(40):
        deep = {"a": deep}
    for odd, index in product([math.inf, 10**200, deep], [None, ["text"]]):
        store.put(ANN, "k", {"text": "wombat", "odd": [odd, "quokka"]}, index=index)
        assert store.search(ANN, query="wombat")[0].value["odd"] == [odd, "quokka"]
        assert bool(store.search(ANN, query="quokka")) == (index is None)
        printed = memory.context("wombat").text
        assert (printed.count("wombat"), printed.count("quokka")) == (1, 1)
    many = [{"x": "numbat", "y": "b"}] * 10_001
    store.put(ANN, "k", {"many": many}, index=["many[*].x"])
    assert store.search(ANN, query="numbat")[0].value == {"many": many}
    with pytest.raises(InvalidInput, match="must be JSON"):
        store.put(ANN, "k", {"odd": {1, 2}})


def test_a_value_that_was_split_survives_an_export_and_the_cold_tier(command, path, tmp_path):
    value = {"z": 1, "parts": [{"x": str(n), "y": n} for n in range(12)]}
    with Memory(path) as memory:
        store = TopoPhaseStore(memory)
        store.put(ANN, "k", value, index=["parts[*].x"])
        memory.move(store.record(ANN, "k"), "cold")
        memory.restore(store.record(ANN, "k"))
    assert command("export", "--db", path, "-o", "all.jsonl").returncode == 0
    assert command("import", "all.jsonl", "--db", "new.db").returncode == 0
    with Memory(tmp_path / "new.db") as memory:
        assert TopoPhaseStore(memory).get(ANN, "k").value == value


@pytest.mark.parametrize("content", [{"json": "[1]"}, {"a": 1, "$.a.b": 2}, {"$.a[7]": 1}])
def test_any_correction_through_the_memory_stands(memory, content):
    store = TopoPhaseStore(memory)
    store.put(ANN, "k", {"text": "old"})
    memory.correct(store.record(ANN, "k"), content)
    assert store.get(ANN, "k").value == content


def pets(texts):
    return [[float("cat" in text or "kitten" in text), 0.1] for text in texts]


@pytest.mark.parametrize("index", [None, {"embed": pets}])
def test_items_in_the_older_layout_are_read_searched_updated_and_erased(path, clock, index):
    """The fixture was written by release 0.1.0, with `pets` as the memory's embedder."""
    shutil.copy(Path(__file__).parents[1] / "fixtures" / "langgraph-v1.db", path)
    values = {
        "pet": {"text": "A kitten", "mood": "calm", "age": {"years": 1}},
        "job": {"title": "Baker", "notes": [{"text": "sourdough"}]},
        "raw": {"json": "[1]", "text": "quokka"},
        "brief": {"text": "numbat"},
    }
    secrets = [b"wombat", b"kitten", b"sourdough", b"quokka", b"numbat", b"Cook"]
    assert all(word in path.read_bytes() for word in secrets[:-1])
    with Memory(path, clock=clock) as memory:
        store = TopoPhaseStore(memory, index=index)
        assert {item.key: item.value for item in store.search(ANN)} == values
        assert store.search(ANN, query="cat" if index else "kitten")[0].key == "pet"
        assert [item.key for item in store.search(ANN, filter={"age.years": 1})] == ["pet"]
        store.put(ANN, "job", {"title": "Cook"})
        assert store.search(ANN, query="cook")[0].value == {"title": "Cook"}
        assert memory.context("cook").text.count("Cook") == 1
        clock.advance(minutes=6)
        assert store.sweep_ttl() == 1
        for key in ("pet", "job", "raw"):
            store.delete(ANN, key)
        on_disk = b"".join(file.read_bytes() for file in path.parent.iterdir())
    assert not any(word in on_disk for word in secrets)
