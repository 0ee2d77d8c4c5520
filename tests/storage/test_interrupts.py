"""After an exception at any point of a call, its write is whole or absent, and the next lasts."""

import contextlib
import random
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path

import psycopg
import pytest

import topophase
from topophase import Ledger, Memory, StorageError
from topophase.memory.memory import engine_of
from topophase.transfer.doctor import examine
from topophase.verify.stores import hashed_words

PACKAGE = Path(topophase.__file__).parent
DRIVER = Path(psycopg.__file__).parent
# Python reports and drops an interrupt that comes inside a finalizer.
pytestmark = pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")


def observe(memory):
    memory.observe("plum", id="b", source="x")


def in_a_batch(memory):
    with memory.batch():
        observe(memory)
        with memory.batch():
            memory.correct("a", "quince")


def undone(memory):
    with suppress(ZeroDivisionError), memory.batch():
        memory.correct("a", "quince")
        raise ZeroDivisionError


def reads(memory):
    memory.get("a")
    memory.search("apple")
    Ledger(memory, "d").table()


CALLS = [
    observe,
    lambda memory: memory.forget("a"),
    in_a_batch,
    undone,
    lambda memory: memory.update("a", "quince", new_id="b"),
    lambda memory: memory.move("a", "cold"),
    lambda memory: memory.forget_scope(),
    lambda memory: Ledger(memory, "d").add("pears", 1),
    reads,
]


class Trials:
    """One store, opened twice. `memory` is a scope in it, which is as it was at the start."""

    def __init__(self, own, other, thread):
        self.own, self.other, self.thread = own, other, thread
        self.numbers = count()
        self.start_again()
        self.start = self.contents()

    def start_again(self):
        name = str(next(self.numbers))
        self.memory, self.theirs = self.own.scope(name), self.other.scope(name)
        with self.memory.batch():
            fact = self.memory.observe("apple", id="a", source="x")
            self.memory.derive("summary", "fruit", id="c", sources=[fact], loss="all")
            Ledger(self.memory, "d").set("pears", 1)

    def contents(self):
        """The records as others see them, and what this opening has in its indexes and caches."""
        records = [
            (each.id, each.version, each.status, getattr(each, "tier", None))
            for each in self.theirs.records(limit=5)
            if each.id < "next"
        ]
        hits = {hit.id for hit in self.memory.search("apple plum quince") if hit.id < "next"}
        return records, hits, Ledger(self.memory, "d").table()

    def whole(self, call):
        call(self.memory)
        found = self.contents()
        self.start_again()
        return found

    def carry_on(self):
        """Check that the next writes last, and return what else is there."""
        id = f"next{(number := next(self.numbers))}"
        # Another thread goes first, since a later call by this one might clear something up.
        self.thread.submit(self.theirs.observe, "theirs", id=id, source="x").result()
        found = self.contents()
        self.memory.correct(id, "ours")
        assert self.theirs.get(id).content == "ours"
        if found != self.start or number % 20 == 0:
            self.start_again()
        return found


@contextmanager
def trials_on(target, clock, embedder=None):
    with (
        Memory(target, clock=clock, timeout=5, embedder=embedder) as own,
        own if target is None else Memory(target, clock=clock, timeout=5) as other,
        ThreadPoolExecutor(1) as thread,
    ):
        yield Trials(own, other, thread)
        assert list(examine(engine_of(own).store, own.scopes())) == []


def interrupt_everywhere(trials, interrupter, calls, folders):
    """A point that an earlier call has passed is not tried again."""
    tried, were_whole = set(), set()
    for call in calls:
        whole = trials.whole(call)
        points = interrupter.points(partial(call, trials.memory), folders)
        trials.start_again()
        for point in sorted(points - tried):
            was_interrupted = interrupter.interrupt(partial(call, trials.memory), point)
            found = trials.carry_on()
            assert found in (trials.start, whole), point
            if was_interrupted:
                tried.add(point)
                were_whole.add(found == whole)
    assert were_whole == {False, True}
    return len(tried)


