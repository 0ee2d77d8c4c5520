"""Stateful fuzzing of the memory core against the reference model."""

from .ledger import LedgerMachine
from .machine import MemoryMachine
from .target import fuzz

__all__ = ["LedgerMachine", "MemoryMachine", "fuzz"]
