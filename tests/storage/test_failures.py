import errno
import os
import shutil
import subprocess
import sys
import tempfile
import textwrap
from itertools import count
from pathlib import Path

import pytest

from topophase import Memory, StorageError
from topophase.memory.memory import engine_of
from topophase.tapes.lines import WRITES, read_tape
from topophase.transfer.doctor import examine
from topophase.verify.core.player import Player

HERE = Path(__file__).parent


def python(program, *arguments):
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(program), *arguments], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def problems(memory):
    return list(examine(engine_of(memory).store, memory.scopes()))


def test_two_hundred_kills_lose_nothing(tmp_path):
    done = subprocess.run(
        [sys.executable, HERE / "killing.py", tmp_path, "200"], capture_output=True, text=True
    )
    assert done.stdout.startswith("200 kills"), done.stderr


def test_a_pending_erasure_is_finished_after_a_crash(path):
    program = """
        import os, sys, apsw, topophase
        memory = topophase.Memory(sys.argv[1])
        memory.observe("wombat", id="a", source="x")
        reader = apsw.Connection(sys.argv[1])
        reader.execute("BEGIN; SELECT * FROM records").fetchall()
        print(memory.forget("a").erasure, flush=True)
        os._exit(0)
    """
    assert python(program, path) == "pending\n"
    assert b"wombat" in Path(f"{path}-wal").read_bytes()
    with Memory(path) as memory:
        assert b"wombat" not in engine_of(memory).store.image()


def test_a_failure_at_each_statement_of_each_write_damages_nothing(path):
    """SQLite's tracer stops the nth statement, for every n that the operation gets to."""
    interrupted = set()
    for tape in (HERE.parent / "fixtures").glob("tape-*.jsonl"):
        with tape.open("rb") as file, Player(path.with_name(tape.stem)) as player:
            for line in read_tape(file, tape.name):
                if line.op not in WRITES or line.refused or line.fault:
                    player.play(line)
                elif fail_each_statement(player, line):
                    interrupted.add(line.op)
    assert interrupted == set(WRITES)


def fail_each_statement(player, line):
    def everything():
        return [player.memory.scope(name).snapshot() for name in player.memory.scopes()]

    before, connection = everything(), engine_of(player.memory).store._writer._handle.connection
    for failing in count():
        left, is_committed = failing, False

        def trace(cursor, statement, values):
            nonlocal left, is_committed
            word = statement.split()[0]
            if word in ("INSERT", "UPDATE", "DELETE", "COMMIT", "RELEASE") and not is_committed:
                if (left := left - 1) == -1:
                    raise OSError(errno.EIO, os.strerror(errno.EIO))
                is_committed = word == "COMMIT"
            return True

        connection.exec_trace = trace
        try:
            assert player.play(line).mismatch is None
        except StorageError as error:
            message = str(error)
        else:
            return failing
        finally:
            connection.exec_trace = None
        assert message.endswith("Input/output error")
        assert (everything(), problems(player.memory)) == (before, [])
    return None


def test_a_full_disk_is_named_and_writes_work_again_once_there_is_room(path):
    program = """
        import resource, signal, sys, topophase
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        memory, written = topophase.Memory(sys.argv[1]), 0
        resource.setrlimit(resource.RLIMIT_FSIZE, (700_001, -1))
        try:
            while True:
                memory.observe("filler " * 2000, source="x")
                written += 1
        except topophase.StorageError as error:
            print(error)
        assert len(memory.search("filler", limit=999)) == written > 0
        resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
        memory.observe("filler", source="x")
        print(written + 1)
    """
    message, written = python(program, path).splitlines()
    assert "disk may be full" in message
    assert str(path) in message
    with Memory(path) as memory:
        assert (len(memory.records(limit=999)), problems(memory)) == (int(written), [])


@pytest.mark.parametrize("folder_mode", [0o777, 0o555])
def test_a_read_only_store_says_so_and_works_again_once_it_is_writable(folder_mode):
    program = """
        import os, sys, topophase
        path, folder_mode = sys.argv[1] + "/memory.db", int(sys.argv[2])
        topophase.Memory().observe("Loads what an unprivileged user may not.", source="x")
        if os.getuid() == 0:
            os.chown(sys.argv[1], 65534, 65534)
            os.setuid(65534)
        with topophase.Memory(path) as memory:
            memory.observe("kept", id="a", source="x")
        before = open(path, "rb").read()
        os.chmod(path, 0o400), os.chmod(sys.argv[1], folder_mode)
        try:
            with topophase.Memory(path) as memory:
                print(memory.get("a").content)
                memory.observe("lost", source="x")
        except topophase.StorageError as error:
            print(error)
        os.chmod(path, 0o600), os.chmod(sys.argv[1], 0o700)
        assert open(path, "rb").read() == before
        with topophase.Memory(path) as memory:
            memory.observe("later", source="x")
    """
    folder = tempfile.mkdtemp()  # An unprivileged user cannot enter pytest's own folder.
    try:
        said = python(program, folder, str(folder_mode))
    finally:
        shutil.rmtree(folder)
    assert "read-only" in said
    assert said.startswith("kept") == (folder_mode == 0o777)


@pytest.mark.parametrize("kept", [1, 100, 4096, 0.5, -4096, -512, -1])
def test_a_truncated_file_is_refused_and_untouched(path, kept):
    with Memory(path) as memory, memory.batch():
        for n in range(300):
            memory.observe(f"note {n}", source="x")
    whole = path.read_bytes()
    path.write_bytes(cut := whole[: int(len(whole) * kept) if kept == 0.5 else kept])
    with pytest.raises(StorageError, match="cut short"):
        Memory(path)
    assert path.read_bytes() == cut
