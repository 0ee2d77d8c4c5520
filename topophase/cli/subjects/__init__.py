"""What a command is about: the memory core, a ledger on it, or a user's machines.

`base.py` lists what the commands need of a subject, and `core.py`, `system.py` and `live.py` each
supply it. The functions below are the only place that tells them apart. They import late, so that
a user's machines are checked without loading the memory.
"""

import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any

import click

from ...tapes.runner import TapeRunner
from .base import Subject

if TYPE_CHECKING:
    from ...verify.live.loading import LoadedLive
    from ...verify.systems.loading import Loaded


def subject_at(address: str | None) -> Subject:
    """`address` is file.py:name or module:name. Without one, it is the memory core."""
    if not address or address == "core":
        from .core import CoreSubject

        return CoreSubject()
    from ...verify.live.loading import LoadedLive
    from .live import LiveSubject
    from .system import SystemSubject

    loaded = _load(address)
    return LiveSubject(loaded) if isinstance(loaded, LoadedLive) else SystemSubject(loaded)


def _load(address: str) -> "Loaded | LoadedLive":
    from ...verify.live.loading import load_any

    # What the user's module prints must not get into JSON output.
    with redirect_stdout(sys.stderr):
        return load_any(address)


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
    from ...verify.live.loading import LoadedLive
    from ...verify.live.tapes import LiveTapes
    from ...verify.systems.tapes import SystemTapes

    loaded = _load(address)
    return LiveTapes(loaded) if isinstance(loaded, LoadedLive) else SystemTapes(loaded.declared)
