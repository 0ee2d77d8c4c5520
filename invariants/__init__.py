"""The catalogue: a statement and pure predicates for each invariant."""
