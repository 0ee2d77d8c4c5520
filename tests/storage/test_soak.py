import subprocess
import sys
from pathlib import Path

import pytest

SOAK = Path(__file__).parents[2] / "benchmarks" / "soak.py"
WITH_A_FAULT = """
import runpy, sys
from topophase import Memory

exec(sys.argv.pop())
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""


def soak(*arguments, fault=""):
    program = [sys.executable, "-c", WITH_A_FAULT, SOAK, "--faults", "100", *arguments, fault]
    return subprocess.run(program, capture_output=True, text=True)


@pytest.mark.parametrize("back_end", ["file", "postgres"])
def test_a_short_soak_loses_nothing(back_end, request):
    done = soak() if back_end == "file" else soak("--server", request.getfixturevalue("server"))
    assert done.returncode == 0, done.stdout + done.stderr
    assert "0 lost, 0 revived, 0 half written, 0 failed" in done.stdout


@pytest.mark.parametrize(
    ("fault", "found"),
    [
        ("Memory.observe = Memory.correct = Memory.forget = lambda *_, **__: None", "lost"),
        ("Memory.forget = lambda *_: None", "revived"),
        ("Memory.correct = lambda *_: None", "half written"),
    ],
)
def test_the_soak_sees_a_planted_fault(fault, found):
    done = soak(fault=fault)
    assert done.returncode == 1
    assert f"\n{found}: " in done.stdout
