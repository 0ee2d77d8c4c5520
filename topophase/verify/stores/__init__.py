"""Fuzzing of anyone's memory store, through a small adapter.

There is no model of another store, so the checks are few. Every text is a marker that is used
once. `run.py` adds, updates and deletes such texts for two users, and after each step looks for
every marker in every place that the adapter (`adapter.py`) offers: reads, search, history and
files. `campaign.py` repeats that until time is up. It does not stop at the first failure, since
a store may mean to keep a history, and it gives each check a verdict of its own.
"""

from .adapter import Adapter, hashed_words
from .campaign import fuzz_store

__all__ = ["Adapter", "fuzz_store", "hashed_words"]
