"""Checks on your own systems, and on the memory that ships: fuzzing, search, proofs and review.

The modules at this level are what all checkers share, and know nothing of the memory. A checker
takes steps, breadth first (`graph.py`) or at random (`campaign.py`). A step that breaks an
invariant gives a `Finding` (`findings.py`), which `shrinking.py` makes small and which can be
saved as a tape. `results.py` holds what a whole check came to, with a `Verdict` for each invariant.

What is checked has a folder each: `systems/` for a user's `System`, `core/` for the memory, and
`stores/` for someone else's memory. `review/` turns a system or the core into a spec.
`fuzzing.py` is the exception at this level: it only gives the core's fuzzers their public names.
"""

from .systems.testing import as_test

__all__ = ["as_test"]
