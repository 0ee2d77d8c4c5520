"""Plays a memory's tape on a real store, and says whether each line did what it expected."""

import io
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime, tzinfo
from typing import IO, Any, Self

from attrs import astuple, evolve, frozen, has

from ...memory.decide.draft import Draft
from ...memory.memory import Memory, engine_of, with_engine
from ...memory.vectors.embedding import Embedding
from ...models import arguments as check
from ...models.errors import InvalidInput, Refused
from ...models.instants import moment, time_zone
from ...models.serialization import to_json
from ...storage.faults import InjectedFault, failing
from ...storage.opening import is_ram
from ...tapes.lines import SCHEDULING, Line, read_tape
from ...tapes.matching import Mismatch, brief, mismatch, strings
from ...tapes.playback import Playback, call
from ...tapes.runner import PlayLine, TapeRunner
from ...transfer.doctor import examine
from ...transfer.files import export_file, import_file
from . import thresholds
from .vocabulary import Vocabulary


@frozen
class Outcome:
    line: Line
    result: Any = None
    error: Refused | InjectedFault | None = None
    mismatch: Mismatch | None = None


class Player:
    """One store under one clock. A batch that is still open at the end is rolled back."""

    def __init__(
        self,
        target: str | os.PathLike[str] | None = None,
        scope: str = "default",
        on_draft: Callable[[Draft], object] | None = None,
    ) -> None:
        self._target = target
        self._scope = scope
        self._on_draft = on_draft
        self._embedder: Vocabulary | None = None
        self._zone: tzinfo | None = None
        self._thresholds = ExitStack()
        self._opened = Memory(target, scope=scope)
        self._playback = Playback(self._equipped())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def memory(self) -> Memory:
        return self._playback.memory

    def close(self) -> None:
        with self._thresholds:
            self._playback.close()
            self._opened.close()

    def play(self, line: Line) -> Outcome:
        """Malformed arguments and real storage failures are raised; all else is an outcome."""
        if line.refused is None and not line.fault:
            outcome = self.attempt(line)
            return evolve(outcome, mismatch=judge(outcome))
        # A line that must fail must also change nothing.
        memory = self._playback.memory_for(line)
        with self._clock_stopped():
            before = memory.snapshot()
            outcome = self.attempt(line)
            found = judge(outcome) or _change(before, memory.snapshot())
        return evolve(outcome, mismatch=found)

    def attempt(self, line: Line) -> Outcome:
        """Carry out the line without looking at what it expects."""
        try:
            return Outcome(line, self._perform(line))
        except (Refused, InjectedFault) as error:
            return Outcome(line, error=error)

    def _perform(self, line: Line) -> Any:
        if line.op in SCHEDULING:
            self._playback.schedule(line)
            if line.op == "restart" and not is_ram(self._target):
                self._reopen()
            return None
        if line.op == "embedder":
            self._embedder = self._embedder or Vocabulary()
            self._playback.attach(self._equipped())
            return None
        if line.op == "settings":
            self._thresholds.enter_context(thresholds.changed(line.arguments.get("thresholds", {})))
            self._zone = time_zone(line.arguments.get("timezone", self._zone))
            self._playback.attach(self._equipped())
            return None
        if line.op == "scan":
            image = engine_of(self.memory).store.image().lower()
            return [text for text in (*line.shows, *line.hides) if text.encode().lower() in image]
        if line.op == "doctor":
            return _problems(self.memory)

        memory = self._playback.memory_for(line)
        if line.op == "import":
            return _import(memory, **line.arguments)
        if line.op == "reimport":
            return _reimport(memory)
        if line.fault:
            engine = engine_of(memory)
            memory = with_engine(memory, evolve(engine, store=failing(engine.store, line.fault)))
        result = call(memory, line.op, line.arguments)
        if line.op == "snapshot":  # It is JSON already.
            return result
        as_json = to_json(result)
        _spoil(result)
        return as_json

    def _reopen(self) -> None:
        self._opened.close()
        self._opened = Memory(self._target, scope=self._scope)
        self._playback.attach(self._equipped())

    def _equipped(self) -> Memory:
        """The open memory, with the tape's embedder and zone, and with our watch on its drafts."""
        engine = engine_of(self._opened)
        embedding = Embedding(self._embedder, engine.store) if self._embedder else None
        return with_engine(
            self._opened,
            evolve(engine, embedding=embedding, zone=self._zone, on_draft=self._on_draft),
        )

    @contextmanager
    def _clock_stopped(self) -> Iterator[None]:
        """A running clock could expire a record between two snapshots."""
        stopped_at = self._playback.stopped_at
        self._playback.stopped_at = engine_of(self.memory).clock()
        try:
            yield
        finally:
            self._playback.stopped_at = stopped_at


