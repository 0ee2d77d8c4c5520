"""Proofs for the ranges that are types. All of this needs the `prove` extra.

`shapes.py` splits a record into its whole numbers and the rest, which is its shape. `tracing.py`
has CrossHair run the shipped step with those numbers unknown, and `model.py` keeps each path that
it takes as a formula. The solver does the rest on those formulas: `induction.py` proves invariants
with the helping facts of `facts.py`, `returning.py` proves that a goal stays reachable, and
`unrolling.py` looks a few steps ahead for a counterexample. `attempt.py` runs them in turn.

Code that CrossHair could not follow exactly is a path too, and nothing is proved unless the helping
facts show that no record takes it.
"""
