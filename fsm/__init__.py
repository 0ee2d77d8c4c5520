"""Guarded state machines: declare them with python-statemachine, and run them as pure functions.

The library keeps a mutable object for each record. `table.py` compiles a machine class, once, into
a table from a state and an event to an edge, or to the guards that said no (`guard.py`). A table
holds no record, so it can be shared between threads, searched and proved about.

`System` (`system.py`) puts a user's machines on one frozen record, with effects and invariants.
`declared.py` checks that declaration and holds the one `move` function which both `System.step`
and every checker run. `compat/` finds a user's guards as the library would, and `source.py`
reads what they say, the same on every version of Python. A field may hold the states of many
instances of a machine (`many.py`).

`Live` (`live.py`) compiles nothing. It names a class for the checkers to have the library run.

`memory/` declares the five machines of the memory on the same tables. Nothing else here knows of
the memory.
"""

from .guard import DeclarationError
from .live import Live
from .many import Many
from .outcomes import Option, Refusal
from .system import System

__all__ = ["DeclarationError", "Live", "Many", "Option", "Refusal", "System"]
