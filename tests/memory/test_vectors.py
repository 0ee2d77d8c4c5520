import hashlib
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from topophase import Backlog, Memory
from topophase.memory.memory import engine_of
from topophase.memory.reading import search
from topophase.memory.vectors import arithmetic, nearest
from topophase.storage import word_index
from topophase.transfer.doctor import examine, rebuild

MEANINGS = [("cat", "kitten"), ("car", "truck"), ("tea", "coffee")]


def meaning(texts):
    return [[float(any(word in text for word in words)) for words in MEANINGS] for text in texts]


def ids(hits):
    return [hit.id for hit in hits]


@pytest.fixture(params=["numpy", "plain"])
def memory(target, clock, request, monkeypatch):
    if request.param == "plain":
        monkeypatch.setattr(arithmetic, "_numpy", lambda: None)
    with Memory(target, clock=clock, embedder=meaning) as opened:
        yield opened


def test_words_and_vectors_make_one_ranking(memory):
    for id, text in {"near": "a kitten", "both": "a cat", "far": "a truck", "word": "vet"}.items():
        memory.observe(text, id=id, source="x")
    assert ids(memory.search("cat vet")) == ["both", "word", "near"]
    assert memory.views("far", "vector")[0].body == [0, 1, 0]
    assert memory.scope("other").search("cat") == []


@pytest.mark.parametrize(
    "change",
    [
        lambda memory: memory.correct("a", "a truck"),
        lambda memory: memory.withdraw("a", ["derive"]),
        lambda memory: memory.withdraw("a", ["retrieve"]),
        lambda memory: memory.move("a", "cold"),
        lambda memory: memory.update("a", "a truck"),
        lambda memory: memory.forget("a"),
        lambda memory: memory.forget_scope(),
    ],
)
def test_a_vector_goes_with_its_record(memory, change):
    memory.observe("a kitten", id="a", source="x")
    assert ids(memory.search("cat")) == ["a"]
    change(memory)
    assert (memory.search("cat"), memory.backlog()) == ([], Backlog())
    assert list(examine(engine_of(memory).store, memory.scopes())) == []


def test_the_embedder_sees_only_what_consents_and_is_committed(shared):
    seen = []
    with Memory(shared, embedder=lambda texts: seen.extend(texts) or meaning(texts)) as memory:
        memory.observe("no derive", source="x", consent=["retrieve", "present"])
        memory.observe("cold kitten", id="cold", source="x", tier="cold")
        with memory.batch():
            memory.forget(memory.observe("forgotten at once", source="x"))
            memory.observe("kept", source="x")
            assert seen == []
        assert seen[1:] == ["kept"]
        memory.restore("cold")
        assert ids(memory.search("cat")) == ["cold"]


def test_a_forgotten_vector_leaves_the_file(path):
    def hashed(texts):
        return [list(hashlib.shake_128(text.encode()).digest(384)) for text in texts]

    with Memory(path, embedder=hashed) as memory:
        with memory.batch():
            for n in range(2000):
                memory.observe(f"first {n}", id=str(n), source="x")
        for n in range(0, 2000, 20):
            memory.correct(str(n), f"second {n}")
        gone = [
            arithmetic.encoded(each)[:32]
            for each in hashed([f"second {n}" for n in range(0, 2000, 40)])
        ]
        before = engine_of(memory).store.image()
        assert all(vector in before for vector in gone)
        assert {memory.forget(str(n)).erasure for n in range(0, 2000, 40)} == {"complete"}
        after = engine_of(memory).store.image()
        assert not any(vector in after for vector in gone)


@pytest.mark.parametrize("change", ["correct", "forget", "move"])
def test_a_write_during_embedding_is_not_blocked_and_wins(target, change):
    def slow(texts):
        if texts == ["a kitten"]:
            arguments = {"correct": ["a truck"], "forget": [], "move": ["cold"]}[change]
            with ThreadPoolExecutor(1) as pool:
                pool.submit(getattr(memory, change), "a", *arguments).result()
        return meaning(texts)

    with Memory(target, embedder=slow, timeout=1) as memory:
        memory.observe("a kitten", id="a", source="x")
        assert memory.audit()[-1].op == change
        assert (memory.search("cat"), memory.backlog()) == ([], Backlog())


