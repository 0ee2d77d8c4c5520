"""Writes the picture of the machines and the API reference, from the code. `make spec` runs it."""

import enum
import importlib
import inspect
import re
from pathlib import Path

import attrs

from topophase.verify.core.spec import core_spec
from topophase.verify.review import report as building
from topophase.verify.review.diagram import diagram
from topophase.verify.review.report import ARROWHEADS

PUBLIC = [
    "topophase",
    "topophase.formation",
    "topophase.fsm",
    "topophase.verify",
    "topophase.verify.fuzzing",
    "topophase.verify.stores",
    "topophase.integrations.langgraph",
    "topophase.integrations.mcp",
    "topophase.integrations.minilm",
    "topophase.integrations.peers.langgraph",
]
# Their methods repeat another class's, or are Hypothesis's rules.
WITHOUT_METHODS = {"AsyncMemory": ["run"], "MemoryMachine": [], "LedgerMachine": []}
WITHOUT_METHODS |= {"BaseStoreAdapter": [], "DurableBaseStoreAdapter": []}
HEADING = """# API reference

Generated from the code. These names are public, and keep working in later releases; so do the
commands and the file formats. Anything else may change. The [manual](../README.md#manual)
explains them.
"""


def picture():
    style = Path(building.__file__).with_name("report.css").read_text(encoding="utf-8")
    colours = re.search(r":root \{.*?\}", style, re.DOTALL)[0]
    rules = " ".join(
        re.findall(r"^(?:svg text|\.state rect|\.start|\.entry|\.edge text).*", style, re.MULTILINE)
    )
    parts, top, width = [], 8, 0
    for name, machine in core_spec()["machines"].items():
        drawn = diagram(name, machine, {}, [])
        own_width, height = map(int, re.search(r'width="(\d+)" height="(\d+)"', drawn).groups())
        parts += [
            f'<text x="12" y="{top + 14}" style="text-anchor:start;font-weight:bold">{name}</text>'
        ]
        parts += [drawn.replace("<svg ", f'<svg x="12" y="{top + 22}" overflow="visible" ', 1)]
        top, width = top + height + 22, max(width, own_width + 30)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{top}">\n'
        f"<style>{colours} {rules}</style>\n<defs>{ARROWHEADS}</defs>\n"
        '<rect width="100%" height="100%" style="fill:var(--card);stroke:none"/>\n'
        + "\n".join(parts)
        + "\n</svg>\n"
    )


def summary(thing):
    own = inspect.cleandoc(thing.__doc__ or "")
    return " ".join(own.partition("\n\n")[0].split())


def call(name, function):
    given = [
        each for each in inspect.signature(function).parameters.values() if each.name != "self"
    ]
    bare = inspect.Signature([each.replace(annotation=each.empty) for each in given])
    return f"`{name}{re.sub('<[^>]*>|Thresholds[(][^)]*[)]', '...', str(bare))}`"


def described(name, thing):
    if not inspect.isclass(thing):
        return [f"- {call(name, thing)} {summary(thing)}"]
    if issubclass(thing, enum.Enum):
        return [f"- `{name}` {summary(thing)} " + ", ".join(f"`{each}`" for each in thing)]
    if attrs.has(thing) or hasattr(thing, "_fields"):
        fields = getattr(thing, "_fields", None) or attrs.fields_dict(thing)
        return [f"- `{name}` {summary(thing)} Fields: " + ", ".join(f"`{each}`" for each in fields)]
    if issubclass(thing, BaseException):
        return [f"- `{name}({thing.__mro__[1].__name__})` {summary(thing)}"]
    own = [base for base in thing.__mro__ if base.__module__.startswith("topophase")]
    methods = WITHOUT_METHODS.get(
        name, sorted({m for base in own for m in vars(base) if m[0] != "_"})
    )
    return [f"- {call(name, thing)} {summary(thing)}"] + [
        f"  - {call(method, getattr(thing, method))} {summary(getattr(thing, method))}"
        for method in methods
        if callable(getattr(thing, method))
    ]


def reference():
    lines = [HEADING]
    for module in map(importlib.import_module, PUBLIC):
        lines += [f"## {module.__name__}", ""]
        names = [name for name in module.__all__ if name != "__version__"]
        for name in sorted(names, key=lambda name: name != "Memory"):
            lines += described(name, getattr(module, name))
        lines += [""]
    return "\n".join(line.rstrip(" ") for line in lines)


PAGES = {"machines.svg": picture, "api.md": reference}

if __name__ == "__main__":
    for file, make in PAGES.items():
        Path(__file__).with_name(file).write_text(make(), encoding="utf-8")
