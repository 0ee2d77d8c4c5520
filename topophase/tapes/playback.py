"""Carries out the lines of a memory's tape, without looking at what they expect."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any

from attrs import evolve

from ..memory.memory import Memory, engine_of, with_engine
from ..models import arguments as check
from ..models.instants import instant
from ..tracking.ledger import Ledger
from .lines import Line, is_for_ledger


def call(memory: Memory, op: str, arguments: Mapping[str, Any]) -> Any:
    """Make the call that a line names, on the memory or on one of its ledgers."""
    if is_for_ledger(op, arguments):
        others = {name: value for name, value in arguments.items() if name != "ledger"}
        return getattr(Ledger(memory, arguments["ledger"]), op)(**others)
    if "include" in arguments:  # JSON cannot hold a ledger, so a line names it.
        names = check.texts("include", arguments["include"])
        arguments = {**arguments, "include": [Ledger(memory, name) for name in names]}
    return getattr(memory, op)(**arguments)


class _RollbackError(Exception):
    """Given to a batch, to undo it."""


class Playback:
    """A memory under a tape's control: its clock can be stopped, and its batches span lines."""

    def __init__(self, memory: Memory) -> None:
        self.stopped_at: int | None = None
        self._batches: list[AbstractContextManager[None]] = []
        self.attach(memory)

    def attach(self, memory: Memory) -> None:
        """Go on with this memory, as after a restart. The clock stays where the tape put it."""
        engine = engine_of(memory)

        def now() -> int:
            return engine.clock() if self.stopped_at is None else self.stopped_at

        self.memory = with_engine(memory, evolve(engine, clock=now))

    def memory_for(self, line: Line) -> Memory:
        return self.memory if line.scope is None else self.memory.scope(line.scope)

    def schedule(self, line: Line) -> None:
        """Carry out one of the `SCHEDULING` lines. To reopen a store is for whoever opened it."""
        match line.op:
            case "clock":
                self.stopped_at = instant("at", line.arguments["at"])
            case "batch":
                batch = self.memory.batch()
                batch.__enter__()
                self._batches.append(batch)
            case "commit":
                self._batches.pop().__exit__(None, None, None)
            case "rollback":
                self._roll_back()
            case "restart":
                self.close()

    def close(self) -> None:
        """Undo the batches that are still open."""
        while self._batches:
            self._roll_back()

    def _roll_back(self) -> None:
        self._batches.pop().__exit__(_RollbackError, _RollbackError(), None)
