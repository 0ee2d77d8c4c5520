"""A spec arranged for people: what the terminal, Markdown and HTML forms have in common."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import Any, NamedTuple

from ..findings import Json
from .cases import in_words
from .change import Change, Kind

CORE = "the memory core"
CALLBACKS = "Callbacks, which checking does not run"
HELPING_FACTS = "Helping facts, which the proofs found and used"
NOT_COVERED = "Not covered by the digest"
BARE = (
    "None of the class's methods ran. Each guard is treated as free: it may be true or false. "
    "A model or a listener that a caller passes in is left out."
)


_KINDS = {
    "reachable": "Some run must make this true.",
    "stays_reachable": "From every state, some run must make this true.",
    "eventually": "Every run must make this true.",
    "leads_to": "In every run, the first must be followed by the second.",
}


class Condition(NamedTuple):
    keyword: str  # "if" or "unless".
    guard: str


class TransitionGroup(NamedTuple):
    """Transitions that differ only in where they start."""

    event: str
    sources: list[Any]
    target: Any
    conditions: list[Condition]


class Detail(NamedTuple):
    """Labelled lines about a change."""

    label: str
    lines: list[str]
    is_code: bool = False


class Span(NamedTuple):
    """A run of text that is all prose, or all code."""

    text: str
    is_code: bool


def title(spec: Json) -> str:
    return CORE if _is_of_core(spec) else str(spec["name"])


def _is_of_core(spec: Json) -> bool:
    """Only the core's guards say what they protect. A user's system may be called "core" too."""
    return any("protects" in guard for guard in spec["guards"].values())


def preconditions_heading(spec: Json) -> str:
    return "Writes that are no transition" if _is_of_core(spec) else "Events of no machine"


def about(machine: Json) -> str:
    """Its docstring, and how many of it there are."""
    count = machine.get("instances")
    many = f"Instances: {count}. Each event takes `who`, and moves that one." if count else ""
    return f"{machine['words']} {many}".strip()


def conditions(edge: Json) -> list[Condition]:
    """What a transition or a precondition requires."""
    return [
        Condition(keyword, guard) for keyword in ("if", "unless") for guard in edge.get(keyword, [])
    ]


def with_words(refusal: str, event: str, spec: Json) -> str:
    """A `Live` names the guard that refused, and leaves its docstring to the spec."""
    edges = [edge for machine in spec["machines"].values() for edge in machine["transitions"]]
    own = [edge for edge in edges if edge["event"] == event]
    for name in dict.fromkeys(each.guard for edge in own for each in conditions(edge)):
        guard = spec["guards"][name]
        if guard.get("free") and guard["words"]:
            for said in (f"`{name}` is false", f"`{name}` is true"):
                refusal = refusal.replace(said, f"{said} ({guard['words']})")
    return refusal


def transition_groups(machine: Json) -> list[TransitionGroup]:
    groups: dict[str, TransitionGroup] = {}
    for edge in machine["transitions"]:
        key = repr((edge["event"], edge["to"], conditions(edge)))  # Lists cannot be hashed.
        if key not in groups:
            groups[key] = TransitionGroup(edge["event"], [], edge["to"], conditions(edge))
        groups[key].sources.append(edge["from"])
    return list(groups.values())


def meaning(rule: Json) -> str:
    """The docstring of a guard, effect or invariant or, failing that, its code."""
    return str(rule["words"] or rule.get("code", ""))


def claim(spec: Json, name: str) -> str:
    """What an invariant says beyond its name, after its verdict if a proof was tried."""
    rule = spec["invariants"][name]
    verdict = spec.get("proofs", {}).get("verdicts", {}).get(name)
    words = "" if name_says_it_all(name, rule) else meaning(rule)
    said = [f"[{verdict}]" if verdict else "", _KINDS.get(rule.get("kind", ""), ""), words]
    return " ".join(filter(None, said))


def helping_facts(spec: Json) -> list[str]:
    return list(spec.get("proofs", {}).get("helping_facts", ()))


def promises(spec: Json) -> list[str]:
    """A line for each thing that must happen or was proved, which no arrow in a diagram shows."""
    verdicts = spec.get("proofs", {}).get("verdicts", {})
    lines = [
        n
        for n, rule in spec["invariants"].items()
        if rule.get("kind") in ("eventually", "leads_to")
    ]
    lines += [f"fair: {event}" for event in spec["ranges"].get("fair events", ())]
    lines += [f"proved: {name}" for name, verdict in verdicts.items() if verdict == "proved"]
    return lines + [f"helping fact: {fact}" for fact in helping_facts(spec)]


def defaults(spec: Json) -> dict[str, list[str]]:
    """Of the fields of the record, and of the other classes that the spec describes."""
    found = {}
    for owner, entry in spec.get("declarations", {}).items():
        for key, text in entry["uses"].items():
            if (name := key.removeprefix("default of ")) != key:
                is_made = text.startswith(("['made by'", "value "))
                place = (
                    name if owner == "the record" or "." in name else f"{owner.split()[-1]}.{name}"
                )
                found[place] = ["worked out by code" if is_made else text]
    return found


def name_says_it_all(name: str, invariant: Json) -> bool:
    """Whether the meaning would only repeat the name, as for a lambda, which its code names."""
    return meaning(invariant) in name


def by_kind(changes: Iterable[Change]) -> list[tuple[Kind, list[Change]]]:
    """Group changes that are already in order of kind."""
    return [(kind, list(alike)) for kind, alike in groupby(changes, lambda change: change.kind)]


def details(change: Change) -> list[Detail]:
    found = []
    if change.cases:
        found.append(Detail("when", in_words(change.cases)))
    if change.causes:
        found.append(Detail("because", change.causes))
    if change.sequence:
        found.append(Detail("shown by", change.sequence, is_code=True))
    if change.note:
        found.append(Detail("note", [change.note]))
    return found


def spans(text: str) -> list[Span]:
    """Split text into prose and the code that it has in backticks, which are dropped."""
    # `re.split` puts what the group matched at the odd positions.
    parts = re.split("`([^`]+)`", text)
    return [Span(part, is_code=position % 2 == 1) for position, part in enumerate(parts)]
