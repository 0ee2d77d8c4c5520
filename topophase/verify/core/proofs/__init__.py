"""Claims about the guards, the tables and the read policy, proved for all inputs by CrossHair.

A claim, in `claims.py`, is a function that calls the shipped code and must return true. CrossHair
runs it on symbolic arguments, down every path. `prover.py` counts only "confirmed over all paths"
as a proof; a timeout is unknown. Nothing here reaches propagation or storage, so `check.py` calls
an invariant proved only if the proved functions decide it alone.
"""

from .claims import CLAIMS, Claim
from .prover import Proof, prove

__all__ = ["CLAIMS", "Claim", "Proof", "prove"]
