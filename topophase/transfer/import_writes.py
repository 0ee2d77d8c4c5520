"""Applies the writes of an import, leaving out what is already there and what was forgotten."""

from datetime import datetime
from typing import Any, NamedTuple

from ..files.dates import read_time
from ..memory.engine import Engine
from ..memory.memory import Memory, engine_of
from ..models.errors import AlreadyExists, InvalidInput, Refused
from ..models.rows import GIVEN_TIMES, RecordType, Role, Row
from ..models.states import Invariant, Phase
from ..tapes.lines import LEDGER_WRITES, SCHEDULING, WRITES, Line
from ..tapes.matching import strings
from ..tapes.playback import Playback, call
from .report import Imported

_TIMES = (*GIVEN_TIMES, "at", "until")
# For each call that makes a record: its type, and the argument that tells it from another.
_CREATES = {
    "observe": (RecordType.OBSERVATION, "content"),
    "derive": (RecordType.VIEW, "body"),
    "relate": (RecordType.RELATION, None),
    "assemble": (RecordType.CANDIDATE, None),
}
_SAFE_TO_REPEAT = ("forget", "withdraw")
_REFS = ("id", "sources", "derived_from", "quotes", "members", "a", "b", "by", "counterevidence")


class _Key(NamedTuple):
    """What a write is about. A row with no id goes by its place in the file."""

    scope: str
    id: str


class _Existing(NamedTuple):
    row: Row
    is_old: bool  # It was there before this import began.


class _OpenBatch(NamedTuple):
    place: str
    added_before: int


