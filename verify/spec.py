"""The spec of the memory core, generated from its declarations."""

import inspect
from typing import Any

from ..fsm.description import describe_gate, describe_machine
from ..fsm.machines import MACHINES
from ..invariants.catalogue import CATALOGUE
from ..invariants.gates import GATES

CORE = "the memory core"


def core_spec() -> dict[str, Any]:
    return {
        "system": CORE,
        "machines": [describe_machine(table) for table in MACHINES],
        "gates": [describe_gate(gate) for gate in GATES],
        "invariants": [
            {
                "id": str(entry.id),
                "statement": entry.statement,
                "predicates": {each.__name__: inspect.getdoc(each) for each in entry.predicates},
            }
            for entry in CATALOGUE
        ],
    }
