"""Claims about the guards, the tables and the read policy, proved for all inputs by CrossHair."""

from .claims import CLAIMS, Claim
from .prover import MISSING_EXTRA, Proof, can_prove, prove

__all__ = ["CLAIMS", "MISSING_EXTRA", "Claim", "Proof", "can_prove", "prove"]
