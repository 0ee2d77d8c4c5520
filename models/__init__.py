"""Frozen records, operations and errors."""
