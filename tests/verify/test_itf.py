"""Traces, as ADR-015 of Apalache defines them and Quint writes them."""

import json
from enum import Enum
from types import MappingProxyType

import pytest
from attrs import make_class

from topophase.verify.core.findings import MemoryFinding
from topophase.verify.itf import itf, trace_state

SYSTEM = """
from attrs import evolve, frozen
from statemachine import State, StateMachine
from topophase.fsm import System

@frozen
class Room:
    door: str = "shut"
    inside: frozenset = frozenset()

class Door(StateMachine):
    shut = State(initial=True)
    ajar = State()
    unlock = shut.to(ajar)
    enter = ajar.to(shut)

room = System(
    Room,
    machines={"door": Door},
    arguments={"enter": {"who": [frozenset({2, 1})]}},
    effects={"enter": lambda room, who: evolve(room, inside=room.inside | who)},
    invariants=[lambda room: not room.inside],
)
"""
ONE, TWO = {"#bigint": "1"}, {"#bigint": "2"}
NONE = {"tag": "None", "value": {"#tup": []}}
Colour = Enum("Colour", {"RED": "red", "BLUE": 2})


@pytest.mark.parametrize("checker", [["check"], ["fuzz", "--seconds", 60, "--workers", 2]])
def test_a_set_is_a_set_and_every_state_has_every_pick(command, tmp_path, checker):
    (tmp_path / "room.py").write_text(SYSTEM)
    assert command(*checker, "room.py:room", "--itf", "t.json").returncode == 1
    states = json.loads((tmp_path / "t.json").read_text())["states"]
    both = {"#set": [ONE, TWO]}
    assert [state["inside"] for state in states] == [{"#set": []}, {"#set": []}, both]
    assert [(state["mbt::actionTaken"], state["mbt::nondetPicks"]) for state in states] == [
        ("init", {"who": NONE}),
        ("unlock", {"who": NONE}),
        ("enter", {"who": {"tag": "Some", "value": both}}),
    ]


@pytest.mark.parametrize(
    ("value", "written"),
    [
        (True, True),
        (-(2**70), {"#bigint": "-1180591620717411303424"}),
        ((Colour.RED, Colour.BLUE), ["red", "BLUE"]),
        ([None, 0.5], [{"#unserializable": "None"}, {"#unserializable": "0.5"}]),
        ({frozenset({1}), (2,)}, {"#set": [{"#set": [ONE]}, [TWO]]}),
        (make_class("Inner", ["seen"])({1}), {"seen": {"#set": [ONE]}}),
        (MappingProxyType({Colour.RED: {1}}), {"red": {"#set": [ONE]}}),
        ({1: "a", "1": "b"}, {"#map": [[ONE, "a"], ["1", "b"]]}),
        ({"#set": 1}, {"#map": [["#set", ONE]]}),
        ({"tag": 1, "value": 2}, {"#map": [["tag", ONE], ["value", TWO]]}),
    ],
)
def test_each_kind_of_value_at_any_depth(value, written):
    assert trace_state("go", {"x": value}, {"x": [value]}) == (
        "go",
        {"x": written},
        {"x": [written]},
    )


def test_a_trace_of_the_memory_has_picks_too():
    steps = (
        {"op": "observe", "id": "a", "content": "tea", "speaker": "ann"},
        {"op": "forget", "id": "a"},
    )
    trace = itf(MemoryFinding("forget", "one thing", "another", steps), "core")
    assert all(state.keys() == {"#meta", *trace["vars"]} for state in trace["states"])
    assert trace["states"][-1]["mbt::nondetPicks"] == {
        "id": {"tag": "Some", "value": "a"},
        "content": NONE,
        "speaker": NONE,
    }
