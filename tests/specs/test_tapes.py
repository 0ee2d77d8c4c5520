import io
from pathlib import Path

import pytest

from topophase.tapes.lines import read_tape
from topophase.verify.core.player import Player

ROOT = Path(__file__).parents[2]
TAPES = sorted([*ROOT.glob("specs/*/*.jsonl"), *ROOT.glob("tests/fixtures/tape-*.jsonl")])


def test_every_contract_and_control_is_here():
    names = {path.name[:3] for path in TAPES if path.parent.name == "contracts"}
    assert names == {f"C{n:02}" for n in range(1, 13)} | {f"O{n:02}" for n in range(1, 7)}


@pytest.mark.parametrize("tape", TAPES, ids=lambda path: path.stem)
def test_tape_holds(tape, target, erased):
    file = io.BytesIO(tape.read_bytes().replace(b'"complete"', f'"{erased}"'.encode()))
    with Player(target) as player:
        for line in read_tape(file, tape.name):
            assert player.play(line).mismatch is None, line.place
