"""`AsyncMemory` and the LangGraph store in a forked child. Each program is a process of its own."""

import os
import subprocess
import sys
from textwrap import dedent

import pytest

from topophase import Memory

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")

# The memories would wait for an hour, so a child that waits is ended by its alarm.
OPENING = """
import asyncio, os, signal, sys, threading
from topophase import AsyncMemory, Memory, StorageError

target = sys.argv[1] if sys.argv[1] != "None" else None

def in_child(work):
    if child := os.fork():
        assert os.waitpid(child, 0)[1] == 0
        return
    signal.alarm(60)
    try:
        print(work(), flush=True)
    except StorageError as error:
        print(error, flush=True)
    os._exit(0)

def write(memory, id):
    return asyncio.run(memory.observe("tea", id=id, speaker="ann")).id
"""
REFUSED = "this process was forked inside a batch"


def printed(program, target):
    arguments = [sys.executable, "-c", OPENING + dedent(program), str(target)]
    done = subprocess.run(arguments, capture_output=True, text=True, timeout=180)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def ids(target):
    with Memory(target) as memory:
        return [record.id for record in memory.records()]


def test_a_child_writes_with_threads_of_its_own(shared):
    program = """
        memory = AsyncMemory(target)
        write(memory, "before")
        in_child(lambda: write(memory, "child"))
        write(memory, "later")
    """
    assert printed(program, shared) == ["child"]
    assert ids(shared) == ["before", "child", "later"]


def test_a_child_from_inside_a_batch_is_refused_and_the_batch_is_whole(shared):
    program = """
        def with_its_own():
            return Memory(target, timeout=3600).observe("tea", id="child", speaker="ann").id

        async def after_the_batch(is_over):
            await is_over.wait()
            in_child(lambda: write(memory, "afterwards"))

        async def main():
            is_over = asyncio.Event()
            async with memory.batch():
                await memory.observe("tea", id="first", speaker="ann")
                in_child(with_its_own)
                in_child(lambda: write(memory, "child"))
                await asyncio.to_thread(in_child, with_its_own)
                later = asyncio.create_task(after_the_batch(is_over))
                await memory.observe("tea", id="last", speaker="ann")
            is_over.set()
            await later

        memory = AsyncMemory(target, timeout=3600)
        asyncio.run(main())
    """
    *inside, after = printed(program, shared)
    assert ([REFUSED in line for line in inside], after) == ([True] * 3, "afterwards")
    assert ids(shared) == ["afterwards", "first", "last"]


@pytest.mark.parametrize(
    ("then", "error"), [("pass", REFUSED), ("raise KeyError('its own')", "its own")]
)
def test_a_child_that_runs_on_out_of_the_batch_neither_commits_nor_hangs(path, then, error):
    program = f"""
        async def main():
            parent = os.getpid()
            try:
                async with AsyncMemory(target, timeout=3600) as memory, memory.batch():
                    await memory.observe("tea", id="undone", speaker="ann")
                    if os.fork():
                        os.wait()
                        raise OSError
                    signal.alarm(60)
                    {then}
            except Exception as error:
                if os.getpid() != parent:
                    print(error, flush=True)
                    os._exit(0)

        asyncio.run(main())
    """
    (line,) = printed(program, path)
    assert (error in line, ids(path)) == (True, [])


def test_a_child_of_a_worker_thread_does_not_wait_for_its_parents_loop(path):
    program = """
        async def embed(texts):
            return [[1.0] for _ in texts]

        def work(memory):
            in_child(lambda: memory.observe("tea", id="child", speaker="ann").id)

        asyncio.run(AsyncMemory(target, embedder=embed).run(work))
    """
    assert printed(program, path) == ["child"]


def test_a_child_sweeps_its_own_copy_of_a_store_until_it_is_stopped():
    program = """
        from topophase.integrations.langgraph import TopoPhaseStore

        class Watched(TopoPhaseStore):
            def sweep_ttl(self):
                if super().sweep_ttl():
                    erased.set()

        def sweeps():
            asyncio.run(store.aput(("u",), "k", {"text": "wombat"}, ttl=0.0001))
            return erased.wait(), store.stop_ttl_sweeper(), "wombat" in str(store.memory.disclose())

        def stays_stopped():
            return store.stop_ttl_sweeper(), store.get(("u",), "k"), threading.active_count()

        erased, store = threading.Event(), Watched(Memory())
        asyncio.run(store.abatch([]))
        store.start_ttl_sweeper(0.0001)
        in_child(sweeps)
        in_child(stays_stopped)
        print(store.stop_ttl_sweeper())
    """
    assert printed(program, None) == ["(True, True, False)", "(True, None, 1)", "True"]
