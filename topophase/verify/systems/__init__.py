"""Checking a user's own `System`."""
