"""Checks a python-statemachine class as it is, by having the library run it.

`runner.py` takes one step: it sends an event to a real machine and reports what came of it.
Around that step, `engine.py` watches the library's engine, `pending.py` holds delayed events so
that nothing waits, `facts.py` stands in for methods, and `precaution.py` stops I/O.

`search.py` tries every step from every state on one machine, which `snapshots.py` puts back
between steps. `walk.py` takes steps on a new machine and never puts it back, for fuzzing and for
tapes. `check.py` runs both, compares them, and gives verdicts. `reading.py` looks through the
user's source for what a snapshot cannot hold, such as a global or the clock.

A bare class takes the same path: `bare.py` gives it a stand-in that has none of its methods.
"""
