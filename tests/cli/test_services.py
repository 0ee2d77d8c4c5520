import json
import shlex
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SYSTEM = "shop.py:cards"
LOCK_EMPTIES = """
    def lock(self):
        super().lock()
        self.balance = 0
"""
# Leaves a file for each service that is open, in whichever process.
MARKS_ITSELF = """
    def __init__(self, card):
        super().__init__(card)
        print("made")
        self.mark = pathlib.Path(f"{os.getpid()}-{id(self)}.open")
        self.mark.touch()

    def close(self):
        self.mark.unlink()
"""


@pytest.fixture
def service(tmp_path):
    """Writes a subclass of the correct service, in a file that imports the system's."""
    shutil.copy(ROOT / "tests/fixtures/systems/shop.py", tmp_path)

    def write(body="    pass"):
        head = "import os, pathlib, time, shop\nprint('loaded')\nclass Mine(shop.Service):\n"
        (tmp_path / "mine.py").write_text(head + body)
        return "mine.py:Mine"

    return write


def fuzz(run, implementation, *options, system=SYSTEM):
    return run("fuzz", system, "--implementation", implementation, "--seed", 0, *options)


def replay_command(output):
    return shlex.split(output.partition("Replay it: topophase ")[2].splitlines()[0])


def test_the_example_is_caught_and_its_tape_replays(in_process, orders_file):
    shutil.copy(ROOT / "examples/order_service.py", orders_file.parent)
    found = fuzz(
        in_process, "order_service.py:ServiceWithBug", "--itf", "t.json", system="orders.py:orders"
    )
    assert found.exit_code == 1
    assert "Broken in 2 steps: a refusal changes nothing in the service" in found.stdout
    assert "warning" not in found.stdout
    assert len(json.loads(Path("t.json").read_text())["states"]) == 3
    *command, implementation = replay_command(found.stdout)
    again = in_process(*command, implementation)
    assert (again.exit_code, "refunded=2, after NotAllowed" in again.stdout) == (1, True)
    assert in_process(*command, "order_service.py:Service").exit_code == 0
    mended = fuzz(
        in_process, "order_service.py:Service", "--seconds", 0.3, system="orders.py:orders"
    )
    assert mended.exit_code == 0


def test_an_error_of_the_database_names_the_line_of_the_service(in_process, orders_file):
    text = (ROOT / "examples/order_service.py").read_text()
    Path("null.py").write_text(text.replace('shipping = "delivered"', "shipping = None"))
    Path("tape.jsonl").write_text(
        '{"start": {"total": 1, "shipping": "shipped"}}\n{"event": "deliver"}'
    )
    options = ["--system", "orders.py:orders", "--implementation", "null.py:Service"]
    said = in_process("run", "tape.jsonl", *options).stdout
    assert ("IntegrityError" in said, "(null.py, line" in said) == (True, True)


def test_a_correct_service_is_told_with_what_was_tried(in_process, service):
    done = fuzz(in_process, service(), "--seconds", 0.5)
    assert done.exit_code == 0
    assert "Toured 216 of the 216 transitions and refusals in 24 states, then took" in done.stdout
    assert "The service refused with NotAllowed (" in done.stdout
    assert "incomplete" not in done.stdout


def test_a_partial_tour_is_in_the_last_line(in_process, service):
    done = fuzz(in_process, service(), "--seconds", 1e-6)
    assert "warning: Time ran out after" in done.stdout
    assert done.stdout.endswith("but the tour is incomplete.\n")


@pytest.mark.parametrize(
    ("system", "implementation"),
    [
        (SYSTEM, "shop.py:Service"),
        (SYSTEM, "mine:Mine"),
        ("shop:cards", "mine.py:Mine"),
        ("app/spec.py:cards", "app/api.py:Service"),
        ("app/spec.py:cards", "app.api:Service"),
        ("queue.py:cards", "queue.py:Service"),
        ("shop.v2.py:cards", "shop.v2.py:Service"),
    ],
)
def test_both_files_share_their_enums(in_process, service, tmp_path, system, implementation):
    """With a second copy of `Tier`, the service would take no card for a gold one."""
    service()
    (tmp_path / "app").mkdir()
    (tmp_path / "app/__init__.py").touch()
    (tmp_path / "app/api.py").write_text("from .spec import Service")
    for copy in ("app/spec.py", "queue.py", "shop.v2.py"):
        shutil.copy(tmp_path / "shop.py", tmp_path / copy)
    done = fuzz(in_process, implementation, "--seconds", 0.15, "--json", system=system)
    said = json.loads(done.stdout)
    assert (said["failure"], said["implementation"]) == (None, implementation)
    alone = in_process("spec", "show", system, "--json")
    assert said["digest"] == json.loads(alone.stdout)["digest"]


