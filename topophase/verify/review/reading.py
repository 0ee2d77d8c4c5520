"""A spec arranged for people: what the terminal, Markdown and HTML forms have in common."""

from typing import Any, NamedTuple

from ..findings import Json
from .cases import in_words
from .diff import Change

CORE = "the memory core"


class Group(NamedTuple):
    """Transitions that differ only in where they start."""

    event: str
    sources: list[Any]
    target: Any
    conditions: list[tuple[str, str]]  # "if" or "unless", and a guard's name.


def title(spec: Json) -> str:
    return CORE if spec["gates"] else str(spec["name"])


def conditions(edge: Json) -> list[tuple[str, str]]:
    return [(key, name) for key in ("if", "unless") for name in edge.get(key, [])]


def groups(machine: Json) -> list[Group]:
    found: dict[str, Group] = {}
    for edge in machine["transitions"]:
        group = Group(edge["event"], [], edge["to"], conditions(edge))
        found.setdefault(repr(group), group).sources.append(edge["from"])
    return list(found.values())


def meaning(rule: Json) -> str:
    """Its docstring or, failing that, its code."""
    return str(rule["words"] or rule.get("code", ""))


def details(change: Change) -> list[tuple[str, list[str]]]:
    """Labelled lines about one change."""
    parts = [
        ("when", in_words(change.cases) if change.cases else []),
        ("because", change.causes),
        ("shown by", change.sequence or []),
        ("note", [change.note] if change.note else []),
    ]
    return [(label, lines) for label, lines in parts if lines]
