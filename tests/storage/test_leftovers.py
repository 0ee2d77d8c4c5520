"""No unfinished file, spare descriptor or lost lock is left behind."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import topophase
from topophase import InvalidInput, Memory, StorageError, export_file, import_file
from topophase.memory.memory import engine_of

PACKAGE = Path(topophase.__file__).parent
# The signal comes when the file has all its text, and has not yet been given its name.
STOPPED = """
import os, resource, signal, sys
from topophase.cli.main import main

number, sys.argv = int(sys.argv[1]), ["topophase", *sys.argv[2:]]
if number != signal.SIGKILL:
    signal.signal(number, signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
os.fsync = lambda descriptor: os.kill(os.getpid(), number)
main()
"""


@pytest.fixture
def folder(path):
    with Memory(path) as memory:
        memory.observe("wombat", source="x")
    (made := path.with_name("out")).mkdir()
    return made


def stop(number, *arguments):
    program = [sys.executable, "-c", STOPPED, str(int(number)), *arguments]
    return subprocess.run(program, capture_output=True).returncode


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGINT])
@pytest.mark.parametrize("verb", ["export", "backup"])
def test_a_signal_leaves_no_unfinished_file(path, folder, verb, number):
    assert stop(number, verb, folder / "copy", "--db", path) in (-number, 128 + number)
    assert os.listdir(folder) == []


def test_a_signal_in_the_middle_of_a_backup_leaves_no_journal(path, folder):
    program = """
import os, signal, sys, topophase

def stop_once_there_is_a_journal(frame, *_):
    if any(name.endswith("-journal") for name in os.listdir(sys.argv[2])):
        signal.raise_signal(signal.SIGTERM)

memory = topophase.Memory(sys.argv[1])
sys.setprofile(stop_once_there_is_a_journal)
memory.backup(sys.argv[2] + "/copy")
"""
    done = subprocess.run([sys.executable, "-c", program, path, folder])
    assert (done.returncode, os.listdir(folder)) == (-signal.SIGTERM, [])


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_timeout_at_any_line_comes_through_and_leaves_no_unfinished_file(path, folder, by_line):
    def use_files():
        with Memory(path) as memory:
            export_file(memory, folder / "export")
            memory.backup(folder / "backup")
            import_file(memory, folder / "export")

    by_line.error = TimeoutError  # As from a signal handler. It is a kind of `OSError`.
    names = [
        "storage/whole_files.py",
        "storage/sqlite/files.py",
        "transfer/files.py",
        "files/source",
    ]
    for point in sorted(by_line.points(use_files, [PACKAGE / name for name in names])):
        for file in folder.iterdir():
            file.unlink()
        by_line.interrupt(use_files, point)
        assert by_line.caught is by_line.raised, point
        assert set(os.listdir(folder)) <= {"export", "backup"}, point


def test_a_log_left_beside_a_restored_backup_is_refused(path, folder):
    with Memory(path) as memory:
        memory.backup(folder / "copy")
        memory.observe("later", source="x")
        shutil.copy(f"{path}-wal", folder / "copy-wal")
    with pytest.raises(StorageError, match="delete copy-wal and copy-shm"):
        Memory(folder / "copy")
    (folder / "copy-wal").unlink()
    with Memory(folder / "copy") as memory:
        assert [each.content for each in memory.records()] == ["wombat"]


def test_an_export_that_is_stopped_keeps_the_one_before(path, folder):
    (folder / "copy").write_text("earlier")
    assert stop(signal.SIGTERM, "export", folder / "copy", "--db", path) == -signal.SIGTERM
    assert {each.name: each.read_text() for each in folder.iterdir()} == {"copy": "earlier"}


@pytest.mark.parametrize("verb", ["export", "backup"])
def test_what_a_kill_leaves_is_removed_by_the_next_run(path, folder, verb, command):
    assert stop(signal.SIGKILL, verb, folder / "copy", "--db", path) == -signal.SIGKILL
    (left,) = folder.iterdir()
    assert b"wombat" in left.read_bytes()
    (running := folder / f".copy.{os.getpid()}.0123abcd.partial").touch()
    assert command(verb, folder / "copy", "--db", path).returncode == 0
    assert set(folder.iterdir()) == {folder / "copy", running}


def test_what_a_kill_left_under_another_name_is_removed_once_it_is_old(path, folder, command):
    stop(signal.SIGKILL, "backup", folder / "monday", "--db", path)
    (left,) = folder.iterdir()
    command("backup", folder / "tuesday", "--db", path)
    assert left.exists()
    (someone_elses := folder / ".notes.partial").touch()
    for file in (left, someone_elses):
        os.utime(file, (0, 0))
    command("backup", folder / "wednesday", "--db", path)
    assert sorted(os.listdir(folder)) == [".notes.partial", "tuesday", "wednesday"]


def test_a_programs_own_signal_handlers_are_kept(path, folder):
    before = signal.signal(signal.SIGTERM, print), signal.getsignal(signal.SIGHUP)
    with Memory(path) as memory:
        export_file(memory, folder / "copy")
    after = signal.signal(signal.SIGTERM, before[0]), signal.getsignal(signal.SIGHUP)
    assert after == (print, before[1])


def test_a_burst_of_threads_leaves_few_descriptors(shared):
    def descriptors():
        return len(os.listdir("/dev/fd"))

    def read(_):
        together.wait()
        return len(memory.search("word"))

    at_first, together = descriptors(), threading.Barrier(200)
    with Memory(shared) as memory:
        with memory.batch():
            for _ in range(200):
                memory.observe("word", source="x")
        with ThreadPoolExecutor(200) as pool:
            assert set(pool.map(read, range(200))) == {10}
        assert descriptors() - at_first < 40
    assert descriptors() <= at_first


def test_sqlite_is_asked_for_a_full_sync(path):
    """Only macOS has one, but SQLite keeps the setting everywhere."""
    with Memory(path) as memory:
        writer = engine_of(memory).store._writer
        names = ("synchronous", "fullfsync", "checkpoint_fullfsync")
        assert [writer.get(f"PRAGMA {name}") for name in names] == [2, 1, 1]


@pytest.mark.parametrize("mistake", [import_file, export_file])
@pytest.mark.parametrize("suffix", ["", "-wal", "-shm"])
def test_naming_an_open_store_by_mistake_does_not_cost_it_its_locks(path, mistake, suffix, command):
    with Memory(path) as memory, Memory() as other:
        memory.observe("first", source="x")
        with pytest.raises(InvalidInput, match="is part of"):
            mistake(other, f"{path}{suffix}")
        command("doctor", "--db", path)  # If it seems to be the last to close, it removes the log.
        memory.observe("wombat", source="x")
        assert "wombat" in command("search", "wombat", "--db", path).stdout