@pytest.mark.parametrize(
    "wrong", [RuntimeError("a kitten"), None, [], [[1]], [[float("nan")] * 3], ["abc"]]
)
def test_a_failing_embedder_loses_no_write(path, wrong, caplog):
    def embedder(texts):
        if not any("kitten" in text for text in texts) or not is_broken:
            return meaning(texts)
        if isinstance(wrong, Exception):
            raise wrong
        return wrong

    is_broken = True
    with Memory(path, embedder=embedder) as memory:
        with memory.batch():
            memory.observe("a kitten", id="a", source="x")
            memory.observe("a truck", id="b", source="x")
        assert (ids(memory.search("kitten")), ids(memory.search("car"))) == (["a"], ["b"])
        assert memory.backlog() == memory.reindex() == Backlog(missing=1)
        assert "embedder failed" in caplog.text
        assert "kitten" not in caplog.text
        is_broken = False
        assert not memory.reindex()
        assert ids(memory.search("cat")) == ["a"]


@pytest.mark.parametrize(
    "changed", [lambda v: v[::-1], lambda v: [*v, 0]], ids=["turned", "longer"]
)
def test_a_changed_embedder_is_noticed_and_never_mixed(shared, changed, caplog):
    with Memory(shared, embedder=meaning) as memory:
        memory.observe("a kitten", id="a", source="x")
    with Memory(shared) as memory:
        memory.observe("another kitten", id="b", source="x")
    with Memory(shared, embedder=lambda texts: [*map(changed, meaning(texts))]) as memory:
        memory.observe("a truck", id="c", source="x")
        assert memory.search("cat tea") == []
        assert "embedder has changed" in caplog.text
        assert memory.backlog() == Backlog(missing=1, outdated=1)
        assert not memory.reindex()
        rebuild(engine_of(memory).store)
        assert ids(memory.search("cat")) == ["a", "b"]


def test_a_filter_reaches_past_the_nearest(memory):
    with memory.batch():
        for _ in range(150):
            memory.observe("a kitten", source="x")
        memory.observe("a kitten in a truck", id="remote", source="y")
    assert ids(memory.search("cat", where={"source": "y"})) == ["remote"]


@pytest.mark.parametrize("room", [0, 10**6])
def test_the_cache_of_vectors_follows_another_writer(shared, monkeypatch, room):
    monkeypatch.setattr(nearest, "_BLOCK", 4)
    monkeypatch.setattr(nearest, "MAX_BYTES", room)
    chance, kittens = random.Random(0), set()
    with Memory(shared, embedder=meaning) as reader, Memory(shared, embedder=meaning) as writer:
        for _ in range(80):
            if kittens and chance.random() < 0.4:
                kittens.remove(id := chance.choice(sorted(kittens)))
                writer.correct(id, "a truck")
            else:
                kittens.add(writer.observe("a kitten", source="x").id)
            assert set(ids(reader.search("cat", limit=99))) == kittens


def test_what_is_embedded_does_not_depend_on_where_the_index_keeps_tied_matches(monkeypatch):
    embedded = []

    def embedder(texts):
        embedded.extend(texts)
        return [[1.0, 0.0] for _ in texts]

    monkeypatch.setattr(search, "_FEWEST_MATCHES", 1)
    with Memory(embedder=embedder) as memory:
        with monkeypatch.context() as patch:
            patch.setattr(word_index, "_MOST_WAITING", 1)  # These two are posted at once.
            first = memory.observe("nothing yet", speaker="Ann")
            memory.observe("Ann tea", speaker="Bob")
        memory.correct(first, "Bob tea")
        memory.search("Ann tea")
    assert embedded[-1] == "tea"
