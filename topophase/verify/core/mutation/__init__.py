"""Breaks the engine on purpose, to test the checkers and to see what each mechanism is for.

A mutant is a fault that can be planted in the running process and taken out again (`patching.py`).
`faults.py` lists realistic edits to single functions, and `guards.py` drops or negates each guard.
`running.py` plants each in turn, with the commit-time checks off, and says which checker caught it.

An ablation is larger: `removals.py` takes a whole mechanism out, and `ablation.py` plays the
contract tapes without it.
"""
