"""Plays lines on a real `Memory`, and says whether each did what it expected."""

import io
import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from functools import partial
from typing import Any, Self

from attrs import frozen

from ...memory.memory import Memory
from ...memory.vectors.embedding import Embedding
from ...models.errors import Refused
from ...models.instants import instant, moment
from ...models.serialization import to_json
from ...storage.faults import InjectedFault, failing
from ...storage.opening import is_ram
from ...tapes.lines import Line, call
from ...tapes.matching import Mismatch, brief, mismatch, strings
from ...transfer.doctor import examine
from .vocabulary import Vocabulary


@frozen
class Outcome:
    line: Line
    result: Any = None
    error: Refused | InjectedFault | None = None
    mismatch: Mismatch | None = None


class _RollbackError(Exception):
    pass


class Player:
    """One store under one clock. A batch that is still open at the end is rolled back."""

    def __init__(
        self,
        target: str | os.PathLike[str] | None = None,
        scope: str = "default",
        opener: Callable[..., Memory] = Memory,
        clock: Callable[[], datetime] | None = None,
    ) -> None:
        self._clock = clock or partial(datetime.now, UTC)
        self._opener = opener
        self._embedder: Vocabulary | None = None
        self._target = target
        self._scope = scope
        self._stopped_at: datetime | None = None
        self._batches: list[AbstractContextManager[object]] = []
        self.memory = self._open()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._abandon_batches()
        self.memory.close()

    def play(self, line: Line) -> Outcome:
        """Malformed arguments and real storage failures are raised; all else is an outcome."""
        must_fail = line.refused is not None or line.fault > 0
        # A running clock could expire a record between the two snapshots.
        running = must_fail and self._stopped_at is None
        if running:
            self._stopped_at = self._clock()
        try:
            before = self._scoped(line).snapshot() if must_fail else None
            outcome = self.attempt(line)
            found = judge(outcome)
            if must_fail and not found and (after := self._scoped(line).snapshot()) != before:
                changed = mismatch(before, after) or Mismatch(brief(before), brief(after))
                found = Mismatch(f"no change: {changed.expected}", changed.got)
        finally:
            if running:
                self._stopped_at = None
        return Outcome(line, outcome.result, outcome.error, found)

    def attempt(self, line: Line) -> Outcome:
        """Carry out the line without looking at what it expects."""
        try:
            return Outcome(line, self._perform(line))
        except (Refused, InjectedFault) as error:
            return Outcome(line, error=error)

    def image(self) -> bytes:
        return self.memory._store.image()

    def _perform(self, line: Line) -> Any:
        match line.op:
            case "clock":
                self._stopped_at = moment(instant("at", line.arguments["at"]))
            case "restart":
                self._abandon_batches()
                if not is_ram(self._target):
                    self.memory.close()
                    self.memory = self._open()
            case "batch":
                batch = self.memory.batch()
                batch.__enter__()
                self._batches.append(batch)
            case "commit":
                self._batches.pop().__exit__(None, None, None)
            case "rollback":
                self._batches.pop().__exit__(_RollbackError, _RollbackError(), None)
            case "scan":
                image = self.image().lower()
                asked = (*line.shows, *line.hides)
                return [text for text in asked if text.encode().lower() in image]
            case "embedder":
                self._embedder = self._embedder or Vocabulary()
                self.memory._embedding = Embedding(self._embedder, self.memory._store)
            case "doctor":
                return _problems(self.memory)
            case "reimport":
                return self._reimport(self._scoped(line))
            case _:
                memory = self._scoped(line)
                if line.fault:
                    memory._store = failing(memory._store, line.fault)
                result = call(memory, line.op, line.arguments)
                return result if line.op == "snapshot" else to_json(result)
        return None

    def _reimport(self, memory: Memory) -> dict[str, Any]:
        from ...transfer.files import export_file, import_file  # Importing plays tapes in turn.

        first, second = io.BytesIO(), io.BytesIO()
        export_file(memory, first)
        with Memory(clock=memory._clock) as copy:
            import_file(copy, io.BytesIO(first.getvalue()))
            export_file(copy, second)
            return {"same": first.getvalue() == second.getvalue(), "problems": _problems(copy)}

    def _open(self) -> Memory:
        return self._opener(
            self._target,
            scope=self._scope,
            clock=lambda: self._stopped_at or self._clock(),
            embedder=self._embedder,
        )

    def _scoped(self, line: Line) -> Memory:
        return self.memory.scope(line.scope or self._scope)

    def _abandon_batches(self) -> None:
        while self._batches:
            self._batches.pop().__exit__(_RollbackError, _RollbackError(), None)


def _problems(memory: Memory) -> list[dict[str, Any]]:
    return [problem._asdict() for problem in examine(memory._store, memory.scopes())]


def judge(outcome: Outcome) -> Mismatch | None:
    """How the result or error differs from what the line expects."""
    line, error = outcome.line, outcome.error
    if line.refused is not None:
        if not (isinstance(error, Refused) and error.invariant == line.refused):
            return Mismatch(f"a refusal under {line.refused}", _came(outcome))
    elif line.fault:
        if not isinstance(error, InjectedFault):
            return Mismatch("a write for the fault to interrupt", _came(outcome))
    elif error:
        return Mismatch("success", _came(outcome))
    if "expect" in line.source and (found := mismatch(line.source["expect"], outcome.result)):
        return found
    if line.shows or line.hides:
        texts = [str(error)] if error else list(strings(outcome.result))
        for wanted in line.shows:
            if not any(wanted in text for text in texts):
                return Mismatch(f"{brief(wanted)} somewhere in the result", brief(outcome.result))
        for unwanted in line.hides:
            if holder := next((text for text in texts if unwanted in text), None):
                return Mismatch(f"no {brief(unwanted)} in the result", f"it, in {brief(holder)}")
    return None


def _came(outcome: Outcome) -> str:
    return str(outcome.error) if outcome.error else f"success: {brief(outcome.result)}"
