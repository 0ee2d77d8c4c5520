import subprocess
import sys
from contextlib import closing, nullcontext

import apsw
import pytest

from topophase import Memory, Refused
from topophase.memory.memory import engine_of
from topophase.storage.sqlite import erasure


def on_disk(path, word):
    """Read by another process, since closing a file here would drop this one's locks on it."""
    files = [str(each) for each in path.parent.glob(f"{path.name}*")]
    return subprocess.run(["grep", "-qai", word, *files]).returncode == 0


def test_forgotten_text_leaves_the_open_file_after_churn(path):
    with Memory(path) as memory:
        with memory.batch():
            for n in range(300):
                memory.observe(f"sharedprefix{n:04}first", id=f"n{n}", source="x", thread=f"t{n}th")
        for n in range(0, 300, 3):
            memory.correct(f"n{n}", f"sharedprefix{n:04}second")
        memory.derive("summary", "wombat", sources=[("n150", 2)], loss="all")
        words = ["0150first", "0150second", "t150th", "wombat"]
        assert all(on_disk(path, word) for word in words)
        assert memory.forget("n150").erasure == "complete"
        assert not any(on_disk(path, word) for word in words)
        assert on_disk(path, "0153second")


def test_forgetting_a_scope_takes_its_name_and_ids(path):
    with Memory(path, scope="zebediah") as memory:
        memory.observe("wombat", id="telltale", source="x")
        memory.scope("other").observe("kept", source="x")
        assert memory.forget_scope().erasure == "complete"
        assert not any(on_disk(path, word) for word in ("zebediah", "telltale", "wombat"))
        assert memory.scopes() == ["other"]


@pytest.mark.parametrize("chance", ["read", "write", "forget again", "another opening"])
def test_a_reader_makes_erasure_pending_until_the_next_chance(path, monkeypatch, chance):
    monkeypatch.setattr(erasure, "PATIENCE", 0.01)
    with Memory(path) as memory, closing(apsw.Connection(str(path))) as reader:
        memory.observe("wombat", id="secret", source="x")
        reader.execute("BEGIN; SELECT * FROM records").fetchall()
        assert memory.forget("secret").erasure == "pending"
        assert memory.get("secret").content is None
        assert on_disk(path, "wombat")
        reader.execute("COMMIT")
        if chance == "read":
            memory.get("secret")
        elif chance == "write":
            memory.observe("later", source="x")
        elif chance == "forget again":
            assert memory.forget("secret").erasure == "complete"
        else:
            Memory(path).close()
        assert not on_disk(path, "wombat")


def test_erasure_in_a_batch_is_finished_by_its_commit(path):
    with Memory(path) as memory:
        memory.observe("wombat", id="secret", source="x")
        with memory.batch():
            assert memory.forget("secret").erasure == "pending"
        assert not on_disk(path, "wombat")


def test_an_acknowledged_write_outlives_its_process(shared):
    program = (
        "import os, sys, topophase\n"
        "memory = topophase.Memory(sys.argv[1])\n"
        "memory.observe('kept', id='a', source='x')\n"
        "with memory.batch():\n"
        "    memory.observe('lost', id='b', source='x')\n"
        "    os._exit(9)\n"
    )
    assert subprocess.run([sys.executable, "-c", program, shared]).returncode == 9
    with Memory(shared) as memory:
        assert [record.content for record in memory.records()] == ["kept"]


def test_an_undone_batch_leaves_nothing_in_the_log(path):
    with Memory(path) as memory:
        batch = memory.batch()
        batch.__enter__()
        for _ in range(4):
            memory.observe("text", source="wombat " * 140_000)
        assert on_disk(path, "wombat")
        batch.__exit__(KeyError, KeyError(), None)
        assert not on_disk(path, "wombat")


@pytest.mark.parametrize("is_in_ram", [False, True])
@pytest.mark.parametrize("is_in_batch", [False, True])
def test_an_undone_write_leaves_no_text_in_free_pages(path, is_in_ram, is_in_batch):
    def notes(text):
        return [{"content": f"{text} {n}", "source": "x"} for n in range(600)]

    with Memory(None if is_in_ram else path) as memory:
        memory.scope("gone").observe_all(notes("filler"))
        memory.scope("gone").forget_scope()
        with memory.batch() if is_in_batch else nullcontext(), pytest.raises(Refused):
            memory.observe_all([*notes("wombat"), {"content": "from nowhere"}])
        assert b"wombat" not in engine_of(memory).store.image()
        assert engine_of(memory).store.flaws() == []
