"""Exhaustive search over the engine's own decision code, in small universes."""

from .explorer import Exploration, explore
from .universes import DEEP, DEFAULT, Universe

__all__ = ["DEEP", "DEFAULT", "Exploration", "Universe", "explore"]