def test_workers_find_the_same_failure_print_only_json_and_close_all(command, service, tmp_path):
    implementation = service(MARKS_ITSELF + LOCK_EMPTIES)
    one, two = (fuzz(command, implementation, "--json", "--workers", n) for n in (1, 2))
    said = json.loads(two.stdout)
    assert (two.returncode, said["at_fault"], len(said["failure"]["steps"])) == (1, "service", 2)
    assert said | {"seconds": 0} == json.loads(one.stdout) | {"seconds": 0}
    assert (tmp_path / said["tape"]).exists()
    assert list(tmp_path.glob("*.open")) == []


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_an_interrupt_closes_the_services_of_workers(service, tmp_path):
    stalls = "    def lock(self):\n        pathlib.Path('stalled').touch()\n        time.sleep(60)"
    words = ["fuzz", SYSTEM, "--implementation", service(MARKS_ITSELF + stalls), "--workers", "2"]
    with subprocess.Popen(
        [sys.executable, "-m", "topophase", *words],
        cwd=tmp_path,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not (tmp_path / "stalled").exists() and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        _, said = process.communicate(timeout=30)
    assert (process.returncode, "Traceback" in said) == (130, False)
    assert list(tmp_path.glob("*.open")) == []


def test_a_failure_that_needs_earlier_services_is_called_so(in_process, service):
    body = """
    locks = []
    def lock(self):
        self.locks.append(self)
        shop.require(len(self.locks) < 5)
        super().lock()
    """
    done = fuzz(in_process, service(body))
    assert (done.exit_code, "do not fail in a new process" in done.stdout) == (1, True)


def test_the_systems_own_fault_is_replayed_without_the_service(in_process, service, tmp_path):
    (tmp_path / "wrong.py").write_text(
        "import shop\ncards = shop.declare(invariants=[lambda card: card.balance < 5])"
    )
    done = fuzz(in_process, service(), system="wrong.py:cards")
    assert (done.exit_code, "The system itself is at fault" in done.stdout) == (1, True)
    assert "--implementation" not in replay_command(done.stdout)
    assert in_process(*replay_command(done.stdout)).exit_code == 1


@pytest.mark.parametrize(
    ("body", "status", "told"),
    [
        ("", 0, '"status": "locked"'),
        (LOCK_EMPTIES, 1, '"got": "balance=0"'),
        ("def lock(self, holiday): pass", 2, "tape.jsonl:3: Mine.lock needs holiday=..."),
        ("def close(self): self.mark.unlink(); 1 / 0", 1, "no exception from close()"),
    ],
)
def test_a_written_tape_plays_on_the_service(in_process, service, tmp_path, body, status, told):
    lines = [
        {"start": {"tier": "GOLD"}},
        {"event": "load", "with": {"amount": 2}},
        {"event": "lock"},
        {"start": {"tier": "BASIC"}},
    ]
    Path("tape.jsonl").write_text("\n".join(map(json.dumps, lines)))
    implementation = service(MARKS_ITSELF + textwrap.indent(textwrap.dedent(body), "    "))
    done = in_process(
        "run", "tape.jsonl", "--system", SYSTEM, "--implementation", implementation, "--json"
    )
    assert (done.exit_code, told in done.output) == (status, True)
    assert all(map(json.loads, done.stdout.splitlines()))
    assert list(tmp_path.glob("*.open")) == []


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("fuzz --implementation mine.py:Mine", "needs a SYSTEM"),
        ("fuzz shop.py:cards --implementation mine.py:Mine --backend file", "no --backend"),
        ("fuzz --store mem0 --implementation mine.py:Mine", "--store goes only with"),
        ("run - --implementation mine.py:Mine", "needs --system"),
        ("fuzz core --implementation mine.py:Mine", "'core' is no system"),
        ("fuzz shop.py:cards --implementation mine.py", "is no implementation"),
        ("fuzz shop.py:cards --implementation gone.py:Mine", "there is no file gone.py"),
        ("fuzz shop.py:cards --implementation mine.py:mine", "did you mean 'Mine'?"),
        ("fuzz shop.py:cards --implementation bad.py:Mine", "ZeroDivisionError"),
        ("fuzz shop.py:cards --implementation shop.py:cards", "must be a class, not a System"),
        ("fuzz shop.py:card --implementation mine.py:Mine", "did you mean 'cards'?"),
    ],
)
def test_bad_usage_is_explained(in_process, service, words, message):
    service()
    Path("bad.py").write_text("1 / 0")
    done = in_process(*words.split())
    assert (done.exit_code, message in done.stderr) == (2, True), done.stderr


@pytest.mark.parametrize("system", [[], [SYSTEM]])
def test_the_shortest_fuzz_still_checks_a_step(in_process, service, system):
    done = in_process("fuzz", *system, "--seconds", 1e-6, "--json")
    assert json.loads(done.stdout)["steps"] > 0
