"""Stateful fuzzing of the memory core against the reference model.

`machine.py` is the Hypothesis machine. It picks an operation, and `moves.py` makes up a step of it
that mostly suits the records that exist. `differential.py` gives the step to `oracle.py`, which
says from the reference model what must happen, and to a real store; then it compares the result,
every scope's snapshot, a search, in some runs a context and, after a forget, the bytes of the file.
`ranking.py` says how much of a result's order is checked.

On a difference, `blame.py` names the invariant, and `shrinking.py` makes the steps few and plain.
`ledger.py` does all the same for a `Ledger`. The public names are in `verify/fuzzing.py`.
"""