class MemoryTapes(TapeRunner[Line]):
    """Plays each tape on the store at `target`, or on a new one in RAM."""

    def __init__(self, target: str | None, scope: str) -> None:
        self._target = target
        self._scope = scope
        if target:
            self.note_on_earlier_lines = (
                "\nThe lines before it were applied, except in an open batch."
            )

    def read(self, file: IO[bytes], name: str) -> list[Line]:
        return read_tape(file, name)

    @contextmanager
    def playing(self) -> Iterator[PlayLine[Line]]:
        with Player(self._target, self._scope) as player:

            def play(line: Line) -> tuple[object, Mismatch | None]:
                outcome = player.play(line)
                return _as_json(outcome), outcome.mismatch

            yield play


def _spoil(result: object) -> None:
    """Empty a result's lists and dicts, as a caller may. That must not change any later answer."""
    if has(type(result)):
        result = astuple(result, recurse=False)  # type: ignore[arg-type]
    if isinstance(result, list | tuple | dict):
        for part in result.values() if isinstance(result, dict) else result:
            if part and not isinstance(part, str | int | datetime):
                _spoil(part)
        if not isinstance(result, tuple):
            result.clear()


def _as_json(outcome: Outcome) -> object:
    error = outcome.error
    if isinstance(error, Refused):
        return {"refused": error.invariant, "guard": error.guard, "reason": error.reason}
    return {"fault": True} if error else outcome.result


def _change(before: object, after: object) -> Mismatch | None:
    if before == after:
        return None
    changed = mismatch(before, after) or Mismatch(brief(before), brief(after))
    return Mismatch(f"no change: {changed.expected}", changed.got)


def _import(
    memory: Memory, text: object, name: object = "the file", **options: Any
) -> dict[str, Any]:
    """Bad input is a result here, since a tape may be about how it is refused."""
    if not isinstance(text, str):
        raise check.wrong_type("text", "text", text)
    if options.get("columns") is not None:
        check.json_object("columns", options["columns"])
    try:
        file = io.BytesIO(text.encode(options.get("encoding") or "utf-8"))
    except (LookupError, TypeError, UnicodeError):
        raise InvalidInput("the text cannot be written in that encoding") from None
    file.name = check.text("name", name)
    try:
        report = import_file(memory, file, **options)
    except (InvalidInput, Refused) as error:
        return {"imported": False, "message": str(error)}
    report.forgotten.sort()
    return {"imported": True, **to_json(report), "warned": len(report.warnings)}


def _reimport(memory: Memory) -> dict[str, Any]:
    """Export, import into a new store, and export that: the two exports should be the same."""
    first, second = io.BytesIO(), io.BytesIO()
    export_file(memory, first)
    with engine_of(memory).reading() as (reader, _):
        now = moment(reader.now)
    with Memory(clock=lambda: now) as copy:
        import_file(copy, io.BytesIO(first.getvalue()))
        export_file(copy, second)
        return {"same": first.getvalue() == second.getvalue(), "problems": _problems(copy)}


def _problems(memory: Memory) -> list[dict[str, Any]]:
    return [problem._asdict() for problem in examine(engine_of(memory).store, memory.scopes())]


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
    elif line.op == "import" and not outcome.result["imported"] and not _expects_no_import(line):
        return Mismatch("success", outcome.result["message"])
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


def _expects_no_import(line: Line) -> bool:
    expected = line.source.get("expect")
    return isinstance(expected, dict) and expected.get("imported") is False


def _came(outcome: Outcome) -> str:
    return str(outcome.error) if outcome.error else f"success: {brief(outcome.result)}"
