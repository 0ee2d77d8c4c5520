import subprocess
import sys
import tracemalloc

import pytest

from topophase import Memory
from topophase.memory.memory import engine_of
from topophase.memory.reading import cache
from topophase.storage.sqlite.transaction import SQLiteTransaction


@pytest.fixture
def disk_reads(monkeypatch):
    reads, select = [], SQLiteTransaction._select
    monkeypatch.setattr(
        SQLiteTransaction, "_select", lambda *given: reads.append(1) or select(*given)
    )
    return reads


@pytest.mark.parametrize("target", ["ram", "file"], indirect=True)
def test_only_hot_records_are_served_from_memory(memory, disk_reads):
    for tier in ("hot", "warm"):
        memory.observe({"tier": tier}, id=tier, source="x", tier=tier)
    for tier, reads in [("hot", 0), ("warm", 1)]:
        memory.get(tier).content["tier"] = "changed by the caller"
        disk_reads.clear()
        assert memory.get(tier).content == {"tier": tier}
        assert len(disk_reads) == reads


def test_a_cached_record_still_expires_and_changes_phase(memory, clock):
    memory.observe("soon over", id="a", source="x", valid_to="2026-01-02T00:00:00Z")
    assert memory.get("a").phase == "dispersed"
    memory.assemble(["a"])
    assert memory.get("a").phase == memory.get("a").phase == "assembling"
    clock.advance(days=1)
    assert (memory.get("a").content, memory.get("a").blocked) == (None, ("expired",))


def test_the_cache_keeps_scopes_and_undone_batches_apart(memory):
    for name in "xy":
        memory.scope(name).observe(name, id="a", source="x")
    assert [memory.scope(name).get("a").content for name in "xyxy"] == list("xyxy")
    batch = memory.batch()
    batch.__enter__()
    memory.scope("x").correct("a", "undone")
    assert memory.scope("x").get("a").content == "undone"
    batch.__exit__(KeyError, KeyError(), None)
    assert memory.scope("x").get("a").content == "x"


@pytest.mark.parametrize(
    ("call", "content"),
    [("correct('a', 'new')", "new"), ("forget('a')", None), ("move('a', 'cold')", None)],
)
def test_the_cache_never_outlives_another_process_s_write(shared, call, content):
    with Memory(shared) as memory:
        memory.observe("old", id="a", source="x")
        assert memory.get("a").content == memory.get("a").content == "old"
        program = f"import sys, topophase; topophase.Memory(sys.argv[1]).{call}"
        subprocess.run([sys.executable, "-c", program, shared], check=True)
        assert memory.get("a").content == content


@pytest.mark.parametrize("target", ["ram", "file"], indirect=True)
def test_the_cache_is_bounded(memory, monkeypatch, disk_reads):
    monkeypatch.setattr(cache, "MAX_BYTES", 50_000)
    ids = [memory.observe("word " * 1000, source="x").id for _ in range(30)]
    for id in ids:
        memory.get(id)
    assert 40_000 < engine_of(memory).cache.weight <= 50_000
    disk_reads.clear()
    memory.get(ids[-1]), memory.get(ids[0])
    assert len(disk_reads) == 1


@pytest.mark.parametrize("target", ["ram", "file"], indirect=True)
def test_cold_text_is_compressed_in_every_version_and_in_no_index(memory):
    first, second = "the first wording " * 200, "the second wording " * 200
    memory.observe(first, id="a", source="x", thread="talk")
    memory.correct("a", second)
    memory.move("a", "cold")
    run = engine_of(memory).store._writer._handle.connection.execute
    for table in ("records", "versions"):
        text, size = run(f"SELECT text, length(packed) FROM {table}").get
        assert text is None
        assert size < len(first) / 10
    for index in ("records_by_time", "records_by_thread"):
        assert run("SELECT sum(ncell) FROM dbstat WHERE name = ?", (index,)).get == 0
    assert run("SELECT count(*) FROM postings").get == 0
    memory.restore("a", tier="warm")
    assert [each.content for each in memory.history("a")] == [first, second]
    assert run("SELECT packed FROM versions").get is None
    assert [hit.id for hit in memory.search("second")] == ["a"]
    assert len(memory.timeline(thread="talk")) == 1


def test_rebalance_holds_only_a_part_of_the_scope_at_once(path):
    def peak(records):
        with Memory(path, scope=str(records)) as memory:
            with memory.batch():
                for n in range(records):
                    memory.observe(f"{n} {'x' * 10_000}", source="x")
            tracemalloc.start()
            assert len(memory.rebalance(cold_after=0).changed) == records
            size = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            return size

    assert peak(2000) < 1.5 * peak(200)
