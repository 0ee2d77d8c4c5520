"""Tapes that the memory core must hold: contracts, scenarios and regressions."""
