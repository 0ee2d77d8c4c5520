"""Stateful fuzzing of the memory: the public names of `core/lifecycle.py` and `core/fuzzing`."""

from .core.fuzzing.ledger import LedgerMachine
from .core.fuzzing.machine import MemoryMachine
from .core.fuzzing.target import fuzz
from .core.lifecycle import LifecycleMachine

__all__ = ["LedgerMachine", "LifecycleMachine", "MemoryMachine", "fuzz"]
