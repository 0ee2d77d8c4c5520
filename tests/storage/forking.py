"""Forks at awkward moments. Run as a program, with a function's name and a store."""

import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from contextlib import contextmanager

import pytest

from topophase import Ledger, Memory, StorageError
from topophase.concurrency import forks
from topophase.memory.memory import engine_of
from topophase.transfer.doctor import examine

Event = multiprocessing.get_context("fork").Event


def start(work):
    """Run it in a child, and return a function that waits for it to succeed."""
    if (child := os.fork()) == 0:
        signal.alarm(40)
        try:
            work()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)

    def join():
        assert os.waitpid(child, 0)[1] == 0

    return join


@contextmanager
def meanwhile(work):
    """Another thread does it again and again."""
    stop, started, failures = threading.Event(), threading.Event(), []

    def repeat():
        try:
            while not stop.is_set():
                work()
                started.set()
        except BaseException as error:
            failures.append(error)
            started.set()

    (thread := threading.Thread(target=repeat)).start()
    started.wait()
    yield
    stop.set()
    thread.join()
    assert failures == []


@contextmanager
def batch_in_another_thread(memory, records):
    is_open, may_end = threading.Event(), threading.Event()

    def hold():
        with memory.batch():
            for n in range(records):
                memory.observe(f"held {os.urandom(4000).hex()}", id=f"held{n}", source="x")
            is_open.set()
            may_end.wait()

    (thread := threading.Thread(target=hold)).start()
    is_open.wait()
    yield
    may_end.set()
    thread.join()


def ids_in(target):
    with Memory(target) as memory:
        assert list(examine(engine_of(memory).store, memory.scopes())) == []
        return {each.id for each in memory.records(limit=10**6) if each.status == "current"}


def a_child_outlives_a_busy_parent(target):
    """The parent's closing removes the log, unless the child really has its lock on the file."""
    for n in range(12):
        outlive(target, n)
        found = ids_in(target)
        assert {f"early{n}", f"late{n}"} <= found
        assert f"secret{n}" not in found


def outlive(target, n):
    memory, half_done, is_closed = Memory(target), Event(), Event()
    memory.observe("word", id=f"secret{n}", source="x")
    Ledger(memory, "count").set("n", 0)
    busy_with = [
        lambda: memory.search("word"),
        lambda: memory.observe("word", source="x"),
        lambda: Ledger(memory, "count").add("n", 1),
    ]

    def work():
        own = Memory(target) if n % 2 else memory
        own.observe("word", id=f"early{n}", source="x")
        half_done.set(), is_closed.wait()
        own.observe("word", id=f"late{n}", source="x")
        own.forget(f"secret{n}")
        assert Ledger(own, "count").value("n") >= 0

    with meanwhile(busy_with[n % 3]):
        join = start(work)
        assert half_done.wait(30)
    memory.close()
    is_closed.set()
    join()


def another_threads_batch_is_left_alone(target):
    # The larger batch is more than SQLite's cache holds, so part of it is already in the log.
    for records in (1, 400):
        with Memory(target) as memory:
            has_looked = Event()

            def work(memory=memory, has_looked=has_looked):
                assert memory.records() == []
                has_looked.set()
                memory.observe("child", id="child", source="x")

            with batch_in_another_thread(memory, records):
                join = start(work)
                assert has_looked.wait(30)
            join()
            assert ids_in(target) == {"child", *(f"held{n}" for n in range(records))}
            memory.forget_scope()


def a_thread_is_waiting_for_a_lock(target):
    with Memory(target) as holder, Memory(target) as waiter:
        write = {"target": waiter.observe, "args": ["w"], "kwargs": {"id": "w", "source": "x"}}
        with batch_in_another_thread(holder, 1):
            (thread := threading.Thread(**write)).start()
            time.sleep(0.2)
            join = start(lambda: waiter.observe("child", id="child", source="x"))
        thread.join()
        join()
    assert ids_in(target) == {"held0", "w", "child"}


def a_fork_inside_a_batch_is_refused_with_advice_that_works(target):
    def refused():
        # With so long a timeout, a child that waited for the parent would be ended by its alarm.
        for own in (memory, Memory(target, timeout=600)):
            with pytest.raises(StorageError, match="start the process before the batch or after"):
                own.observe("child", id="refused", source="x")

    with Memory(target, timeout=600) as memory:
        is_open = Event()
        before = start(lambda: (is_open.wait(), memory.observe("b", id="before", source="x")))
        with memory.batch():
            memory.observe("parent", id="first", source="x")
            is_open.set()
            start(refused)()
            memory.observe("parent", id="second", source="x")
        before()
        start(lambda: memory.observe("a", id="after", source="x"))()
    assert ids_in(target) == {"before", "first", "second", "after"}


def a_child_that_leaves_the_batch_neither_commits_nor_undoes_it(target):
    parent = os.getpid()
    with Memory(target) as memory, Memory(target) as other:
        try:
            with memory.batch():
                memory.observe("parent", id="first", source="x")
                if (child := os.fork()) != 0:
                    assert os.waitpid(child, 0)[1] == 0
                    assert other.records() == []
                    memory.observe("parent", id="second", source="x")
        except StorageError as error:
            # The interpreter now shuts down in the usual way, which closes all that is open.
            sys.exit("forked inside a batch" not in str(error) or os.getpid() == parent)
    assert os.getpid() == parent
    assert ids_in(target) == {"first", "second"}


def a_child_does_not_keep_the_locks_of_a_parent_that_is_killed(target):
    is_forked, may_write, has_written = Event(), Event(), Event()

    def child(memory):
        is_forked.set(), may_write.wait()
        memory.observe("child", id="child", source="x")
        has_written.set()

    def parent():
        memory = Memory(target, timeout=10)
        with batch_in_another_thread(memory, 1):
            start(lambda: child(memory))
            is_forked.wait()
            os._exit(0)

    start(parent)()
    with Memory(target, timeout=10) as memory:
        memory.observe("other", id="other", source="x")
    may_write.set()
    assert has_written.wait(30)
    assert ids_in(target) == {"other", "child"}


def a_pool_of_workers(target):
    global MEMORY
    with (
        Memory(target) as MEMORY,
        meanwhile(lambda: MEMORY.search("word")),
        multiprocessing.get_context("fork").Pool(2, maxtasksperchild=2) as pool,
    ):
        written = pool.map(write_one, range(40), chunksize=1)
    assert ids_in(target) == set(written)


def write_one(n):
    return MEMORY.observe("word", id=f"w{n}", source="x").id


def a_store_in_ram_is_copied(_):
    def work():
        memory.observe("child", id="child", source="x")
        assert [each.id for each in memory.records()] == ["a", "child"]

    memory = Memory()
    memory.observe("parent", id="a", source="x")
    with batch_in_another_thread(memory, 1):
        start(work)()
    assert [each.id for each in memory.records()] == ["a", "held0"]


def a_call_that_outlasts_the_forks_patience(target):
    def refused():
        with pytest.raises(StorageError, match='"spawn" or "forkserver"'):
            Memory(target)

    forks.LONGEST_WAIT = 0.05
    with Memory(target) as memory, meanwhile(lambda: forks.between_forks(time.sleep, 1)):
        time.sleep(0.1)
        start(refused)()
        memory.observe("parent", id="a", source="x")
    assert ids_in(target) == {"a"}


if __name__ == "__main__":
    signal.alarm(120)
    globals()[sys.argv[1]](sys.argv[2])
