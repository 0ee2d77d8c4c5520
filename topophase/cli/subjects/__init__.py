"""What a command is about: the memory core, a ledger on it, or a user's system.

`base.py` lists what the commands need of a subject, and `core.py` and `system.py` each supply it.
The functions below are the only place that tells them apart. Each imports only the one that it
returns, so that a user's system is checked without loading the memory.
"""

from typing import Any

import click

from ...tapes.runner import TapeRunner
from .base import Subject


def subject_at(address: str | None) -> Subject:
    """`address` is file.py:name or module:name. Without one, it is the memory core."""
    if not address or address == "core":
        from .core import CoreSubject

        return CoreSubject()
    from .system import SystemSubject

    return SystemSubject(address)


def subject_to_fuzz(address: str | None) -> Subject:
    """A ledger has no machines of its own to search or review, but it can be fuzzed."""
    if address == "ledger":
        from .core import LedgerSubject

        return LedgerSubject()
    return subject_at(address)


def tape_runner(address: str | None, db: str | None, scope: str) -> TapeRunner[Any]:
    """Not made by a `Subject`, whose checkers are slow to load and of no use to bulk input."""
    if not address:
        from ...verify.core.player import MemoryTapes

        return MemoryTapes(db, scope)
    if db:
        raise click.UsageError("--db is for the memory core; a SYSTEM has no store")
    from ...verify.systems.loading import load
    from ...verify.systems.tapes import SystemTapes

    return SystemTapes(load(address).declared)
