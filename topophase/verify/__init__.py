"""Checks on the code that ships, and on your own systems: fuzzing, search, proofs and review."""

from .systems.testing import as_test

__all__ = ["as_test"]
