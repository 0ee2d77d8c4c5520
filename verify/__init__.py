"""Checks on the code that ships: fuzzing, search, proofs and planted faults."""
