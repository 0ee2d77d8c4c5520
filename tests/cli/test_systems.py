import json
import shlex
import shutil
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize("checker", [["check"], ["fuzz", "--seconds", 3, "--workers", 2]])
def test_both_checkers_pass_the_example_and_find_its_bug(command, orders_file, checker):
    assert command(*checker, "orders:orders").returncode == 0
    found = command(*checker, "orders.py:orders_with_bug", "--itf", "trace.itf.json")
    assert found.returncode == 1
    assert "orders.py:orders_with_bug" in found.stdout.splitlines()[0]
    replay = shlex.split(found.stdout.split("Replay it: topophase ")[1])
    assert "refunded_never_ships to hold" in command(*replay).stdout
    assert "guard `is_paid` is false" in command(*replay[:-1], "orders.py:orders").stdout
    trace = json.loads((orders_file.parent / "trace.itf.json").read_text())
    assert all(state.keys() == {"#meta", *trace["vars"]} for state in trace["states"])
    assert trace["states"][0]["refunded"] == {"#bigint": "0"}
    assert trace["states"][-1]["mbt::actionTaken"] == "ship"


def test_the_example_is_short(orders_file):
    assert len(orders_file.read_text().splitlines()) < 80


def test_json_is_not_spoilt_by_what_the_module_prints(in_process, orders_file):
    orders_file.write_text(orders_file.read_text() + "print('hello')\n")
    report = json.loads(in_process("check", "orders.py:orders", "--json").stdout)
    assert report["states"] == 22
    assert report["invariants"]["never_overpaid"]["verdict"] == "exhausted"


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("orders.py", "write file.py:name"),
        ("absent.py:orders", "no file absent.py"),
        ("absent:orders", "No module named 'absent'"),
        ("orders.py:order", "did you mean 'orders'"),
        ("orders.py:Order", "wrap it in"),
        ("broken.py:it", "DeclarationError: the record must be a class"),
        ("broken.py:it", "(broken.py, line 2)"),
    ],
)
def test_a_system_that_does_not_load_is_explained(in_process, orders_file, address, message):
    Path("broken.py").write_text("from topophase.fsm import System\nit = System(1, machines={})\n")
    done = in_process("check", address)
    assert (done.exit_code, message in done.stderr) == (2, True)


def test_a_version_1_tape_and_spec_still_read(in_process, orders_file):
    tape = shutil.copy(FIXTURES / "systems" / "orders-v1.jsonl", ".")
    assert in_process("run", tape, "--system", "orders.py:orders").exit_code == 0
    assert "needs --system" in in_process("run", tape).stderr
    spec = FIXTURES / "systems" / "orders-v1.spec.json"
    assert in_process("spec", "check", "orders.py:orders", "--spec", spec).exit_code == 0


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ({"event": "pay", "expect": {"payment": "unpaid"}}, 1, 'payment = "paid"'),
        ({"event": "pay", "refused": True}, 1, "a refusal"),
        ({"event": "cancel", "refused": "is_paid"}, 1, "a refusal by is_paid"),
        ({"event": "pey"}, 2, "t.jsonl:2: unknown event 'pey'"),
        ({"event": "pay", "whith": {}}, 2, "did you mean 'with'"),
        ({"start": {}}, 2, "no starting record"),
    ],
)
def test_a_wrong_line_of_a_systems_tape(in_process, orders_file, line, status, message):
    Path("t.jsonl").write_text(f'{{"start": {{"total": 5}}}}\n{json.dumps(line)}\n')
    done = in_process("run", "t.jsonl", "--system", "orders.py:orders")
    assert (done.exit_code, message in done.output) == (status, True)
