"""What must always hold of the memory, as pure predicates.

`catalogue.py` lists the invariants, and the predicates of each. A predicate is asked about one
small subject (`subjects.py`): a stored record, a link, one write's effect on one record, a read, a
prompt or a call. They are in `of_records.py`, `of_steps.py`, `of_reads.py` and `of_prompts.py`.

`checking.py` runs them. Every commit asks about what its write touched. The exhaustive search and
`topophase doctor` ask the same predicates about a whole scope.

The guards are meant to refuse a write, with a useful reason, before any predicate could fail. Those
that stand on no machine's edge are in `preconditions.py`.
"""