def test_at_every_line_of_each_kind_of_call_on_a_file(path, clock, by_line):
    with trials_on(path, clock) as trials:
        assert interrupt_everywhere(trials, by_line, CALLS, [PACKAGE]) > 2500


def test_at_every_line_that_differs_on_a_server(url, clock, by_line):
    with trials_on(url, clock) as trials:
        folders = [PACKAGE / "storage" / each for each in ("postgres", "batches.py", "pool.py")]
        assert interrupt_everywhere(trials, by_line, CALLS, folders) > 500


def test_at_every_line_of_embedding(path, clock, by_line):
    with trials_on(path, clock, hashed_words) as trials:
        folders = [PACKAGE / "memory" / "vectors"]
        assert interrupt_everywhere(trials, by_line, [in_a_batch, reads], folders) > 100


def test_wherever_python_looks_for_signals(target, clock, by_call):
    """This has points inside a line, such as between `BEGIN` and the note that it was sent."""
    with trials_on(target, clock) as trials:
        folders = [PACKAGE / "storage", PACKAGE / "concurrency", Path(contextlib.__file__)]
        assert interrupt_everywhere(trials, by_call, [observe, in_a_batch, undone], folders) > 200


def test_inside_the_driver(url, clock, by_call):
    with trials_on(url, clock) as trials:
        assert interrupt_everywhere(trials, by_call, [observe], [DRIVER]) > 100


def test_a_batch_that_catches_the_interrupt_keeps_its_other_writes(shared, clock, by_call):
    def in_batch(watch):
        with trials.memory.batch():
            trials.memory.observe("plum", id="b", source="x")
            watched = watch(partial(trials.memory.correct, "a", "quince"))
            Ledger(trials.memory, "d").add("pears", 1)
        return watched

    with trials_on(shared, clock) as trials:
        absent = trials.whole(lambda _: in_batch(lambda call: None))
        whole = trials.whole(lambda _: in_batch(lambda call: call()))
        points = in_batch(partial(by_call.points, folders=[PACKAGE / "storage", DRIVER]))
        trials.start_again()
        were_whole = set()
        for point in sorted(points):
            in_batch(partial(by_call.interrupt, point=point))
            found = trials.carry_on()
            assert found in (absent, whole), point
            were_whole.add(found == whole)
        assert were_whole == {False, True}


@contextmanager
def on_alarm(handler):
    before = signal.signal(signal.SIGALRM, handler)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


@pytest.mark.parametrize("error", [KeyboardInterrupt, SystemExit, TimeoutError])
def test_by_a_timer(target, clock, error):
    raised, chance = [], random.Random(0)

    def interrupt(*_):
        raised.append(error())
        raise raised[-1]

    with trials_on(target, clock) as trials, on_alarm(interrupt):
        wholes = {call: trials.whole(call) for call in CALLS}
        while len(raised) < 100:
            call = chance.choice(CALLS)
            with suppress(error):
                signal.setitimer(signal.ITIMER_REAL, 10 ** chance.uniform(-5, -2))
                call(trials.memory)
                signal.setitimer(signal.ITIMER_REAL, 0)
            assert trials.carry_on() in (trials.start, wholes[call])


def test_a_write_from_a_signal_handler_lasts_or_is_refused(target):
    """As from a handler that saves a last note. It must not join a write that may be undone."""
    written, refusals, chance = [], [], random.Random(0)

    def save_and_stop(*_):
        try:
            written.append(memory.observe("last words", source="x").id)
        except StorageError as error:
            refusals.append(str(error))
        raise KeyboardInterrupt

    with Memory(target, timeout=5) as memory, on_alarm(save_and_stop):
        while min(len(written), len(refusals)) < 10:
            calls_before = len(written) + len(refusals)
            with suppress(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, chance.uniform(1e-5, 3e-3))
                while len(written) + len(refusals) == calls_before:
                    memory.observe("busy", source="x")
        assert [memory.get(id).content for id in written] == ["last words"] * len(written)
    assert all("as from a signal handler" in each for each in refusals), refusals
