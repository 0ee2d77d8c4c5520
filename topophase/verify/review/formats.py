"""The two formats of a spec, and its digest.

Format 2 only adds keys to format 1. So the digest that an earlier release gave the same code can be
worked out from a spec of today, and what was approved then can still be recognised.
"""

import json
from typing import Any

from ..findings import Json
from .fingerprint import digest_of

FORMAT = 2
COVERS_LESS = (
    "It is of format 1, which covers less: not the defaults of fields, the code of a System's "
    "callbacks, or all that a value holds. A change to those would not be noticed."
)
# The name is only what the system happens to be called. Proofs depend on what is installed and on
# how fast the machine is, and the same code must always have the same digest.
OUTSIDE_THE_DIGEST = ("format", "name", "digest", "proofs")
_NEW_PARTS = ("callbacks", "declarations", "not_covered", "vouched_for")
_NEW_IN_AN_ENTRY = ("also_uses", "nested", "not_covered")
_RULES = {
    "guards": "guard {}",
    "effects": "effect of {}",
    "callbacks": "callback {}",
    "invariants": "invariant {}",
    "declarations": "{}",
}


def sealed(name: str, **content: Any) -> Json:
    """A whole spec: this content, with its format, name and digest."""
    content = json.loads(json.dumps(content))  # So that it equals what a file gives back.
    gaps = [
        f"{subject.format(key)}: {gap}"
        for part, subject in _RULES.items()
        for key, rule in content.get(part, {}).items()
        for gap in rule.pop("not_covered", ())
    ]
    if gaps:
        content["not_covered"] = gaps
    return {"format": FORMAT, "name": name, "digest": digest_for(content), **content}


def digest_for(spec: Json) -> str:
    content = {key: value for key, value in spec.items() if key not in OUTSIDE_THE_DIGEST}
    return digest_of(json.dumps(content, sort_keys=True), length=32)


def as_format_1(spec: Json) -> Json:
    older = {key: value for key, value in spec.items() if key not in (*_NEW_PARTS, "proofs")}
    for part in ("machines", "guards", "effects", "invariants"):
        older[part] = {name: in_format_1(entry) for name, entry in spec[part].items()}
    return older | {"format": 1, "digest": digest_for(older)}


def in_format_1(entry: Json) -> Json:
    """A machine, guard, effect or invariant."""
    return {key: value for key, value in entry.items() if key not in _NEW_IN_AN_ENTRY}


def all_uses(rule: Json) -> dict[str, str]:
    return {**rule.get("uses", {}), **rule.get("also_uses", {})}
