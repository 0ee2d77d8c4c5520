"""What differs between versions of Python or of a dependency. `.ci/versions` runs these."""

import importlib
import inspect
import pkgutil
import shutil
import sys
from pathlib import Path

import pytest

import topophase

SYSTEMS = Path(__file__).parents[1] / "fixtures" / "systems"
lazy_annotations = pytest.mark.skipif(
    sys.version_info < (3, 14), reason="annotations are lazy from Python 3.14 on"
)


@pytest.mark.parametrize(("name", "version"), [("loans", 1), ("loans", 2), ("player", 2)])
def test_a_spec_that_was_written_on_python_311_still_matches(command, tmp_path, name, version):
    shutil.copy(SYSTEMS / f"{name}.py", tmp_path)
    spec = SYSTEMS / f"{name}-v{version}.spec.json"
    done = command("spec", "check", f"{name}.py:{name}", "--spec", spec)
    assert done.returncode == 0, done.stdout


def test_check_finds_a_bug(command, orders_file):
    """Reporting one needs more of attrs than finding none does."""
    done = command("check", "orders.py:orders_with_bug")
    assert (done.returncode, "refunded_never_ships" in done.stdout) == (1, True)


@lazy_annotations
def test_no_annotation_of_a_method_is_shadowed_by_a_member_of_its_class():
    """In `def context(self, of: context.Kind)`, a lazy `context` is the method, not the module."""
    names = [each.name for each in pkgutil.walk_packages(topophase.__path__, "topophase.")]
    broken = []
    for name in names:
        if name.startswith(("topophase.__main__", "topophase.integrations.peers.")):
            continue
        classes = inspect.getmembers(importlib.import_module(name), inspect.isclass)
        methods = [m for _, own in classes if own.__module__ == name for m in vars(own).values()]
        for method in filter(inspect.isfunction, methods):
            try:
                inspect.get_annotations(method)
            except (AttributeError, TypeError):
                broken.append(f"{name}.{method.__qualname__}")
    assert "topophase.memory.reads" in names
    assert broken == []


FOR_A_TYPE_CHECKER = """
from typing import TYPE_CHECKING

from attrs import evolve, frozen
from statemachine import State, StateMachine

from topophase.fsm import System

if TYPE_CHECKING:
    from elsewhere import Count


@frozen
class Door:
    pushes: Count = 0
    state: str = "shut"


class Opening(StateMachine):
    shut = State(initial=True)
    open = State(final=True)
    push = shut.to(open, cond="is_hard")

    def is_hard(self, force: Count) -> Count:
        return force > 1

    def on_push(self, force: Count):
        pass


def counted(door: Door, force: Count) -> Door:
    return evolve(door, pushes=force)


def never_pushed(door: Door) -> Count:
    return door.pushes == 0


doors = System(
    Door,
    machines={"state": Opening},
    arguments={"push": {"force": [1, 2]}},
    effects={"push": counted},
    invariants=[never_pushed],
)
"""


@lazy_annotations
def test_a_users_annotations_may_name_what_only_a_type_checker_imports(command, tmp_path):
    (tmp_path / "doors.py").write_text(FOR_A_TYPE_CHECKER)
    assert command("spec", "write", "doors.py:doors").returncode == 0
    done = command("check", "doors.py:doors")
    assert (done.returncode, "never_pushed" in done.stdout) == (1, True), done.stderr
