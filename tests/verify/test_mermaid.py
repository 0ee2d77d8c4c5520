"""Labels that Mermaid's parser would refuse or misread."""

import json

import pytest

SYSTEM = """
from attrs import frozen
from statemachine import State, StateMachine
from topophase.fsm import System

@frozen
class Lamp:
    switch: str = {value}

class Switch(StateMachine):
    first = State(value={value}, initial=True)
    last = State(final=True)
    pass_ = first.to(last)

lamp = System(Lamp, machines=dict(switch=Switch))
"""


@pytest.mark.parametrize(
    ("value", "label"),
    [
        ("", "#34;#34;"),
        (" ", "#34; #34;"),
        ('a "b"\nc', "a #34;b#34;#10;c"),
        ("Direction TB", "Direction#32;TB"),
        ("__on_hold__", "#95;#95;on_hold#95;#95;"),
    ],
)
def test_a_label_is_never_empty_and_never_syntax(command, tmp_path, value, label):
    (tmp_path / "lamp.py").write_text(SYSTEM.format(value=json.dumps(value)))
    lines = command("spec", "show", "lamp.py:lamp", "--markdown").stdout.splitlines()
    assert f'  state "{label}" as s0' in lines
    assert "  s0 --> s1: pass#95;" in lines
