"""Specs: what a system permits, as data that can be signed, compared and shown."""
