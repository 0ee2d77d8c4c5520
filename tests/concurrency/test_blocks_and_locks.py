import contextlib
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from topophase import concurrency
from topophase.concurrency.blocks import block
from topophase.concurrency.locks import Lock

FOLDERS = [Path(concurrency.__file__).parent, contextlib.__file__, __file__]
# Python reports and drops an interrupt that comes inside a finalizer.
pytestmark = pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")


def is_free(lock):
    with lock.held(timeout=0) as turn:
        return turn.has_come


def times_left_held(decorator, interrupter):
    @decorator
    def wrapped(lock):
        with lock.held():
            yield

    def use(lock):
        with wrapped(lock):
            assert len(lock.queue) == 1

    left_held = 0
    for point in interrupter.points(lambda: use(Lock()), FOLDERS):
        lock = Lock()
        interrupter.interrupt(lambda lock=lock: use(lock), point)
        left_held += not is_free(lock)
    return left_held


@pytest.mark.parametrize("kind", ["by_line", "by_call"])
def test_a_block_ends_wherever_it_is_interrupted_and_contextlibs_does_not(kind, request):
    interrupter = request.getfixturevalue(kind)
    assert times_left_held(block, interrupter) == 0
    assert times_left_held(contextlib.contextmanager, interrupter) > 0


def test_a_block_works_in_an_exit_stack_and_as_a_decorator():
    lock = Lock()
    with contextlib.ExitStack() as stack:
        stack.enter_context(lock.held())
        assert not is_free(lock)

    @block
    def held():
        with lock.held():
            yield

    is_free_inside = held()(lambda: is_free(lock))
    assert [is_free_inside(), is_free_inside(), is_free(lock)] == [False, False, True]


def test_waiters_are_served_in_order():
    lock, served = Lock(), []

    def wait(n):
        with lock.held():
            served.append(n)

    with ThreadPoolExecutor(8) as pool, lock.held():
        for n in range(8):
            pool.submit(wait, n)
            while len(lock.queue) < n + 2:
                time.sleep(0.001)
    assert served == list(range(8))


@pytest.mark.parametrize("room", [1, 3])
def test_no_more_hold_it_than_there_is_room_for(room):
    lock, inside, full = Lock(room), [], threading.Barrier(room)

    def hold(n):
        with lock.held():
            inside.append(n)
            full.wait()
            time.sleep(0.001)
            most = len(inside)
            full.wait()
            inside.remove(n)
            return most

    with ThreadPoolExecutor(12) as pool:
        assert max(pool.map(hold, range(60))) == room


def test_a_holder_past_its_lease_no_longer_counts():
    lock = Lock(lease=0.01)
    with lock.held(), lock.held(timeout=30) as second:
        assert second.has_come
    assert lock.queue == []
