import threading

import pytest

from topophase import InvalidInput, Memory, StorageError
from topophase.integrations.langgraph import TopoPhaseStore

U = ("u",)
OFTEN = 0.0001  # Minutes.


class Watched(TopoPhaseStore):
    """Its first sweep fails, and it says when one has erased something."""

    has_failed = False

    def __init__(self, memory, **options):
        super().__init__(memory, **options)
        self.erased = threading.Event()

    def sweep_ttl(self):
        if not self.has_failed:
            self.has_failed = True
            raise StorageError("the store is busy")
        if super().sweep_ttl():
            self.erased.set()


@pytest.mark.parametrize(
    ("ttl", "interval"),
    [
        ({"sweep_interval_minutes": OFTEN}, None),
        ({"sweep_interval_minutes": 99}, OFTEN),
        (None, OFTEN),
    ],
)
def test_it_erases_from_the_disk_even_after_a_sweep_has_failed(path, clock, ttl, interval):
    with Memory(path, clock=clock) as memory:
        store = Watched(memory, ttl=ttl)
        store.put(U, "brief", {"text": "wombat"}, ttl=1)
        store.put(U, "lasting", {"text": "quokka"}, ttl=3)
        running = store.start_ttl_sweeper(interval)
        assert store.start_ttl_sweeper(interval) is running
        clock.advance(minutes=2)
        assert store.erased.wait(60)
        assert (store.stop_ttl_sweeper(), running.result(0)) == (True, None)
        on_disk = b"".join(file.read_bytes() for file in path.parent.iterdir())
    assert (b"wombat" in on_disk, b"quokka" in on_disk) == (False, True)


def test_it_can_be_cancelled_and_started_again(memory):
    store = TopoPhaseStore(memory, ttl={"default_ttl": 1})
    assert store.stop_ttl_sweeper()
    before = set(threading.enumerate())
    first = store.start_ttl_sweeper()
    (thread,) = set(threading.enumerate()) - before
    assert first.cancel()
    thread.join(60)
    assert not thread.is_alive()
    assert not store.start_ttl_sweeper().done()
    assert store.stop_ttl_sweeper()


def test_stopping_says_if_a_sweep_is_still_running(memory):
    started, go_on = threading.Event(), threading.Event()

    class Slow(TopoPhaseStore):
        def sweep_ttl(self):
            started.set()
            go_on.wait(60)

    store = Slow(memory)
    store.start_ttl_sweeper(OFTEN)
    assert started.wait(60)
    assert store.stop_ttl_sweeper(timeout=0) is False
    go_on.set()
    assert store.stop_ttl_sweeper() is True


def test_it_needs_settings_or_an_interval_above_zero(memory):
    store = TopoPhaseStore(memory)
    assert store.start_ttl_sweeper().done()
    for interval in (-1, "5", float("nan")):
        with pytest.raises(InvalidInput, match="sweep_interval_minutes must be a number"):
            store.start_ttl_sweeper(interval)


def test_a_sweep_spares_an_item_that_is_renewed_after_it_was_found(clock):
    class Renewing(Memory):
        def records(self, **asked):
            found = super().records(**asked)
            self.correct(found[0], {"text": "renewed"}, valid_to=None)
            return found

    with Renewing(clock=clock) as memory:
        store = TopoPhaseStore(memory)
        store.put(U, "k", {"text": "old"}, ttl=1)
        clock.advance(minutes=2)
        assert (store.sweep_ttl(), store.get(U, "k").value) == (0, {"text": "renewed"})


def test_a_time_to_live_runs_from_the_scopes_time_on_a_host_that_is_behind(memory, clock):
    store = TopoPhaseStore(memory)
    store.put(U, "ended", {"text": "old"}, ttl=0.25)
    clock.advance(seconds=40)
    store.put(U, "latest", {"text": "new"})
    clock.advance(seconds=-40)
    store.put(U, "brief", {"text": "new"}, ttl=0.25)
    assert [item.key for item in store.search(U)] == ["latest", "brief"]
    assert store.sweep_ttl() == 1
