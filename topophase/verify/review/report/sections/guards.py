"""Each guard: in words, as code, and as the cases in which it is true."""

import re

from attrs import frozen

from ....findings import Json
from ...cases import in_words
from ..evidence import Evidence

# How a fingerprint begins when it is not a constant's value: see `fingerprint.uses`.
_NOT_CONSTANTS = ("code ", "bytecode ", "class ", "module ", "library ", "value ", "<")


@frozen
class GuardRow:
    name: str
    anchor: str
    words: str
    code: str
    constants: dict[str, str]
    true_when: list[str]
    refusals: int | None


def guards(evidence: Evidence) -> list[GuardRow]:
    return [_guard_row(evidence, name, guard) for name, guard in evidence.spec["guards"].items()]


def _guard_row(evidence: Evidence, name: str, guard: Json) -> GuardRow:
    # The spec numbers guards that share a name, as in "is_paid (2)". The fuzzer does not.
    unnumbered = re.sub(r" \(\d+\)$", "", name)
    return GuardRow(
        name=name,
        anchor=guard_anchor(evidence.spec, name),
        words=guard["words"],
        code=guard["code"],
        constants=_constants(guard["uses"]),
        true_when=in_words(guard["accepts"]),
        refusals=evidence.fuzz_count(evidence.fuzzed["guards"].get(unnumbered, 0)),
    )


def _constants(uses: dict[str, str]) -> dict[str, str]:
    """Those of a guard's fingerprints that are values which a person can read."""
    constants = {}
    for name, text in uses.items():
        is_enum_class = text.startswith(f"{name}[")
        if not is_enum_class and not text.startswith(_NOT_CONSTANTS):
            constants[name] = text
    return constants


def guard_anchor(spec: Json, name: str) -> str:
    """By number, since a guard's name can be any expression."""
    return f"guard-{list(spec['guards']).index(name)}"
