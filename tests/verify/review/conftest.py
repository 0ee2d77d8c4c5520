import json
import subprocess
import textwrap
from pathlib import Path

import pytest

from topophase.verify.systems.loading import forget_neighbours

HEADER = """
import collections, dataclasses, functools, operator, os, re, typing
import attrs, pydantic
from annotated_types import Ge
from attrs import evolve, field, frozen, validators
from statemachine import State, StateChart, StateMachine
from topophase.fsm import Live, Many, System
"""


@pytest.fixture
def write(in_process):
    """Writes a module, with the usual imports, into the current folder."""

    def run(path, text):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(HEADER + textwrap.dedent(text))

    yield run
    forget_neighbours()


@pytest.fixture
def edit():
    def run(path, old, new):
        text = Path(path).read_text()
        assert old in text
        Path(path).write_text(text.replace(old, new))

    return run


@pytest.fixture
def commit(in_process):
    def run():
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
        for step in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Old"]):
            subprocess.run([*git, *step], check=True, capture_output=True)

    return run


@pytest.fixture
def diff(in_process):
    """The JSON of `spec diff`, with its exit status and its changes by kind."""

    def run(*arguments):
        done = in_process("spec", "diff", *arguments, "--json")
        assert done.exit_code < 2, done.stderr
        found = json.loads(done.stdout)
        first = {change["kind"]: change for change in reversed(found["changes"])}
        return found | {"status": done.exit_code, "kinds": first, "said": " ".join(found["notes"])}

    return run
