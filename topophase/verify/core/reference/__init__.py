"""A naive model of one memory scope, for the fuzzer to compare with the engine.

It shares no code with the engine, so a disagreement means that one of the two has the rules wrong.
It scans everything every time, to stay easy to check by eye.

Read `state.py` first: it has what is stored, and how refusals are ranked. `ReferenceScope` is then
built up by inheritance, each file using only those before it. `policy.py` has the links and the
read policy. The reads are in `reads.py`, `recall.py`, `ranking.py`, `context.py` and `outdated.py`.
The single writes are in `writes.py`, `insights.py`, `tiers.py` and `forgetting.py`, and
`composites.py` has the writes made of others. A write gathers its *faults*, the names of the
invariants that it would break, and raises the first in rank as a `Refusal`. `ledger.py` models a
`Ledger` on top of a scope. The other files have plain functions for these to use.

Call `set_clock` before each call. Instants are strings such as "2026-01-01T00:00:00Z", arguments
are assumed to be well formed, and results share values with the model, so do not change them.
"""

from .composites import ReferenceScope
from .state import LIMITS, Refusal, TooCloseError

__all__ = ["LIMITS", "ReferenceScope", "Refusal", "TooCloseError"]
