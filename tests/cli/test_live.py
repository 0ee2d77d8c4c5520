"""The commands, given a `Live` or a bare class."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parents[1] / "fixtures" / "systems"
LIVE, BARE = "player.py:player", "player.py:Player"


@pytest.fixture(autouse=True)
def player_file(tmp_path):
    return Path(shutil.copy(FIXTURES / "player.py", tmp_path))


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@pytest.mark.parametrize("checker", [["check"], ["fuzz", "--seconds", 20, "--workers", 2]])
def test_a_failure_is_short_and_replays_until_it_is_mended(command, player_file, checker):
    edit(player_file, "LOUDEST = 3", "LOUDEST = 4")
    found = command(*checker, LIVE, "--itf", "trace.itf.json")
    assert (found.returncode, "is_bearable" in found.stdout) == (1, True)
    trace = json.loads((player_file.parent / "trace.itf.json").read_text())
    assert trace["states"][-1]["model.volume"] == {"#bigint": "4"}
    assert {state["mbt::actionTaken"] for state in trace["states"]} == {"init", "louder"}

    replay = shlex.split(found.stdout.split("Replay it: topophase ")[1])
    assert "is_bearable to hold" in command(*replay).stdout
    edit(player_file, "LOUDEST = 4", "LOUDEST = 3")
    assert "guard `has_headroom` is false" in command(*replay).stdout


@pytest.mark.parametrize("checker", [["check"], ["fuzz", "--seconds", 0.1]])
def test_the_json_has_a_systems_keys_whatever_a_callback_prints(in_process, orders_file, checker):
    system, live = (
        json.loads(in_process(*checker, each, "--json").stdout)
        for each in ("orders.py:orders", LIVE)
    )
    assert live.keys() == system.keys()
    if "invariants" in live:
        assert live["invariants"]["is_bearable"]["verdict"] == "exhausted"
        assert live["notes"] == ["Not run, but replaced by facts: has_disc.", "Not compared: log."]


def test_a_bare_class_fails_only_a_strict_check_for_its_structure(in_process, player_file):
    edit(
        player_file,
        "    switch_on = off",
        "    never = on.to(off, cond='a and not a')\n    on_ = off",
    )
    done = in_process("check", BARE, "--strict")
    assert done.exit_code == 1
    assert "Structure only" in done.stdout
    assert "unreachable transition: Player: on -never-> off" in done.stdout


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ({"event": "louder", "with": {"by": 2}, "expect": {"model.volume": 2}}, 0, ""),
        ({"event": "louder", "with": {"by": 2}, "expect": {"model.volume": 1}}, 1, "volume = 2"),
        ({"event": "play", "with": {"has_disc": False}, "refused": "has_disc"}, 0, ""),
        ({"event": "play", "with": {"has_disc": True}, "refused": True}, 1, "a refusal"),
        ({"event": "stop"}, 1, "it has no transition from"),
        ({"event": "louder", "with": {"by": None}}, 1, "has_headroom raised TypeError"),
        ({"event": "wait for stop"}, 1, "nothing of the kind is due"),
        ({"check": "is_bearable"}, 0, ""),
        ({"event": "play"}, 2, "t.jsonl:2: this step asks for has_disc"),
        ({"event": "louder"}, 2, "louder needs by="),
        ({"event": "mute", "with": {"bye": 1}}, 2, "unknown input to mute 'bye'"),
        ({"event": "mutte"}, 2, "did you mean 'mute'"),
        ({"event": " mute "}, 2, "did you mean 'mute'"),
        ({"start": {"volume": 3}}, 2, "`make` builds the start"),
    ],
)
def test_a_line_of_a_tape(in_process, line, status, message):
    Path("t.jsonl").write_text(f'{{"start": {{}}}}\n{json.dumps(line)}\n')
    done = in_process("run", "t.jsonl", "--system", LIVE)
    assert (done.exit_code, message in done.output) == (status, True), done.output


def test_a_version_1_spec_of_a_live_machine_still_holds(in_process):
    spec = FIXTURES / "player-v1.spec.json"
    assert in_process("spec", "check", LIVE, "--spec", spec).exit_code == 0


@pytest.mark.parametrize("address", [LIVE, BARE])
@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        (', cond="has_disc"', "", "play from stopped to playing\n        when  not has_disc"),
        ("LOUDEST = 3", "LOUDEST = 4", "LOUDEST was 3, and is now 4"),
        ("volume += by", "volume -= by", "effect of on_louder"),
        ("HistoryState()", 'HistoryState(type="deep")', "returns to the deep history"),
        ("internal=True, ", "", "before: does not leave audible"),
        ("    off = ", "    catch_errors_as_events = False\n    off = ", "catch_errors_as_events"),
    ],
)
def test_a_change_is_drift_and_is_told(in_process, player_file, address, old, new, told):
    assert in_process("spec", "write", address).exit_code == 0
    edit(player_file, old, new)
    done = in_process("spec", "check", address)
    assert (done.exit_code, told in done.stdout) == (1, True), done.output


def test_the_spec_and_the_report_of_a_bare_class_say_that_nothing_ran(in_process):
    shown = in_process("spec", "show", BARE).stdout
    assert "on is in all of playback, sound" in shown
    assert in_process("spec", "report", BARE).exit_code == 0
    for text in (shown, Path("Player-report.html").read_text(encoding="utf-8")):
        assert re.search("methods ran.* guard .* treated as free", text)


@pytest.mark.parametrize(
    "arguments",
    [
        ["monitor", LIVE, "player.py", "--id", "id", "--event", "event"],
        ["fuzz", BARE, "--implementation", "player.py:Settings"],
    ],
)
def test_what_needs_a_record_asks_for_a_system(in_process, arguments):
    done = in_process(*arguments)
    assert (done.exit_code, "is no System" in done.stderr) == (2, True)


GATE = """
from statemachine import State, StateChart

class Audit:
    def after_enter(self, machine):
        machine.count = 1

class Ticket:
    def is_valid(self):
        return 2

class Gate(StateChart):
    listeners = [Audit]
    shut = State(initial=True)
    passed = State(final=True, value="P")
    enter = shut.to(passed, cond="is_valid", on=["double", "add"])

    def __init__(self):
        super().__init__(Ticket())

    def __setattr__(self, name, value):
        super().__setattr__(name, value or 3)

    def double(self): ...
    def add(self): ...
"""


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ('"double", "add"', '"add", "double"', "runs add, then double"),
        ('value="P"', 'value="Q"', "is stored as 'Q'"),
        ("[Audit]", "[]", "after_enter"),
        ("return 2", "return 0", "is_valid"),
        ("or 3", "or 4", "__setattr__"),
    ],
)
def test_what_no_diagram_shows_is_drift_too(in_process, old, new, told):
    Path("gate.py").write_text(GATE, encoding="utf-8")
    assert in_process("spec", "write", "gate.py:Gate").exit_code == 0
    edit(Path("gate.py"), old, new)
    done = in_process("spec", "check", "gate.py:Gate")
    assert (done.exit_code, told in done.stdout) == (1, True), done.output
