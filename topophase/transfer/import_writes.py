"""Applies the writes of an import, leaving out what is already there and what was forgotten."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any, NamedTuple

from attrs import define

from ..invariants.neighbours import successor
from ..memory.calls import to_operation
from ..memory.chunks import Chunk
from ..memory.fields import OBSERVATION_FIELDS, require_known
from ..memory.memory import Memory, engine_of
from ..models import arguments as check
from ..models.errors import AlreadyExists, InvalidInput, Refused, at
from ..models.operations import targets
from ..models.rows import Row, Rows
from ..models.states import Invariant
from ..storage.protocol import ScopeTransaction
from ..tapes.lines import LEDGER_WRITES, SCHEDULING, WRITES, Line
from ..tapes.matching import strings
from ..tapes.playback import Playback
from .chats import ChatIds
from .differences import differences, first_version, is_dated, of_text, says_who_and_when
from .entries import Entry
from .forgotten import time_gap
from .given_times import read_times
from .history import History
from .report import Imported, drop, warn
from .revisions import revise
from .tape_progress import TapeProgress
from .targets import Target, for_rows

_CREATES = ("observe", "derive", "relate")
# For each call that stores text in a new record, the argument by which the record is recognised.
_NAMED_BY = {
    **dict.fromkeys((*_CREATES, "observe_group", "assemble"), "id"),
    **dict.fromkeys(LEDGER_WRITES, "seq"),
}
_REFS = ("id", "sources", "derived_from", "quotes", "members", "a", "b", "by", "counterevidence")
_NO_ORIGIN = (
    "this row does not say who or where it is from; name the key for that with "
    "--column speaker=NAME, or give --source"
)


class _Key(NamedTuple):
    """What a write is about. A row with no id goes by its place in the file."""

    scope: str
    id: str


@define
class _Scope:
    """What an import knows of one scope."""

    history: History
    tape: TapeProgress
    is_checked_for_forgetting: bool = False


class _Counts(NamedTuple):
    """How far the report has got: its two numbers, and the lengths of three of its lists."""

    added: int
    already_there: int
    forgotten: int
    erased: int
    scopes: int


@define
class _OpenBatch:
    place: str
    counts_before: _Counts
    progress_before: dict[str, int]  # By scope, for `TapeProgress.undo`.
    refusal: Refused | None = None  # It counts only if the batch is committed.


class WriteImporter:
    """A tape's checks and reads are for `topophase run`, and are passed over."""

    def __init__(self, memory: Memory, dates: str | None, report: Imported) -> None:
        self._memory = memory
        self._dates = dates
        self._report = report
        self._playback = Playback(memory)
        self._batches: list[_OpenBatch] = []
        self._written_scopes: set[str] = set()
        self._scopes: dict[str, _Scope] = {}
        self._chats: dict[str | None, ChatIds] = {}  # By the scope that the rows name.
        self._left_out: dict[_Key, int] = {}  # With its position in the report's `forgotten`.
        self._warned_of: set[str] = set()
        self._rows = Chunk[Entry]()

    def close(self) -> None:
        self._playback.close()

    def finish(self) -> None:
        self.write_rows()
        if self._batches:
            raise InvalidInput(f"{self._batches[-1].place}: this batch is never committed")
        for chats in self._chats.values():
            chats.finish()
        for scope in self._scopes.values():
            for doubt in scope.tape.doubts():
                warn(self._report, doubt)

    def observe(self, entry: Entry, place: str, size: int) -> None:
        """Take a row of about `size` bytes. It waits for `write_rows`."""
        try:
            self._read_times(entry, place)
        except InvalidInput as error:
            if entry.time_column is None:
                raise
            advice = f"If {entry.time_column[:40]!r} is not its time, give --column metadata=NAME"
            raise InvalidInput(f"{error}. {advice}") from None
        if entry.scope is not None:
            check.label("scope", entry.scope)
        self._rows.add(entry, place, size)

    def write_rows(self, only_if_many: bool = False) -> None:
        """Write the rows that wait. An error names its own row's place."""
        if only_if_many and not self._rows.is_full:
            return
        for name, run in groupby(self._rows.take(), key=lambda row: row[0].scope):
            memory, rows = self._memory if name is None else self._memory.scope(name), list(run)
            if name not in self._chats:
                self._chats[name] = ChatIds(self._scope(memory).history, self._report)
            with for_rows(memory, [entry for entry, _ in rows]) as target:
                for entry, place in rows:
                    with at(place):
                        self._write_row(target, entry, place)
            self._chats[name].note_if_many()

    def _write_row(self, target: Target, entry: Entry, place: str) -> None:
        with target.reading() as transaction:
            self._chats[entry.scope].place(entry, place, transaction)
        if entry.on_change != "refuse" and self._revise(target, entry, place):
            return
        try:
            self._write(target, "observe", entry, place)
        except Refused as refusal:
            if refusal.guard != "has_origin":
                raise
            raise Refused("import", refusal.invariant, _NO_ORIGIN, refusal.guard) from None

    def _revise(self, target: Target, entry: Entry, place: str) -> bool:
        """Whether the row is a record that is there with another text, and has been dealt with."""
        outcome = revise(target, entry, self._scope(target.memory).history)
        if outcome == "already there":
            self._report.already_there += 1
        elif outcome == "kept":
            drop(self._report, "changed texts")
            self._warn_once(place, "such rows are already there with another text, which stays")
        elif outcome == "corrected":
            self._count_write(target.engine.scope)
            self._warn_once(place, "rows such as this had changed, so their records were corrected")
        return outcome is not None

    def play(self, line: Line) -> None:
        """Errors name the line, or the earlier one that is at fault."""
        if line.op == "commit" and self._batches and (refusal := self._batches[-1].refusal):
            if len(self._batches) == 1:
                raise refusal
            self._batches[-2].refusal = self._batches[-2].refusal or refusal
        try:
            with at(line.place):
                self._play(line)
        except Refused as refusal:
            # A line that was once applied and rolled back may not fit the scope as it is now.
            had_records = self._scope(self._playback.memory_for(line)).history.newest
            if not self._batches or not had_records:
                raise
            self._batches[-1].refusal = self._batches[-1].refusal or refusal

    def _play(self, line: Line) -> None:
        if line.op == "forget_scope":
            raise InvalidInput("an import cannot forget a scope; use `topophase run` for this tape")
        if line.op == "import":
            raise InvalidInput("an import cannot hold another; use `topophase run` for this tape")
        if line.op in SCHEDULING:
            self._schedule(line)
        elif line.op in WRITES or line.op in LEDGER_WRITES:
            writes_nothing = line.refused or line.fault or line.arguments.get("dry_run")
            if not writes_nothing:
                self._write_line(line)

    def _write_line(self, line: Line) -> None:
        """The import is one transaction already, so each part of a line can go by itself."""
        report, target = self._report, Target(self._playback.memory_for(line))
        added, already_there = report.added, report.already_there
        for op, arguments in _parts(line):
            entry = Entry(dict(arguments))
            entry.arguments.pop("dry_run", None)
            self._read_times(entry, line.place)
            self._write(target, op, entry, line.place)
        report.added = min(report.added, added + 1)  # It is one line.
        if line.op == "observe_all":
            report.already_there = min(report.already_there, already_there + 1)

    def _schedule(self, line: Line) -> None:
        if line.op in ("commit", "rollback") and not self._batches:
            raise InvalidInput(f"there is no batch to {line.op}")
        if line.op == "batch":
            progress = {name: len(scope.tape.changes) for name, scope in self._scopes.items()}
            self._batches.append(_OpenBatch(line.place, self._counts(), progress))
        elif line.op == "commit":
            self._batches.pop()
        elif line.op == "rollback":
            self._undo(self._batches.pop())
        elif line.op == "restart" and self._batches:
            self._undo(self._batches[0])
            self._batches.clear()
        self._playback.schedule(line)

    def _counts(self) -> _Counts:
        report = self._report
        lengths = map(len, (report.forgotten, report.erased, report.scopes))
        return _Counts(report.added, report.already_there, *lengths)

    def _undo(self, batch: _OpenBatch) -> None:
        """The report must not claim what was rolled back, least of all an erasure."""
        report, before = self._report, batch.counts_before
        report.added, report.already_there = before.added, before.already_there
        self._written_scopes.difference_update(report.scopes[before.scopes :])
        self._left_out = {key: n for key, n in self._left_out.items() if n < before.forgotten}
        del report.forgotten[before.forgotten :]
        del report.erased[before.erased :]
        del report.scopes[before.scopes :]
        for name, scope in self._scopes.items():
            scope.tape.undo(batch.progress_before.get(name, 0))

    def _scope(self, memory: Memory) -> _Scope:
        engine = engine_of(memory)
        if engine.scope not in self._scopes:
            history = History(engine)
            self._scopes[engine.scope] = _Scope(history, TapeProgress(history))
        return self._scopes[engine.scope]

    def _write(self, target: Target, op: str, entry: Entry, place: str) -> None:
        engine, scope, arguments = target.engine, self._scope(target.memory), entry.arguments
        id = arguments["id"] if isinstance(arguments.get("id"), str) else None
        key = _Key(engine.scope, id or place)
        if op == "observe_group" and (members := _members(arguments)):
            id = members[0].arguments["id"]
        with target.reading() as transaction:
            row = _find(transaction, id)
            if row and row.forgotten and op != "forget":
                first = first_version(transaction, row)
                if op == "observe" and time_gap(entry, first, scope.history):
                    raise _taken(row.id, "held a row with another time, which was forgotten")
                self._leave_out(key)
                _add_outliving(scope.tape, op, arguments, row, transaction)
                return
            if row and self._is_done(scope, op, entry, row, transaction, place):
                self._report.already_there += 1
                return
        try:
            self._call(target, op, arguments, key)
        except Refused as refusal:
            refs = strings([arguments.get(name) for name in _REFS])
            rests_on_left_out = any(_Key(key.scope, ref) in self._left_out for ref in refs)
            if refusal.invariant != Invariant.FORGET and not rests_on_left_out:
                raise
            self._leave_out(key)
            return
        has_name = id or op not in _NAMED_BY or arguments.get(_NAMED_BY[op]) is not None
        if not has_name or "id" in entry.assumed:
            self._warn_of_revival(scope, place)
        elif op == "forget":
            scope.is_checked_for_forgetting = False

    def _is_done(
        self, scope: _Scope, op: str, entry: Entry, row: Row, rows: ScopeTransaction, place: str
    ) -> bool:
        """Whether an earlier import, or an earlier row, has made this write to `row`."""
        is_old = rows.number(row.id) <= scope.history.newest
        if op == "observe_group":
            return is_old and self._has_group(scope, _members(entry.arguments), rows, place)
        if op not in _CREATES:
            return is_old and scope.tape.is_done(op, entry.arguments, row, rows, place)
        self._check_same(scope, op, entry, row, rows, place)
        if is_old:
            scope.tape.add_repeated(row.id, entry.arguments.get("tier"))
        return is_old or op == "observe"

    def _check_same(
        self, scope: _Scope, op: str, entry: Entry, row: Row, rows: Rows, place: str
    ) -> None:
        """It is an error if the write would make another record than the one that has its id."""
        differing = differences(op, entry, row, rows, scope.history)
        if differing == ["metadata"] and says_who_and_when(entry):
            # Such as the reactions to a message, in a later copy of its log.
            self._warn_once(place, "such rows are already there with other metadata, which stays")
        elif differing:
            raise _taken(row.id, f"already holds something else, with another {differing[0]}")
        if entry.time_column and not is_dated(first_version(rows, row)):
            self._warn_once(
                place,
                "an earlier import dated such rows with its own time, and they stay so; "
                "`correct` can give a record its occurred_at",
            )

    def _has_group(self, scope: _Scope, members: list[Entry], rows: Rows, place: str) -> bool:
        for member in members:
            id = member.arguments["id"]
            row = _find(rows, id)
            if row is None and id is not None:  # An id that was generated cannot be looked up.
                return False
            if row and not row.forgotten:
                self._check_same(scope, "observe", member, row, rows, place)
                scope.tape.add_repeated(row.id, member.arguments.get("tier"))
        return bool(members)

    def _call(self, target: Target, op: str, arguments: dict[str, Any], key: _Key) -> None:
        history = self._scope(target.memory).history
        # A ledger passes over a repeated `seq` by itself, and then the audit does not grow.
        audited = history.audit_length() if op in LEDGER_WRITES else None
        result = target.call(op, arguments)
        if audited is not None and audited == history.audit_length():
            _check_same_update(history, op, arguments, result.id)
            self._report.already_there += 1
            return
        self._count_write(key.scope)
        if op == "forget":
            self._report.erased.append(key.id)

    def _count_write(self, scope: str) -> None:
        self._report.added += 1
        if scope not in self._written_scopes:
            self._written_scopes.add(scope)
            self._report.scopes.append(scope)

    def _warn_of_revival(self, scope: _Scope, place: str) -> None:
        if not scope.is_checked_for_forgetting and scope.history.has_forgotten():
            self._warn_once(
                place,
                "this scope has forgotten records, and rows without ids, such as this one, cannot "
                "be matched with them; if they were imported before, forgotten text may be back",
            )
        scope.is_checked_for_forgetting = True

    def _warn_once(self, place: str, message: str) -> None:
        if message not in self._warned_of:
            self._warned_of.add(message)
            warn(self._report, f"{place}: {message}")

    def _leave_out(self, key: _Key) -> None:
        if key not in self._left_out:
            self._left_out[key] = len(self._report.forgotten)
            self._report.forgotten.append(key.id)

    def _read_times(self, entry: Entry, place: str) -> None:
        for doubt in read_times(entry, self._dates, engine_of(self._memory).zone):
            self._warn_once(place, doubt)


