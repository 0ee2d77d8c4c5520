"""Frozen records, operations and errors. Nothing here has behaviour."""
