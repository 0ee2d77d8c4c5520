"""Exhaustive search over the engine's own decision code, in small universes.

A universe (`universes.py`) is a short list of steps that may come in any order, any number of
times. A state (`world.py`) is a scope's rows as one hashable value. `explorer.py` takes every step
from every state through the real `decide`, and asks the catalogue about each write, each state and
each read. In some universes `prompts.py` also makes each record's context. When no new state
appears, `properties.py` checks what is about the whole graph, such as that phase steps and tier
steps commute. No store is opened, so storage is left to the fuzzer.
"""

from .explorer import Exploration, explore
from .universes import DEEP, DEFAULT, Universe

__all__ = ["DEEP", "DEFAULT", "Exploration", "Universe", "explore"]