def _parts(line: Line) -> list[tuple[str, Mapping[str, Any]]]:
    """The calls that a line is made of, each of which may be done already, or be left out."""
    if line.op == "forget_all":
        ids = targets(to_operation(line.op, {"refs": line.arguments["refs"]}))
        return [("forget", {"id": id}) for id in sorted(ids)]
    items = line.arguments["items"] if line.op == "observe_all" else None
    if isinstance(items, list) and all(isinstance(it, dict) and "content" in it for it in items):
        for item in items:
            require_known(item.keys() - {"content", "id", "tier"}, OBSERVATION_FIELDS)
        return [("observe", item) for item in items]
    return [(line.op, line.arguments)]  # If it is malformed, the call itself says how.


def _add_outliving(
    tape: TapeProgress, op: str, arguments: Mapping[str, Any], forgotten: Row, rows: Rows
) -> None:
    """A line about a forgotten record may have made others, which the lines after it changed."""
    if op == "update" and (new := successor(rows, forgotten.id)):
        tape.add_repeated(new.id, arguments.get("tier"))
    elif op == "observe_group":
        for member in _members(arguments):
            if row := _find(rows, member.arguments["id"]):
                tape.add_repeated(row.id, member.arguments.get("tier"))


def _check_same_update(history: History, op: str, arguments: Mapping[str, Any], id: str) -> None:
    with history.engine.store.reading(history.engine.scope) as transaction:
        first = transaction.earlier(id, 1) or transaction.latest(id)
    label = first.labels() if first else {}
    stored = (label.get("op"), label.get("slot"), label.get("from"))
    content = {} if op == "copy" else {"value": arguments.get("value", arguments.get("delta"))}
    has_other_value = first and of_text({"content": content}, first).get("content")
    if has_other_value or stored != (op, arguments["slot"], arguments.get("from_slot")):
        reason = f"seq {label.get('seq')} already holds another update; give this one its own"
        raise AlreadyExists("import", Invariant.IDENTITY, reason)


def _find(rows: Rows, id: str | None) -> Row | None:
    return rows.latest(id) if id and id.isprintable() else None


def _taken(id: str, how: str) -> AlreadyExists:
    reason = f"the id {id!r} {how}; give this row its own, or import it into another scope"
    return AlreadyExists("import", Invariant.IDENTITY, reason)


def _members(group: Mapping[str, Any]) -> list[Entry]:
    """The items of an `observe_group`, each with its id if the tape decides it."""
    items = group["items"]
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        return []  # The call itself says what is wrong.
    members = []
    for position, item in enumerate(items):
        default = f"{group['id']}.{position}" if group.get("id") else None
        id = item["id"] if isinstance(item.get("id"), str) and item["id"] else default
        members.append(Entry({"content": None} | item | {"id": id}))
    return members
