"""The checks on the memory core. Each runs the code that ships, and not a copy of it.

`search/` takes the real rules through every state of some small universes. `proofs/` proves
claims about the commit and the read policy, for stores of any size. `fuzzing/` drives a real store
and compares each result with `reference/`, a naive model that shares no code with the engine.
`check.py` runs all three and weighs them into verdicts.

`mutation/` checks the checkers, by planting faults. `player.py` plays tapes, and so replays any
counterexample. `spec.py` generates the core's spec.
"""
