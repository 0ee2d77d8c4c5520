"""The SQLite back end: one file, or RAM."""

from .store import SQLiteStore

__all__ = ["SQLiteStore"]
