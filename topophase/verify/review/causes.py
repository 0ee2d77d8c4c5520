"""Says which edits lie behind a change: to edges, to code, or to what the code uses."""

import re

from ..findings import Json
from .formats import all_uses
from .transitions import NO_MACHINE, edges, guard_names

# A digest would mean nothing to a reader.
_DIGEST = re.compile(r"\b(code|value|bytecode) [0-9a-f]{12}\b")
_MOST_NAMES = 10  # Of one file.


def names_in_either(old: Json, new: Json) -> list[str]:
    """The keys of `new`, and then those that only `old` has."""
    return list(dict.fromkeys([*new, *old]))


def edge_causes(old: Json, new: Json, before: list[Json], after: list[Json]) -> list[str]:
    """What was edited in the edges that one event has from one state, or in their guards."""
    causes = []
    if not after:
        causes.append("the transition was removed")
    elif not before:
        causes.append("the transition was added")
    elif before != after:
        causes.append(f"was {_edges_in_words(before)}; now {_edges_in_words(after)}")
    for name in guard_names(after + before):
        causes += rule_causes(f"guard {name}", old["guards"].get(name), new["guards"].get(name))
    return causes


def _edges_in_words(choices: list[Json]) -> str:
    return ", else ".join(_edge_in_words(edge) for edge in choices)


def _edge_in_words(edge: Json) -> str:
    parts = []
    if edge["to"] is not None:  # A precondition leads nowhere.
        parts.append(f"to {edge['to']}")
    for keyword in ("if", "unless"):
        if keyword in edge:
            parts.append(f"{keyword} {' and '.join(edge[keyword])}")
    return " ".join(parts) or "unguarded"


def rule_causes(subject: str, before: Json | None, after: Json | None) -> list[str]:
    """What was edited in a guard, effect or invariant. `subject` is what to call it."""
    if before is None and after is None:
        return []
    if before is None:
        return [f"{subject} was added"]
    if after is None:
        return [f"{subject} was removed"]

    causes = []
    if before.get("code") != after.get("code"):
        causes.append(f"{subject}: `{before.get('code')}` became `{after.get('code')}`")
    old_uses, new_uses = all_uses(before), all_uses(after)
    for name in names_in_either(old_uses, new_uses):
        was = old_uses.get(name)
        now = new_uses.get(name)
        if was == now or _repeats_unqualified_name(name, old_uses, new_uses):
            continue
        # These two follow from an edit that is already listed, if there is one.
        is_the_rule_itself = name in ("effect", "lambda") or subject.endswith(f" {name}")
        is_added_or_removed = was is None or now is None
        if causes and (is_the_rule_itself or is_added_or_removed):
            continue
        if _is_digest(was) or _is_digest(now):
            causes.append(f"{subject}: {name} changed")
        elif is_added_or_removed:
            causes.append(f"{subject}: {name} was {'added' if was is None else 'removed'}")
        else:
            causes.append(f"{subject}: {name} was {was}, and is now {now}")
    if not causes and before.get("uses") != after.get("uses"):
        causes.append(f"{subject} changed")
    return causes


def event_causes(old: Json, new: Json, event: str) -> list[str]:
    """What was edited in the edges, guards and effect of an event, wherever it is taken."""
    places = [
        (name, edge["from"])
        for spec in (new, old)
        for name, machine in spec["machines"].items()
        for edge in machine["transitions"]
        if edge["event"] == event
    ]
    causes = []
    for place in [*places, (NO_MACHINE, None)]:
        before, after = edges(old, *place, event), edges(new, *place, event)
        causes += edge_causes(old, new, before, after) if before or after else []
    effects = old["effects"].get(event), new["effects"].get(event)
    return list(dict.fromkeys(causes + rule_causes(f"effect of {event}", *effects)))


def source_causes(before: Json, after: Json) -> list[str]:
    """What was edited in one source file, given its fingerprints by name."""
    edited = {
        "changed": [name for name in after if name in before and before[name] != after[name]],
        "was added": [name for name in after if name not in before],
        "was removed": [name for name in before if name not in after],
    }
    causes = [f"{name} {verb}" for verb, names in edited.items() for name in names]
    if len(causes) > _MOST_NAMES:
        causes[_MOST_NAMES:] = [f"and {len(causes) - _MOST_NAMES} more"]
    return causes


def _repeats_unqualified_name(name: str, old_uses: Json, new_uses: Json) -> bool:
    """Whether this is `policy.FEE`, say, and plain `FEE` shows the very same change."""
    _, dot, unqualified = name.rpartition(".")
    if not dot:
        return False
    return all(uses.get(unqualified) == uses.get(name) for uses in (old_uses, new_uses))


def _is_digest(fingerprint: str | None) -> bool:
    return fingerprint is not None and bool(_DIGEST.search(fingerprint))
