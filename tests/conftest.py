import dis
import os
import runpy
import shutil
import subprocess
import sys
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from hypothesis import settings

from topophase import Memory
from topophase.cli.main import topophase
from topophase.verify.core.fuzzing.backends import scratch
from topophase.verify.core.search import Universe, steps

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


class Clock:
    def __init__(self):
        self.now = datetime(2026, 1, 1, tzinfo=UTC)

    def __call__(self):
        return self.now

    def advance(self, **amount):
        self.now += timedelta(**amount)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "memory.db"


@pytest.fixture
def server():
    if not (url := os.environ.get("TOPOPHASE_TEST_POSTGRES")):
        pytest.skip("no PostgreSQL server: set TOPOPHASE_TEST_POSTGRES to its URL")
    return url


@pytest.fixture
def url(server, request):
    """A new schema. To run the tests on partitioned tables, set TOPOPHASE_TEST_PARTITIONS."""
    partitions = os.environ.get("TOPOPHASE_TEST_PARTITIONS")
    options = getattr(request, "param", f"?partitions={partitions}" if partitions else "")
    with scratch(server + options) as made:
        yield made


@pytest.fixture(params=["file", "postgres"])
def shared(request, path):
    """A store that other processes can open."""
    return path if request.param == "file" else request.getfixturevalue("url")


@pytest.fixture
def erased(request):
    """What a finished erasure is called on this test's back end."""
    return "logical" if "postgres" in request.node.callspec.params.values() else "complete"


@pytest.fixture(params=["ram", "file", "postgres"])
def target(request, path):
    if request.param == "postgres":
        return request.getfixturevalue("url")
    return path if request.param == "file" else None


@pytest.fixture
def memory(target, clock):
    with Memory(target, clock=clock) as opened:
        yield opened


@pytest.fixture
def command(tmp_path):
    """Runs `topophase` as a real process, in an empty folder."""

    def run(*arguments, stdin=None):
        done = subprocess.run(
            [sys.executable, "-m", "topophase", *map(str, arguments)],
            cwd=tmp_path,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
        )
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture
def nine_pairs(monkeypatch):
    """For quick checks: a small universe that has every phase in every tier, and a short fuzz."""
    monkeypatch.setattr("topophase.verify.core.check.SAMPLE_STEPS", 100)
    moves = [steps.step("move", id, tier=tier) for id in "ac" for tier in ("hot", "warm", "cold")]
    phases = steps.assemble("c", "a"), steps.crystallize("c"), steps.step("disperse", "c")
    listed = steps.with_forgetting(steps.observe("a"), steps.correct("a"), *phases, *moves)
    return Universe("axes", "an observation and a candidate", listed)


@pytest.fixture
def orders_file(tmp_path):
    """A copy of the example, in the folder where `command` runs."""
    return Path(shutil.copy(Path(__file__).parents[1] / "examples" / "orders.py", tmp_path))


@pytest.fixture
def example(orders_file):
    return SimpleNamespace(**runpy.run_path(orders_file))


@pytest.fixture
def in_process(tmp_path, monkeypatch):
    """Runs `topophase` here: quicker, and it sees a planted fault."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return lambda *arguments: CliRunner().invoke(
        topophase, list(map(str, arguments)), catch_exceptions=False
    )


def is_thrown_into(frame):
    """A hook that raised here would skip the generator's `finally`, as no signal can."""
    return dis.opname[frame.f_code.co_code[frame.f_lasti]] == "YIELD_VALUE"


class Interrupter:
    """Raises `KeyboardInterrupt` at a chosen point of a call.

    A point is an event of Python's tracing, where it happens, and how often it has happened there.
    The events are the start of a line; or else the entry to a function and the return from one
    written in C, which is where Python looks for signals.
    """

    def __init__(self, by_line):
        self.by_line = by_line
        self.error = KeyboardInterrupt
        self.raised = None  # Kept with its traceback, as a notebook keeps the last exception.
        self.caught = None

    def points(self, call, folders):
        """The first and the last time that the call passes each place in these folders."""
        passes = self._watch(call, tuple(map(str, folders)), None)
        return {(place, n) for place, times in passes.items() for n in (1, times)}

    def interrupt(self, call, point):
        """False if the call took another way this time, and was not interrupted."""
        (_, file, _), _ = point
        self.raised = self.caught = None
        try:
            self._watch(call, file, point)
        except self.error as error:
            self.caught = error
        return self.raised is not None

    def _watch(self, call, files, point):
        passes = Counter()
        events = ("line",) if self.by_line else ("call", "c_return")

        def hook(frame, event, _):
            if not frame.f_code.co_filename.startswith(files):
                return None
            if event in events and not (event == "call" and is_thrown_into(frame)):
                place = event, frame.f_code.co_filename, frame.f_lineno or 0
                passes[place] += 1
                if (place, passes[place]) == point:
                    self.raised = self.error()
                    raise self.raised
            return hook

        install = sys.settrace if self.by_line else sys.setprofile
        install(hook)
        try:
            # An interrupt inside an `except` can leave `sys.exc_info()` set for good, but a
            # generator has its own.
            next(call() for _ in [None])
        finally:
            install(None)
        return passes


@pytest.fixture
def by_line():
    return Interrupter(by_line=True)


@pytest.fixture
def by_call():
    return Interrupter(by_line=False)
