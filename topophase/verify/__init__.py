"""Checks on your own systems, and on the memory that ships: fuzzing, search, proofs and review.

The modules at this level are what all checkers share, and know nothing of the memory. A checker
takes steps, breadth first (`graph.py`) or at random (`campaign.py`). A step that breaks an
invariant gives a `Finding` (`findings.py`), which `shrinking.py` makes small and which can be
saved as a tape. `results.py` holds what a whole check came to, with a `Verdict` for each invariant.

What is checked has a folder each: `live/` for a user's class as it is, `systems/` for a `System`,
`services/` for the code that implements one, `monitor/` for its logs, `core/` for the memory, and
`stores/` for someone else's memory. `review/` turns machines into a spec. Two modules at this level
stand above the folders: `testing.py` has `as_test`, and `fuzzing.py` gives the core's fuzzers their
public names.
"""

from .testing import as_test

__all__ = ["as_test"]
