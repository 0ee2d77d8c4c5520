"""Universes in which every operation meets every other, by construction.

The table gives each operation its steps, and puts it in one of five families. There is a universe
for every two families, with the steps of both. So two operations share a universe whichever
families they are in, and a new one only needs its row. A test sees that it has one, and that it
really meets the others.

All steps are about the same few records, so that they bear on each other:

    a  a self-report          b  an observation, which quotes a
    c  a candidate            n  the successor of a
    v, w  views               r  a contradiction between a and b

A step is left out of a universe that cannot make all the records that it names.
"""

from collections.abc import Mapping, Sequence
from itertools import combinations

from ...findings import Json
from .steps import (
    LAST,
    LATER,
    assemble,
    clock,
    correct,
    crystallize,
    derive,
    each,
    made_by,
    named_by,
    observe,
    relate,
    report,
    step,
    update,
    withdraw,
)
from .universe import Universe

Table = Mapping[str, Sequence[Json]]  # By operation: its steps, and any that set the scene for it.

IN_EVERY_UNIVERSE: Table = {
    "observe": [report("a"), observe("b", quotes=["a"])],
    "forget": each("forget", "abcnrvw"),
    "forget_all": [{"op": "forget_all", "refs": list(ids)} for ids in ("b", "v", "ab")],
}
FAMILIES: Mapping[str, Table] = {
    "phases": {
        "assemble": [assemble("c", "a")],
        "crystallize": [crystallize("c")],
        "reopen": [step("reopen", "c")],
        "disperse": [step("disperse", "c")],
        "reject": [step("reject", "c", by="a")],
    },
    "access": {
        "move": [*each("move", "ac", tier="warm"), *each("move", "ac", tier="cold")],
        "restore": [*each("restore", "ac"), step("restore", "a", version=1)],
        "rebalance": [{"op": "rebalance", "cold_after": 0}],
        "withdraw": withdraw("a", "retrieve"),
    },
    "windows": {
        "clock": [clock(LATER), report("a", valid_from=LATER, valid_to=LAST)],
        "end": [step("end", "a", at=LATER), step("end", "n", at=LAST)],
        "extend": each("extend", "an", until=None),
    },
    "edits": {
        "correct": [correct("a")],
        "update": [update("a", "n", at=LATER, valid_to=LAST)],
    },
    "links": {
        "derive": [
            derive("v", "a"),
            derive("v", ["a", 2]),
            derive("v", "c"),
            derive("w", "b", "v"),
        ],
        "relate": [relate("a", "b"), relate("a", "n")],
    },
}
# The writes that have no rule of their own, so that there is nothing in them for a search to take.
OUTSIDE = {
    "observe_all": "It is several `observe`s in one transaction.",
    "observe_group": "It is several `observe`s and `relate`s in one transaction.",
    "gather": "It is a search for members, and then one `assemble`.",
    "forget_scope": "It is no operation: the store drops the whole scope.",
}


def universes(families: int, versions: int) -> tuple[Universe, ...]:
    """One for each choice of this many families."""
    return tuple(_universe(names, versions) for names in combinations(FAMILIES, families))


def _universe(names: Sequence[str], versions: int) -> Universe:
    tables = [IN_EVERY_UNIVERSE, *(FAMILIES[name] for name in names)]
    listed = [one for table in tables for steps in table.values() for one in steps]
    records = set(made_by(listed))
    operations = [operation for name in names for operation in FAMILIES[name]]
    return Universe(
        "-".join(names),
        f"{len(records)} records, with {', '.join(operations)}",
        tuple(one for one in listed if named_by(one) <= records),
        versions,
        has_prompts=True,
    )
