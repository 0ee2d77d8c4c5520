"""Each package says how it works, and each public parameter what it is."""

import ast
import enum
import importlib
import inspect
import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FOLDERS = ("topophase", "fsm", "invariants", "models", "specs")
PUBLIC = runpy.run_path(ROOT / "docs" / "generate.py")["PUBLIC"]


def public_callables():
    for module in map(importlib.import_module, PUBLIC):
        for name in module.__all__:
            thing = getattr(module, name)
            if inspect.isfunction(thing):
                yield name, thing
            elif inspect.isclass(thing) and not issubclass(thing, enum.Enum):
                yield from constructor_and_methods(name, thing)


def constructor_and_methods(name, cls):
    own = [base for base in cls.__mro__ if base.__module__.startswith("topophase")]
    for base in own:
        if not getattr(base, "_is_protocol", False) and {"__init__", "_fields"} & vars(base).keys():
            yield name, base
        for member, method in vars(base).items():
            # Hypothesis supplies the parameters of its rules.
            is_rule = any(key.startswith("hypothesis") for key in getattr(method, "__dict__", ()))
            if inspect.isfunction(method) and not member.startswith("_") and not is_rule:
                yield f"{name}.{member}", method


def undocumented(function, docstring):
    explained = re.findall(r"^ +\**(\w+): \S", inspect.cleandoc(docstring or ""), re.MULTILINE)
    parameters = [name for name in inspect.signature(function).parameters if name != "self"]
    return sorted(set(parameters) ^ set(explained))


def test_every_public_parameter_is_documented_and_no_other():
    found = {name: undocumented(thing, thing.__doc__) for name, thing in public_callables()}
    assert {"Memory", "Memory.observe", "AsyncMemory.get", "Ref", "System.step"} <= found.keys()
    assert {name: missing for name, missing in found.items() if missing} == {}


def test_a_missing_or_outdated_parameter_is_noticed():
    docstring = "Adds.\n\nArgs:\n    a: One.\n    c: Gone."
    assert undocumented(lambda a, b: None, docstring) == ["b", "c"]


@pytest.mark.parametrize(
    "package",
    sorted(path for folder in FOLDERS for path in (ROOT / folder).rglob("__init__.py")),
    ids=lambda path: path.parent.relative_to(ROOT).as_posix(),
)
def test_a_package_opens_with_more_than_its_title(package):
    docstring = ast.get_docstring(ast.parse(package.read_text(encoding="utf-8")))
    _title, _, explanation = docstring.partition("\n\n")
    assert len(explanation.split()) >= 30
