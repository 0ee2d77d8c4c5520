"""Stateful fuzzing of the memory core against the reference model."""

from .campaign import fuzz
from .machine import MemoryMachine

__all__ = ["MemoryMachine", "fuzz"]
