"""The claims. Importing this registers them all, and needs Z3.

Each module has the claims of one step of the argument, which the package above sets out. A claim
names the predicates that it keeps or explains, and that is how a verdict is worked out from it.
"""

from . import (
    commit,
    forget,
    guards,
    independence,
    moves,
    reader,
    reads,
    small_cases,
    staleness,
    writes,
)

__all__ = [
    "commit",
    "forget",
    "guards",
    "independence",
    "moves",
    "reader",
    "reads",
    "small_cases",
    "staleness",
    "writes",
]
