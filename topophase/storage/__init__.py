"""Stores and finds rows. It decides nothing."""
