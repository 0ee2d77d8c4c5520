"""Exhaustive search over the engine's own decision code, in small universes.

A universe is a short list of steps that may come in any order, any number of times. Half of the
default ones (`universes.py`) are made from a table in `generated.py`, so that every two operations
meet, and the rest are in `handwritten.py`.

A state (`world.py`) is a scope's rows as one hashable value. `explorer.py` takes every step from
every state through the real `decide`, and asks the catalogue about each write. `records.py` asks it
about each record of each state, as stored, as read and, in some universes, as put in a context.
`memo.py` spares all three from running again on rows that they have seen. When no new state
appears, `properties.py` checks what is about the whole graph, such as that phase steps and tier
steps commute, and `meetings.py` says which operations met. No store is opened, so storage is left
to the fuzzer.
"""

from .explorer import Exploration, explore
from .universe import Universe
from .universes import DEEP, DEFAULT

__all__ = ["DEEP", "DEFAULT", "Exploration", "Universe", "explore"]
