"""Stateful fuzzing of the memory core: the public names of `verify/core/fuzzing`."""

from .core.fuzzing.ledger import LedgerMachine
from .core.fuzzing.machine import MemoryMachine
from .core.fuzzing.target import fuzz

__all__ = ["LedgerMachine", "MemoryMachine", "fuzz"]
