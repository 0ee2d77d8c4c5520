import asyncio
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from topophase import AlreadyExists, Memory, StorageError
from topophase.memory.memory import engine_of


def ids(memory):
    return [record.id for record in memory.records(limit=1000)]


def test_a_caught_refusal_loses_only_that_write(memory):
    with memory.batch():
        memory.observe("one", id="a", source="x")
        with pytest.raises(AlreadyExists):
            memory.observe("two", id="a", source="x")
        memory.observe("three", id="b", source="x")
        assert [hit.id for hit in memory.search("three")] == ["b"]
    assert ids(memory) == ["a", "b"]


def test_an_exception_undoes_the_batch_in_every_scope(memory):
    def fail():
        with memory.batch():
            memory.observe("one", source="x")
            memory.scope("other").observe("two", source="x")
            raise KeyError

    with pytest.raises(KeyError):
        fail()
    assert memory.scopes() == []


def test_other_threads_do_not_see_or_join_an_open_batch(shared):
    with Memory(shared) as memory, ThreadPoolExecutor(1) as pool:
        batch = memory.batch()
        batch.__enter__()
        memory.observe("undone", id="a", source="x")
        assert pool.submit(ids, memory).result() == []
        waiting = pool.submit(memory.observe, "kept", id="b", source="x")
        batch.__exit__(KeyError, KeyError(), None)
        waiting.result()
        assert ids(memory) == ["b"]


def test_another_task_is_told_instead_of_blocking_the_loop(memory):
    async def write():
        memory.observe("two", id="b", source="x")

    async def main():
        with memory.batch():
            memory.observe("one", id="a", source="x")
            with pytest.raises(StorageError, match="do not await inside a batch"):
                await asyncio.create_task(write())

    asyncio.run(main())
    assert ids(memory) == ["a"]


def test_threads_lose_no_correction(memory):
    memory.observe("start", id="a", source="x")

    def correct(n):
        version = memory.correct("a", f"value {n}").version
        assert len(memory.search("value")) == 1
        return version

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(correct, range(80))) == list(range(2, 82))


def test_processes_can_create_and_share_one_file(shared):
    program = (
        "import sys, topophase\n"
        "with topophase.Memory(sys.argv[1]) as memory:\n"
        "    for n in range(20): memory.observe('word', source='x')\n"
    )
    writers = [subprocess.Popen([sys.executable, "-c", program, shared]) for _ in range(3)]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    with Memory(shared) as memory:
        assert len(ids(memory)) == len(memory.search("word", limit=99)) == 60


@pytest.mark.parametrize("target", ["ram", "file"], indirect=True)
def test_a_full_store_fails_the_whole_batch_and_damages_nothing(memory):
    memory.observe("kept", id="a", source="x")
    connection = engine_of(memory).store._writer._handle.connection
    connection.pragma("max_page_count", connection.pragma("page_count"))

    def fill():
        with memory.batch():
            memory.observe("small", id="b", source="x")
            memory.observe("large " * 20_000, id="c", source="x")

    with pytest.raises(StorageError, match="full"):
        fill()
    assert ids(memory) == ["a"]


@pytest.mark.parametrize("searches", [False, True])
def test_an_undone_inner_batch_leaves_the_outer_one_s_words_indexed(memory, searches):
    with memory.batch():
        memory.observe("outer", id="a", source="x")
        inner = memory.batch()
        inner.__enter__()
        memory.correct("a", "inner")
        assert not searches or len(memory.search("inner")) == 1
        inner.__exit__(KeyError, KeyError(), None)
    assert (len(memory.search("outer")), memory.search("inner")) == (1, [])


def test_a_closed_memory_says_so(memory):
    other = memory.scope("other")
    other.close()
    assert other.records() == []
    memory.close()
    for call in (other.records, lambda: memory.observe("late", source="x")):
        with pytest.raises(StorageError, match="closed"):
            call()


def test_only_a_vector_is_committed_without_a_sync(path):
    commits, level = [], [None]

    def watch(cursor, statement, values):
        if statement.startswith("PRAGMA synchronous"):
            level[0] = statement.split()[-1]
        if statement.startswith(("INSERT INTO audit", "INSERT OR REPLACE INTO vectors")):
            commits.append(("vectors" in statement, level[0]))
        return True

    with Memory(path, embedder=lambda texts: [[1.0, len(text)] for text in texts]) as memory:
        memory.observe("the first", source="form")
        engine_of(memory).store._writer._handle.connection.exec_trace = watch
        note = memory.observe("tea", source="form")
        memory.correct(note, "coffee")
        memory.forget(note)
        with memory.batch():
            memory.observe("milk", source="form")
            assert engine_of(memory).store._writer._handle.connection.pragma("synchronous") == 2
    assert set(commits) == {(False, "FULL"), (True, "NORMAL")}
