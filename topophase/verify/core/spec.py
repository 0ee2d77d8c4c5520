"""Generates the memory core's spec from its machines, its catalogue and its source.

The machines, guards and invariants are put into words and tables. The code that decides a write or
answers a read has no such form, so the spec has a fingerprint of each definition in it instead.
"""

import inspect
from importlib import resources
from typing import Any

import attrs

from ...fsm import source
from ...fsm.guard import Guard
from ...fsm.memory.machines import MACHINES
from ...invariants.catalogue import CATALOGUE
from ...invariants.preconditions import PRECONDITIONS
from ...memory import policy
from ..findings import Json
from ..review.describing import GuardDescriptions, accepted_cases, describe_code, describe_machine
from ..review.fingerprint import uses
from ..review.formats import in_format_1, sealed
from ..review.source_files import fingerprints
from ..values import plain

# A folder is taken whole, so that a new file or function in it is covered without being listed.
_COVERED = (
    *("memory", "invariants", "models"),
    *("fsm/memory", "fsm/guard.py", "fsm/table.py"),
    *("tracking/ledger.py", "tracking/table.py", "tracking/following.py"),
)
_NOTE = (
    "The digest also covers the source that decides a write or answers a read: "
    f"{', '.join(f'`{path}`' for path in _COVERED)}. "
    "It covers no other code: not storage (SQL, the word index and erasure from the file), import, "
    "conversations, formation, integrations, the commands, the checkers or any library."
)


def core_spec() -> Json:
    variables: Json = {}

    def describe(guard: Guard[Any], event: str) -> Json:
        facts = guard.facts_type
        assert facts is not None
        # Each fact is a flag or an enum, so all that a guard can be asked can be listed.
        own = {
            field.name: [False, True] if field.type is bool else list(field.type)
            for field in attrs.fields(facts)
        }
        variables.update(plain(own))
        accepts = accepted_cases(own, lambda chosen: guard.test(facts(**chosen)))
        code = in_format_1(describe_code({guard.name: guard.test}))  # `source` has the rest.
        return {"words": guard.words, "protects": guard.invariant, "accepts": accepts, **code}

    guards = GuardDescriptions(describe)
    machines = {table.name: describe_machine(table, guards) for table in MACHINES}
    preconditions = {
        precondition.name: guards.named(precondition.guards, precondition.name)
        for precondition in PRECONDITIONS
    }
    invariants = {
        str(entry.id): {
            "kind": "catalogue",
            "words": entry.statement,
            "predicates": {each.__name__: source.words_of(each) for each in entry.predicates},
            "uses": uses({each.__name__: each for each in entry.predicates}),
        }
        for entry in CATALOGUE
    }

    return sealed(
        name="core",
        note=_NOTE,
        machines=machines,
        gates=preconditions,
        guards=guards.described,
        effects={"every read": _read_policy()},
        invariants=invariants,
        ranges={},
        variables=variables,
        source=fingerprints(resources.files("topophase"), _COVERED),
    )


def _read_policy() -> Json:
    """Every function of the policy, so that a new one is covered without being listed."""
    functions = {
        name: function
        for name, function in inspect.getmembers(policy, inspect.isfunction)
        if function.__module__ == policy.__name__
    }
    return {"words": "The read policy: why text is withheld.", "uses": uses(functions)}
