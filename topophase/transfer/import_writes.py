"""Applies the writes of an import, leaving out what is already there and what was forgotten."""

from collections import Counter
from collections.abc import Callable
from datetime import datetime
from typing import Any

from ..files.dates import read_time
from ..memory.memory import Memory
from ..models.errors import AlreadyExists, InvalidInput, Refused
from ..models.rows import RecordType, Role, Row
from ..models.states import Invariant, Phase
from ..tapes import Line
from ..tapes.lines import SUBJECTS, WRITES, call
from ..tapes.matching import strings
from ..verify.core.player import Player
from .report import Imported

_TIMES = ("occurred_at", "ended_at", "valid_from", "valid_to", "at", "until")
_CREATES = {
    "observe": (RecordType.OBSERVATION, "content"),
    "derive": (RecordType.VIEW, "body"),
    "relate": (RecordType.RELATION, None),
    "assemble": (RecordType.CANDIDATE, None),
}
_SAFE_TO_REPEAT = ("forget", "withdraw")
_REFS = ("id", "sources", "derived_from", "quotes", "members", "a", "b", "by", "counterevidence")


def _first_of(group: dict[str, Any]) -> str | None:
    """The id of a group's first observation, if the tape decides it."""
    first = group["items"][0] if isinstance(group["items"], list) and group["items"] else None
    if isinstance(first, dict) and isinstance(own := first.get("id"), str):
        return own
    return f"{group['id']}.0" if group.get("id") else None


class Applier:
    """A tape's checks and reads are for `topophase run`, and are passed over."""

    def __init__(self, memory: Memory, dates: str | None, report: Imported) -> None:
        self._memory = memory
        self._dates = dates
        self._report = report
        self._player = Player(scope=memory._scope, opener=self._share, clock=memory._clock)
        self._batches: list[tuple[Line, int]] = []
        self._written: set[str] = set()
        self._before: dict[str, int] = {}
        # Of a tape's records that an earlier import made: how often the tape has corrected each.
        self._repeated: Counter[tuple[str, str]] = Counter()
        self._left_out: set[tuple[str, str]] = set()

    def close(self) -> None:
        self._player.close()

    def finish(self) -> None:
        if self._batches:
            raise InvalidInput(f"{self._batches[-1][0].place}: this batch is never committed")

    def observe(self, arguments: dict[str, Any], place: str) -> None:
        self._write(self._memory, "observe", arguments, place)

    def play(self, line: Line) -> None:
        if line.op == "forget_scope":
            raise InvalidInput("an import cannot forget a scope; use `topophase run` for this tape")
        if line.op in WRITES or (line.op in SUBJECTS and SUBJECTS[line.op].is_write):
            if not (line.refused or line.fault or line.arguments.get("dry_run")):
                memory = self._player.memory.scope(line.scope or self._memory._scope)
                self._write(memory, line.op, dict(line.arguments), line.place, is_tape=True)
        elif line.op in ("clock", "batch", "commit", "rollback", "restart"):
            self._control(line)

    def _control(self, line: Line) -> None:
        if line.op == "batch":
            self._batches.append((line, self._report.added))
        elif line.op in ("commit", "rollback") and not self._batches:
            raise InvalidInput(f"there is no batch to {line.op}")
        elif line.op != "clock" and self._batches:
            first = 0 if line.op == "restart" else -1
            if line.op != "commit":
                self._report.added = self._batches[first][1]
            del self._batches[first:]
        self._player.attempt(line)

    def _write(
        self, memory: Memory, op: str, arguments: dict[str, Any], place: str, is_tape: bool = False
    ) -> None:
        for name in _TIMES:
            if arguments.get(name) is not None:
                arguments[name] = self._time(name, arguments[name])
        id = arguments["id"] if isinstance(arguments.get("id"), str) else None
        key = (memory._scope, id or place)
        if op == "observe_group":
            id = _first_of(arguments)
        stored = self._stored(memory, op, id, arguments)
        if stored and stored[0].forgotten and op != "forget":
            self._leave_out(key)
        elif stored and self._is_done(op, key, arguments, *stored):
            self._report.already_there += 1
            if is_tape:
                self._repeated[key] += op == "correct"
        else:
            try:
                changes = self._changes(memory) if op in SUBJECTS else None
                call(memory, op, arguments)
                if changes is not None and changes == self._changes(memory):
                    self._report.already_there += 1
                    return
                self._report.added += 1
                self._report.erased += [key[1]] * (op == "forget")
                if memory._scope not in self._written:
                    self._written.add(memory._scope)
                    self._report.scopes.append(memory._scope)
            except Refused as refusal:
                refs = strings([arguments.get(name) for name in _REFS])
                follows = any((memory._scope, ref) in self._left_out for ref in refs)
                if refusal.invariant != Invariant.FORGET and not follows:
                    raise
                self._leave_out(key)

    def _changes(self, memory: Memory) -> int:
        with memory._store.reading(memory._scope) as transaction:
            return transaction.position().changes

    def _stored(
        self, memory: Memory, op: str, id: str | None, arguments: dict[str, Any]
    ) -> tuple[Row, bool] | None:
        """The record with this id, and whether it was there before this import."""
        with memory._store.reading(memory._scope) as transaction:
            if memory._scope not in self._before:
                self._before[memory._scope] = transaction.newest()
            if id is None or not id.isprintable() or (row := transaction.latest(id)) is None:
                return None
            if op in _CREATES and not row.forgotten:
                type, field = _CREATES[op]
                first = transaction.earlier(id, 1) or row
                differs = field and first.text and first.fields().get(field) != arguments[field]
                if differs or row.type != type:
                    reason = f"the id {id!r} already holds something else; give this row its own"
                    raise AlreadyExists("import", Invariant.IDENTITY, reason)
            return row, transaction.number(id) <= self._before[memory._scope]

    def _is_done(
        self, op: str, key: tuple[str, str], arguments: dict[str, Any], row: Row, is_old: bool
    ) -> bool:
        if op == "correct" and key in self._repeated:
            return self._repeated[key] + 1 < row.version
        if op == "correct":
            return (
                is_old and row.version > 1 and row.fields().get("content") == arguments["content"]
            )
        if op == "assemble":
            has_moved_on = row.phase != Phase.ASSEMBLING or not row.usable
            has_them = set(strings(arguments["members"])) <= row.ids(Role.MEMBER)
            return is_old and (has_moved_on or has_them or key in self._repeated)
        if op == "update":
            return is_old and bool(
                getattr(self._memory.scope(key[0]).get(row.id), "successor", None)
            )
        if op in ("observe_group", "gather") and is_old:
            return op == "observe_group" or row.phase != Phase.DISPERSED
        if op in _CREATES:
            return is_old or op == "observe"
        return key in self._repeated and op not in _SAFE_TO_REPEAT

    def _leave_out(self, key: tuple[str, str]) -> None:
        if key not in self._left_out:
            self._left_out.add(key)
            self._report.forgotten.append(key[1])

    def _time(self, name: str, value: object) -> datetime:
        found = read_time(name, value, self._dates)
        if found.tzinfo is None and self._memory._zone is None:
            raise InvalidInput(
                f"{name} {str(value)[:40]!r} has no UTC offset; say where it was written with "
                "--timezone, such as UTC or Europe/Paris"
            )
        return found

    def _share(self, _: object, scope: str, clock: Callable[[], datetime], **__: object) -> Memory:
        shared = self._memory.scope(scope)
        shared._clock = clock
        return shared
