"""Writes the picture of the machines and the API reference, from the code. `make spec` runs it."""

import enum
import importlib
import inspect
import re
from pathlib import Path

import attrs

from topophase.verify.review import building
from topophase.verify.review.report import diagram, templating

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
    """The core's machines, one below another, drawn as on the review page."""
    template = """\
{% from "diagram.svg.jinja" import arrowheads, draw %}
<svg xmlns="http://www.w3.org/2000/svg" width="{{ width }}" height="{{ height }}">
<style>{{ style | safe }}</style>
{{ arrowheads() }}
<rect width="100%" height="100%" style="fill:var(--card);stroke:none"/>
{% for top, diagram in placed %}
<text x="12" y="{{ top + 14 }}" style="text-anchor:start;font-weight:bold">{{ diagram.name }}</text>
{{ draw(diagram, {"x": 12, "y": top + 22, "overflow": "visible"}) }}
{% endfor %}
</svg>
"""
    # Of the page's style, only the light colours and the rules for unchanged diagrams.
    stylesheet = templating.stylesheet()
    colours = re.search(r":root \{.*?\}", stylesheet, re.DOTALL)[0]
    rules = re.findall(
        r"^(?:svg text|\.state rect|\.start|\.entry|\.edge text).*", stylesheet, re.MULTILINE
    )
    style = " ".join([colours, *rules])

    placed = []
    top = 8
    for name, machine in building.core_spec()["machines"].items():
        laid_out = diagram.lay_out(name, machine, marks={}, removed=[])
        placed.append((top, laid_out))
        top += laid_out.height + 22
    width = max(round(laid_out.width) for _, laid_out in placed) + 30
    compiled = templating.environment().from_string(template)
    return compiled.render(style=style, placed=placed, width=width, height=top)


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