class WriteImporter:
    """A tape's checks and reads are for `topophase run`, and are passed over."""

    def __init__(self, memory: Memory, dates: str | None, report: Imported) -> None:
        self._memory = memory
        self._dates = dates
        self._report = report
        self._playback = Playback(memory)
        self._batches: list[_OpenBatch] = []
        self._written_scopes: set[str] = set()
        self._newest_before: dict[str, int] = {}  # By scope: the number of its last old record.
        # Of a tape's records that an earlier import made: how often the tape has corrected each.
        self._repeated: dict[_Key, int] = {}
        self._left_out: set[_Key] = set()

    def close(self) -> None:
        self._playback.close()

    def finish(self) -> None:
        if self._batches:
            raise InvalidInput(f"{self._batches[-1].place}: this batch is never committed")

    def observe(self, arguments: dict[str, Any], place: str) -> None:
        self._write(self._memory, "observe", arguments, place, is_tape=False)

    def play(self, line: Line) -> None:
        if line.op == "forget_scope":
            raise InvalidInput("an import cannot forget a scope; use `topophase run` for this tape")
        if line.op in SCHEDULING:
            self._schedule(line)
        elif line.op in WRITES or line.op in LEDGER_WRITES:
            writes_nothing = line.refused or line.fault or line.arguments.get("dry_run")
            if not writes_nothing:
                memory = self._playback.memory_for(line)
                self._write(memory, line.op, dict(line.arguments), line.place, is_tape=True)

    def _schedule(self, line: Line) -> None:
        """What a batch added is taken off the report if it is undone."""
        if line.op in ("commit", "rollback") and not self._batches:
            raise InvalidInput(f"there is no batch to {line.op}")
        if line.op == "batch":
            self._batches.append(_OpenBatch(line.place, self._report.added))
        elif line.op == "commit":
            self._batches.pop()
        elif line.op == "rollback":
            self._report.added = self._batches.pop().added_before
        elif line.op == "restart" and self._batches:
            self._report.added = self._batches[0].added_before
            self._batches.clear()
        self._playback.schedule(line)

    def _write(
        self, memory: Memory, op: str, arguments: dict[str, Any], place: str, is_tape: bool
    ) -> None:
        for name in _TIMES:
            if arguments.get(name) is not None:
                arguments[name] = self._time(name, arguments[name])
        engine = engine_of(memory)
        id = arguments["id"] if isinstance(arguments.get("id"), str) else None
        key = _Key(engine.scope, id or place)
        if op == "observe_group":
            id = _first_of(arguments)
        existing = self._existing(engine, op, id, arguments)
        if existing and existing.row.forgotten and op != "forget":
            self._leave_out(key)
        elif existing and self._is_done(op, key, arguments, existing):
            self._report.already_there += 1
            if is_tape:
                self._repeated.setdefault(key, 0)
                if op == "correct":
                    self._repeated[key] += 1
        else:
            try:
                self._call(memory, op, arguments, key)
            except Refused as refusal:
                refs = strings([arguments.get(name) for name in _REFS])
                rests_on_left_out = any(_Key(key.scope, ref) in self._left_out for ref in refs)
                if refusal.invariant != Invariant.FORGET and not rests_on_left_out:
                    raise
                self._leave_out(key)

    def _call(self, memory: Memory, op: str, arguments: dict[str, Any], key: _Key) -> None:
        # A ledger passes over a repeated `seq` by itself, and then the audit does not grow.
        audited = _audit_length(memory) if op in LEDGER_WRITES else None
        call(memory, op, arguments)
        if audited is not None and audited == _audit_length(memory):
            self._report.already_there += 1
            return
        self._report.added += 1
        if op == "forget":
            self._report.erased.append(key.id)
        if key.scope not in self._written_scopes:
            self._written_scopes.add(key.scope)
            self._report.scopes.append(key.scope)

    def _existing(
        self, engine: Engine, op: str, id: str | None, arguments: dict[str, Any]
    ) -> _Existing | None:
        """The record with this id. It is an error if the write would make a different one."""
        with engine.store.reading(engine.scope) as transaction:
            if engine.scope not in self._newest_before:
                self._newest_before[engine.scope] = transaction.newest()
            if id is None or not id.isprintable():
                return None
            row = transaction.latest(id)
            if row is None:
                return None
            if op in _CREATES and not row.forgotten:
                type, field = _CREATES[op]
                first = transaction.earlier(id, 1) or row
                differs = field and first.text and first.fields().get(field) != arguments[field]
                if differs or row.type != type:
                    reason = f"the id {id!r} already holds something else; give this row its own"
                    raise AlreadyExists("import", Invariant.IDENTITY, reason)
            return _Existing(row, transaction.number(id) <= self._newest_before[engine.scope])

    def _is_done(self, op: str, key: _Key, arguments: dict[str, Any], existing: _Existing) -> bool:
        """Whether an earlier import, or an earlier row, has made this write."""
        row, is_old = existing
        if op == "correct" and key in self._repeated:
            return self._repeated[key] + 1 < row.version
        if op == "correct":
            has_content = row.version > 1 and row.fields().get("content") == arguments["content"]
            return is_old and has_content
        if op == "assemble":
            has_moved_on = row.phase != Phase.ASSEMBLING or not row.usable
            has_them = set(strings(arguments["members"])) <= row.ids(Role.MEMBER)
            return is_old and (has_moved_on or has_them or key in self._repeated)
        if op == "update":
            return is_old and self._has_successor(key.scope, row.id)
        if op == "observe_group" and is_old:
            return True
        if op == "gather" and is_old:
            return row.phase != Phase.DISPERSED
        if op in _CREATES:
            return is_old or op == "observe"
        # Of the other writes, a row does not tell. If an earlier import made the tape's record,
        # it is taken to have made these too, which is wrong for a tape that has grown since.
        return key in self._repeated and op not in _SAFE_TO_REPEAT

    def _has_successor(self, scope: str, id: str) -> bool:
        return bool(getattr(self._memory.scope(scope).get(id), "successor", None))

    def _leave_out(self, key: _Key) -> None:
        if key not in self._left_out:
            self._left_out.add(key)
            self._report.forgotten.append(key.id)

    def _time(self, name: str, value: object) -> datetime:
        found = read_time(name, value, self._dates)
        if found.tzinfo is None and engine_of(self._memory).zone is None:
            raise InvalidInput(
                f"{name} {str(value)[:40]!r} has no UTC offset; say where it was written with "
                "--timezone, such as UTC or Europe/Paris"
            )
        return found


def _first_of(group: dict[str, Any]) -> str | None:
    """The id of a group's first observation, if the tape decides it."""
    first = group["items"][0] if isinstance(group["items"], list) and group["items"] else None
    if isinstance(first, dict) and isinstance(first.get("id"), str):
        return str(first["id"])
    return f"{group['id']}.0" if group.get("id") else None


def _audit_length(memory: Memory) -> int:
    engine = engine_of(memory)
    with engine.store.reading(engine.scope) as transaction:
        return transaction.position().changes
