import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from topophase import Memory, Refused, StorageError
from topophase.memory.memory import engine_of
from topophase.transfer.doctor import examine


def start(program, *arguments):
    return subprocess.Popen([sys.executable, "-c", textwrap.dedent(program), *map(str, arguments)])


def test_eight_threads_in_each_of_four_processes_lose_no_write(shared):
    program = """
        import sys, topophase
        from concurrent.futures import ThreadPoolExecutor
        memory = topophase.Memory(sys.argv[1])

        def write(n):
            own = memory.observe("word", id=f"{sys.argv[2]}-{n}", source="x")
            memory.correct("shared", own.id)
            if n % 10 == 0:
                memory.forget(own)

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(write, range(80)))
    """
    with Memory(shared) as memory:
        memory.observe("start", id="shared", source="x")
        writers = [start(program, shared, name) for name in "abcd"]
        assert [writer.wait() for writer in writers] == [0] * 4
        ids = {f"{name}-{n}" for name in "abcd" for n in range(80)}
        assert {each.content for each in memory.history("shared")} == ids | {"start"}
        assert memory.get("shared").version == 321
        assert len(memory.search("word", limit=999)) == 288
        assert list(examine(engine_of(memory).store, ["default"])) == []


def test_a_derive_that_races_a_change_never_leaves_a_fresh_view_of_old_text(shared):
    program = """
        import sys, time, topophase
        memory = topophase.Memory(sys.argv[1])
        for n in range(60):
            id = f"fact{n // 3:02}"
            # Each change comes just as the summarisers are busy with that version.
            while not any(view.status == "fresh" for view in memory.views(id, "copy")):
                time.sleep(0.001)
            memory.forget(id) if n % 3 == 2 else memory.correct(id, f"text {n}")
    """

    def summarise(memory, changer):
        saved = refused = 0
        while changer.poll() is None:
            for fact in memory.records(where={"status": "current"}, limit=1):
                try:
                    memory.derive("copy", fact.content, sources=[fact], loss="nothing")
                    saved += 1
                except Refused:
                    refused += 1
        return saved, refused

    with Memory(shared) as memory, ThreadPoolExecutor(3) as pool:
        for n in range(20):
            memory.observe("start", id=f"fact{n:02}", source="x")
        changer = start(program, shared)
        tries = [pool.submit(summarise, memory, changer) for _ in range(3)]
        saved, refused = map(sum, zip(*(each.result() for each in tries), strict=True))
        assert (changer.returncode, saved >= 60, refused > 0) == (0, True, True)
        views = memory.records(where={"record": "view"}, limit=10**6)
        assert [(view.status, view.body) for view in views] == [("stale", None)] * saved
        assert memory.disclose() == []


@pytest.mark.parametrize("rival", ["thread", "process"])
def test_a_writer_waits_its_turn_up_to_the_timeout(path, rival):
    with Memory(path, timeout=0.05) as memory, Memory(path) as patient:
        holder = memory if rival == "thread" else patient
        holding, finish = threading.Event(), threading.Event()

        def hold():
            with holder.batch():
                holding.set()
                finish.wait()

        with ThreadPoolExecutor(2) as pool:
            pool.submit(hold)
            holding.wait()
            waiting = pool.submit(patient.observe, "waited", source="x")
            with pytest.raises(StorageError, match=rf"another {rival} .* 0\.05 s"):
                memory.observe("gave up", source="x")
            assert memory.records() == []
            finish.set()
            assert waiting.result().content == "waited"
