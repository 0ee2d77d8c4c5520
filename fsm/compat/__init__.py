"""Finds and calls a user's guards as python-statemachine would, without running the library.

Why this exists: the library resolves `cond="is_paid and not on_hold"` against a live machine
object, its model and the event's keyword arguments. A table has no such object, only a frozen
record. For a class that was written for the library to mean the same in a table, that resolution
has to be imitated, and this folder is the imitation.

`binding.py` looks a guard's names up, and gives it the arguments that it asks for. `proxy.py` is
the `self` that a guard method gets. `supported.py` refuses, with a reason, whatever a table cannot
do as the library would, so that a difference is an error and never silent. `skipped.py` names
the callbacks, which a table leaves out.

They all use the library's internals. tests/fsm runs the same classes both ways and compares them;
look there first when the library's version changes.
"""
