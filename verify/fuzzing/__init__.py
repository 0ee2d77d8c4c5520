"""Stateful fuzzing of the memory core against the reference model."""

from .machine import MemoryMachine
from .target import fuzz

__all__ = ["MemoryMachine", "fuzz"]
