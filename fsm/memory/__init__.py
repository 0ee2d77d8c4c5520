"""The five machines of the memory: phase, tier, and a status for each of three types of record.

`machines.py` declares every edge, and is the only place that does. The guards on those edges are
in `guards.py`. A guard sees no row and no store, only a small record of facts from `facts.py`,
which the engine's rules work out. That is what lets the spec list all that a guard accepts, and
CrossHair prove things of it. A guard's docstring is its text in the spec and in a refusal.
"""
