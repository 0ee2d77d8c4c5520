"""The throughput fuzzer: random steps on the memory core, compared with the reference model.

`target.py` says which runs make up a round. `walk.py` is one run: it draws the run's thresholds and
mix, and picks each operation. `moves.py` makes up a step of it that mostly suits the records that
exist. `differential.py` gives the step to `oracle.py`, which says from the reference model what
must happen, and to a real store. It compares the result and the records that were touched; now and
then every scope's snapshot and a search; and, after a forget, the bytes of the store.

On a difference, `blame.py` names the invariant, and `shrinking.py` makes the steps few and plain.
`ledger.py` does the same for a `Ledger`, and `machine.py` hands a walk to Hypothesis. The public
names are in `verify/fuzzing.py`.
"""
