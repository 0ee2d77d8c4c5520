"""What keeps a large scope quick must not change any answer."""

import random
import tracemalloc
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from topophase import Memory
from topophase.memory.memory import engine_of
from topophase.memory.reading import bm25, listing, search
from topophase.memory.vectors import nearest
from topophase.storage import counts, transaction
from topophase.storage.sqlite.transaction import SQLiteTransaction
from topophase.transfer.doctor import examine

START = datetime(2025, 1, 1, tzinfo=UTC)
WORDS = "ash birch cedar dogwood elm fir gum hazel".split()


def items(count):
    chance = random.Random(0)
    for n in range(count):
        yield {
            "id": f"n{n:05}",
            "content": " ".join(chance.choices(WORDS, range(8, 0, -1), k=chance.randint(1, 9))),
            "speaker": "rare" if n % 200 == 199 else "ann",
            "kind": "user_self_report" if n % 200 == 198 else "observed_evidence",
            "thread": f"thread {n // 4}",
            "occurred_at": START + timedelta(hours=n),
            "metadata": {"row": n // 3, "tags": [f"tag{n % 150}"], "deep": {"flag": n == 301}},
        }


FILTERS = [
    {"id": {"$in": ["n00300", "n00599", "missing", 7, "nul\0"]}},
    {"id": {"$prefix": "n0059"}},
    {"id": {"$gt": "n00595"}},
    {"occurred_at": {"$gte": START + timedelta(hours=590), "$lt": "2030-01-01T00:00Z"}},
    {"occurred_at": START + timedelta(hours=399)},
    {"recorded_at": {"$gt": "2026-01-01T00:00Z"}},
    {"kind": "user_self_report"},
    {"thread": "thread 99"},
    {"speaker": {"$in": ["rare", "nobody"]}},
    {"metadata.row": 133.0},
    {"metadata.tags": "tag149"},
    {"metadata.deep.flag": True},
    {"speaker": "ann", "metadata.row": 190},
    {"$or": [{"speaker": "rare"}, {"thread": "thread 140"}]},
]


@pytest.fixture
def varied(memory, clock, monkeypatch):
    """600 records in several blocks, some of which are in no index or have left it."""
    monkeypatch.setattr(transaction, "NUMBER_STEP", 20)
    memory.observe_all(items(600))
    clock.advance(days=1)
    memory.withdraw("n00399", ["derive"])
    memory.withdraw("n00199", ["retrieve"])
    memory.move("n00598", "cold")
    memory.forget("n00398")
    memory.correct("n00599", "ash ash fir", speaker="ann")
    memory.observe("ash", id="new", speaker="rare")
    return memory


def answers(memory, where):
    hits = memory.search("ash fir", where=where, include_cold=True)
    return [(hit.id, hit.score) for hit in hits], memory.records(where=where)


def test_a_filter_gives_the_same_by_the_indexes_as_by_reading_all(varied, monkeypatch):
    monkeypatch.setattr(listing, "PAGE", 20)
    by_index = [answers(varied, where) for where in FILTERS]
    monkeypatch.setattr("topophase.memory.lookups.numbers", lambda *_: None)
    assert by_index == [answers(varied, where) for where in FILTERS]
    assert all(hits and records for hits, records in by_index)
    assert list(examine(engine_of(varied).store, varied.scopes())) == []


def test_ranking_gives_the_same_whether_or_not_it_stops_early(varied, monkeypatch):
    def ranked():
        queries = ["ash", "ash birch", "hazel gum ash", " ".join(WORDS), "ann elm"]
        return [
            [(hit.id, hit.score) for hit in varied.search(query, limit=limit)]
            for query in queries
            for limit in (3, 60)
        ]

    monkeypatch.setattr(bm25, "_MOST_SCORED", 10**9)
    scoring_all = ranked()
    monkeypatch.setattr(bm25, "_MOST_SCORED", 1)
    assert ranked() == scoring_all
    monkeypatch.setattr(bm25, "_FEWEST_STEPS", 1)  # It gives up part of the way.
    assert ranked() == scoring_all


@pytest.fixture(scope="module")
def large():
    with Memory() as memory:
        memory.observe_all(items(6000))
        yield memory


@pytest.mark.parametrize("where", [None, *FILTERS[3:5], *FILTERS[6:]], ids=str)
def test_few_records_are_read_or_scored(large, where, monkeypatch):
    read, scored = [], []
    decode, score = transaction.from_columns, bm25.WordScores._damping
    monkeypatch.setattr(transaction, "from_columns", lambda row: read.append(1) or decode(row))
    monkeypatch.setattr(bm25.WordScores, "_damping", lambda *it: scored.append(1) or score(*it))
    large.search("ash birch", where=where)
    assert 0 < len(read) < 10 * search._FEWEST_MATCHES
    assert len(scored) < 600
    large.records(where=where)
    assert len(read) < 500


def test_a_filters_tags_are_erased_with_the_text(memory):
    memory.observe_all(items(300))
    with engine_of(memory).store.reading("default") as rows:
        tags = {term for term in rows.entry("n00199").terms if term[0] in "=@~"}
        own = [tag for tag, held in rows.postings(tags).by_term.items() if len(held) == 1]
    assert len(own) >= 2  # Its speaker, as a name and as a value.
    assert all(tag.encode() in engine_of(memory).store.image() for tag in own)
    memory.forget("n00199")
    assert not any(tag.encode() in engine_of(memory).store.image() for tag in own)


def test_a_snapshot_takes_little_more_than_its_result():
    with Memory() as memory:
        memory.observe_all(items(1000))
        tracemalloc.start()
        snapshot = memory.snapshot()
        kept, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert len(snapshot["observations"]) == 1000
    assert peak < 1.4 * kept < 1.4 * 10_000_000


def test_past_the_cache_only_the_vectors_that_do_not_fit_are_read(path, monkeypatch):
    monkeypatch.setattr(nearest, "_BLOCK", 10)
    monkeypatch.setattr(nearest, "MAX_BYTES", nearest._OVERHEAD + 80 * 8)
    read, vectors = [], SQLiteTransaction.vectors
    with Memory(path, embedder=lambda texts: [[1.0, len(text)] for text in texts]) as memory:
        memory.observe_all({"content": "x" * n, "source": "x"} for n in range(1, 101))
        first = memory.search("y" * 95)
        monkeypatch.setattr(
            SQLiteTransaction, "vectors", lambda *it: read.extend(it[2]) or vectors(*it)
        )
        assert memory.search("y" * 95) == first
    assert len(read) == 20


_COUNTS = st.dictionaries(st.integers(0, 3 * counts.BLOCK), st.sampled_from([1, 1, 2, 7, 300]))


@given(_COUNTS, _COUNTS, st.sets(st.integers(0, 20)))
def test_counts_are_given_back_as_they_were_stored(first, second, gone):
    stored, wanted = counts.Counts(), second | first
    stored.include(first)
    stored.include({number: count for number, count in second.items() if number not in first})
    assert (dict(stored.items()), stored.numbers(), len(stored)) == (
        wanted,
        sorted(wanted),
        len(wanted),
    )
    assert all(stored.of(number) == wanted.get(number, 0) for number in [*wanted, *gone])
    left = {n: count for n, count in wanted.items() if n < counts.BLOCK and n not in gone}
    block = counts.without(stored.blocks.get(0, b""), gone)
    assert (counts.decoded(block), bool(block)) == (left, bool(left))
