"""Fuzzing of anyone's memory store, through a small adapter."""

from .adapter import Adapter, hashed_words
from .campaign import fuzz_store

__all__ = ["Adapter", "fuzz_store", "hashed_words"]
