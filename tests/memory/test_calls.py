"""The table of calls is whole, and all that is driven from it agrees with `Memory`."""

import inspect
import re
import subprocess
import sys
from typing import get_args
from zoneinfo import ZoneInfo

import pytest

from topophase import AsyncMemory, InvalidInput, Memory
from topophase.memory.calls import CALLS, RULES, to_operation
from topophase.memory.parsing import Parser
from topophase.models import operations as ops
from topophase.models import states


def public(cls):
    return {name for name in dir(cls) if not name.startswith("_")}


def test_the_table_has_every_call():
    assert public(Memory) - {call.name for call in CALLS} == {"scope", "batch", "close"}
    assert public(AsyncMemory) == public(Memory) | {"run"}


def test_every_operation_has_a_rule():
    assert {operation.name for operation in get_args(ops.Operation)} == RULES.keys()


@pytest.mark.parametrize("name", RULES)
def test_an_operation_takes_the_arguments_of_its_call(name):
    def parameters(owner):
        every = inspect.signature(getattr(owner, name)).parameters.values()
        return [(p.name, p.kind, p.default) for p in every if p.name not in ("dry_run", "where")]

    assert parameters(Parser) == parameters(Memory)


def test_a_name_and_arguments_make_an_operation_with_no_store():
    arguments = {"id": "a", "until": "1970-01-01T09:00:01"}
    assert to_operation("extend", arguments, ZoneInfo("Asia/Tokyo")) == ops.Extend("a", 1_000_000)
    with pytest.raises(InvalidInput, match="no UTC offset"):
        to_operation("extend", arguments)
    with pytest.raises(InvalidInput, match="did you mean 'extend'"):
        to_operation("extent", arguments)


def test_a_type_checker_knows_the_coroutines(tmp_path, pytestconfig):
    program = """
from topophase import AsyncMemory

async def main(memory: AsyncMemory) -> None:
    reveal_type(await memory.search("tea", limit=3))
    await memory.observe("tea", speeker="ann")
    reveal_type((await memory.get("id")).text)
    reveal_type((await memory.search("tea"))[0].text)
    await memory.observe("tea", kind="user_self_reprot")
    await memory.move("id", "frozen")
    await memory.relate("contradicts", "a", "b")
    await memory.observe("tea", kind="user_self_report", tier="cold", consent=["share"])
    reveal_type(await memory.get(await memory.observe("tea")))
"""
    checked = subprocess.run(
        [
            sys.executable,
            "-m",
            "mypy",
            "--config-file",
            "",
            "--follow-imports",
            "silent",
            "--cache-dir",
            tmp_path,
            "-c",
            program,
        ],
        cwd=pytestconfig.rootpath,
        capture_output=True,
        text=True,
    )
    assert "list[topophase.models.records.Hit]" in checked.stdout
    assert 'Unexpected keyword argument "speeker"' in checked.stdout
    assert 'Revealed type is "topophase.models.records.Observation"' in checked.stdout
    assert checked.stdout.count('Revealed type is "str | dict[str, Any] | list[Any] | None"') == 2
    assert re.findall(r":(\d+): error", checked.stdout) == ["6", "9", "10", "11"]


@pytest.mark.parametrize("name", ["Tier", "Kind", "Form", "Use", "RelationType"])
def test_the_spellings_that_a_type_checker_allows_are_the_enums(name):
    enum, spellings = get_args(getattr(states, f"{name}Like"))
    assert list(get_args(spellings)) == list(enum)
