"""Which predicates the proofs cover, and what they take on trust or leave out."""

from collections.abc import Sequence

from ....invariants.catalogue import BY_SUBJECT
from .claim import Claim

TRUSTED = (
    "storage gives back the rows and links that were put, and keeps a transaction whole",
    "links are recorded: a record repeats, or rests on, only records that it links to",
    "the rules change nothing but their draft, and that only by its methods",
    "a plain for-each loop treats any number of items as it treats one or two",
    "Python, Z3, CrossHair and the tracer that turns code into formulas are right",
)
OUTSIDE = (
    "erasure from the file, the word index, the vectors and the caches",
    "rows that come by import, copy or upgrade, which pass no commit",
    "that search, traces, timelines, exports and ledgers ask the read policy",
    "that a commit or a context never refuses what the guards allowed",
)


def uncovered(invariant: str, claims: Sequence[Claim]) -> list[str]:
    """The invariant's predicates that these claims do not both keep and explain."""
    kept = {predicate for claim in claims for predicate in claim.keeps}
    explained = {predicate for claim in claims for predicate in claim.explains}
    return [
        predicate.__name__
        for checks in BY_SUBJECT.values()
        for id, predicate in checks
        if id == invariant and predicate not in kept & explained
    ]
