"""The claims. Importing this registers them all, and needs Z3."""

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
