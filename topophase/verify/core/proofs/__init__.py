"""Proofs about the code that ships, for stores of any size. They need the `prove` extra.

The argument has four steps, each a file or two in `claims/`:

1. The commit asks the catalogue about every row, link and version that a write could affect, and
   stores nothing if any predicate says no (`commit`).
2. What it does not ask about cannot have changed. So, by induction over writes, every predicate
   holds in every store (`writes`).
3. By induction over the length of a chain, predicates on one link give the invariant for all that
   is linked (`forget`, `staleness`, `independence`, `moves`).
4. The read policy hides what they mark, and the reader obeys it (`reads`, `reader`).

Nothing is copied into Z3 by hand but the conclusions, which `terms.py` words from plain fields.
`tracing.py` gets each formula by running a shipped function on the stand-ins of `unknowns.py`, and
`syntax.py` refuses code for which that would not be sound. `prover.py` settles a claim, and
`coverage.py` works out from the catalogue whether the claims cover all of an invariant.
"""

from importlib import import_module

from ...verdicts import can_prove
from .claim import CLAIMS, Claim
from .prover import Proof, prove

if can_prove():
    import_module(".claims", __name__)

__all__ = ["CLAIMS", "Claim", "Proof", "prove"]
