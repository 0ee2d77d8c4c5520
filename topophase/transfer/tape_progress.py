"""Tells the lines of a tape that an earlier import applied from those that it has gained since.

Most lines leave a lasting mark on their record: a version, a successor, a rejection. Moves and
changes of phase can undo one another, so those are matched, in order, with the audit's entries for
the record. The first line with no entry is new, and so are those after it.

The audit does not say who made a call, or with what arguments. Where that leaves a doubt the line
is skipped, so that nothing done since is undone, and `doubts` says so.
"""

from collections.abc import Mapping
from enum import Enum
from typing import Any, NamedTuple

from ..invariants.neighbours import successor
from ..memory.calls import to_operation
from ..memory.refs import pointer
from ..models import operations as ops
from ..models.rows import Role, Row, is_late
from ..models.states import Phase, Tier
from ..storage.protocol import ScopeTransaction
from .differences import first_version, has_version
from .history import History


class _Aspect(Enum):
    """Something of a record that changes apart from the rest, and the calls that change it."""

    TIER = ("move", "restore", "rebalance")
    PHASE = ("assemble", "crystallize", "reopen", "disperse")
    TEXT = ("correct",)
    END = ("extend", "update", "end")


class _Progress(NamedTuple):
    """How far the tape has got with one aspect of one record."""

    matched: int = 0  # How many of the audit's entries, or of the corrections, it accounts for.
    has_grown: bool = False
    doubt: str | None = None  # The place of the last line, if the record does not show it.
    # As the lines so far leave them. A line that asks for no more has no entry in the audit.
    tier: str = Tier.HOT
    members: frozenset[str] = frozenset()


class TapeProgress:
    """For the lines of one tape in the scope of `history`."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._repeated: set[str] = set()
        self._progress: dict[tuple[str, _Aspect], _Progress] = {}
        self.changes: list[tuple[str, _Aspect, _Progress]] = []  # What `undo` puts back.

    def repeats(self, id: str) -> bool:
        """Whether an earlier import of this tape made the record."""
        return id in self._repeated

    def add_repeated(self, id: str, tier: str | None = None) -> None:
        self._repeated.add(id)
        if tier and tier != Tier.HOT:
            self._set(id, _Aspect.TIER, tier=tier)

    def undo(self, to: int) -> None:
        """Go back to when there were this many `changes`, since lines rolled back left no entry."""
        while len(self.changes) > to:
            id, aspect, before = self.changes.pop()
            self._progress[id, aspect] = before

    def doubts(self) -> list[str]:
        return [
            f"{progress.doubt}: {id!r} has changed in another way, so this line was taken to be "
            "applied already; if it is new, import it from a file of its own"
            for (id, _), progress in self._progress.items()
            if progress.doubt
        ]

    def is_done(
        self, call: str, arguments: Mapping[str, Any], row: Row, rows: ScopeTransaction, place: str
    ) -> bool:
        """Whether a line about `row`, a record from before this import, was applied already."""
        if call == "gather":
            return self._has_gathering(pointer("cue", arguments["cue"]).id, row, place)
        match operation := to_operation(call, arguments, self._history.engine.zone):
            case ops.Correct():
                return self._has_correction(operation, row, rows)
            case ops.Update():
                return self._has_update(operation, row, rows)
            case ops.End():
                return self._has_end(operation, row, rows, place)
            case ops.Withdraw():
                return row.consent.isdisjoint(operation.uses)
            case ops.Reject():
                return operation.by.id in row.ids(Role.REJECTED_BY)
            case ops.Assemble():
                return self._has_members(operation, row, place)
            case _ if not self.repeats(row.id):
                return False
            case ops.Extend():
                return self._has_extension(operation, row, rows, place)
            case ops.Move() | ops.Restore():
                return self._has_move(operation, row, place)
            case ops.Crystallize() | ops.Reopen() | ops.Disperse():
                return self._has_phase(operation, row, place)
        return False

    def _has_correction(self, operation: ops.Correct, row: Row, rows: ScopeTransaction) -> bool:
        if not self.repeats(row.id):
            return row.version > 1 and row.text is not None and has_version(operation, row)
        progress = self._get(row.id, _Aspect.TEXT)
        if not progress.has_grown:
            # The first correction made version 2. Others than the tape may have made some too.
            for number in range(progress.matched + 2, row.version + 1):
                if has_version(operation, rows.earlier(row.id, number) or row):
                    self._set(row.id, _Aspect.TEXT, matched=number - 1)
                    return True
        self._set(row.id, _Aspect.TEXT, matched=row.version, has_grown=True)
        return False

    def _has_update(self, operation: ops.Update, row: Row, rows: ScopeTransaction) -> bool:
        new = successor(rows, row.id)
        if new is None:
            return False
        self.add_repeated(new.id, operation.successor.tier)
        self._set(row.id, _Aspect.END, doubt=None)  # This is what hid the extensions before it.
        first = first_version(rows, new)
        return has_version(operation.successor, first) and operation.at in (None, first.valid_from)

    def _has_end(self, operation: ops.End, row: Row, rows: ScopeTransaction, place: str) -> bool:
        at = self._history.engine.now(rows) if operation.at is None else operation.at
        shows = is_late(row.valid_to, at)
        was_put_off = not shows and self.repeats(row.id) and self._has_ends_to_match(row)
        matched = self._get(row.id, _Aspect.END).matched + 1
        # An end that shows is what hid the extensions before it, so they are in no doubt.
        self._set(row.id, _Aspect.END, matched=matched, doubt=place if was_put_off else None)
        return shows or was_put_off

    def _has_ends_to_match(self, row: Row) -> bool:
        """Whether the record was ended more often than the lines so far account for."""
        return self._get(row.id, _Aspect.END).matched < self._history.calls(row.id).count("end")

    def _has_extension(
        self, operation: ops.Extend, row: Row, rows: ScopeTransaction, place: str
    ) -> bool:
        # A later correction may have given it another end.
        version = rows.earlier(row.id, self._get(row.id, _Aspect.TEXT).matched + 1) or row
        until, end = operation.until, version.valid_to
        if end is None or (until is not None and until <= end):
            self._set(row.id, _Aspect.END, doubt=None)  # This is what put off the end before it.
            return True
        is_over = is_late(row.valid_to, self._history.engine.now(rows))
        has_run_out = is_over and "extend" in self._history.calls(row.id)
        if successor(rows, row.id) or self._has_ends_to_match(row) or has_run_out:
            self._set(row.id, _Aspect.END, doubt=place)
            return True
        return False

    def _has_move(self, operation: ops.Move | ops.Restore, row: Row, place: str) -> bool:
        is_idle = operation.tier == self._get(row.id, _Aspect.TIER).tier
        is_idle = is_idle and "rebalance" not in self._history.calls(row.id)
        self._set(row.id, _Aspect.TIER, tier=operation.tier)
        shows = row.tier == operation.tier
        return self._match(operation.name, row, _Aspect.TIER, shows, place, is_idle)

    def _has_members(self, operation: ops.Assemble, row: Row, place: str) -> bool:
        ids = {member.id for member in operation.members}
        shows = ids <= row.ids(Role.MEMBER)
        if not (shows or self.repeats(row.id) or "disperse" in self._history.calls(row.id)):
            return False  # It adds members to a candidate that something else made.
        self.add_repeated(row.id)
        members = self._get(row.id, _Aspect.PHASE).members
        self._set(row.id, _Aspect.PHASE, members=members | ids)
        has_cue = row.withheld or operation.cue in (None, row.fields().get("cue"))
        is_idle = ids <= members and has_cue
        return self._match("assemble", row, _Aspect.PHASE, shows and has_cue, place, is_idle)

    def _has_gathering(self, cue: str, row: Row, place: str) -> bool:
        if not (self.repeats(row.id) or self.repeats(cue)) and row.phase == Phase.DISPERSED:
            return False
        self.add_repeated(row.id)
        return self._match("assemble", row, _Aspect.PHASE, row.phase != Phase.DISPERSED, place)

    def _has_phase(
        self, operation: ops.Crystallize | ops.Reopen | ops.Disperse, row: Row, place: str
    ) -> bool:
        if isinstance(operation, ops.Crystallize):
            statement = row.fields().get("statement", operation.statement)
            shows = row.phase == Phase.CRYSTALLIZED and statement == operation.statement
        elif isinstance(operation, ops.Reopen):
            shows = row.phase == Phase.ASSEMBLING
        else:
            shows = row.phase == Phase.DISPERSED
            self._set(row.id, _Aspect.PHASE, members=frozenset())
        return self._match(operation.name, row, _Aspect.PHASE, shows, place)

    def _match(
        self, call: str, row: Row, aspect: _Aspect, shows: bool, place: str, is_idle: bool = False
    ) -> bool:
        """`shows`: the record is as the line leaves it. `is_idle`: so did the lines before it."""
        progress = self._get(row.id, aspect)
        if progress.has_grown:
            return False
        history, matched = self._history.calls(row.id), progress.matched
        entries = [each for each in history if each in aspect.value]
        if is_idle:
            is_done = True
        elif call in entries[matched:]:
            matched = entries.index(call, matched) + 1
            # If the last entry had another effect, someone else made that call.
            is_done = shows or matched < len(entries)
        else:
            # A record that came from an export has left its audit behind.
            is_done = shows or "import" in history
        doubt = place if is_done and not shows else None
        self._set(row.id, aspect, matched=matched, has_grown=not is_done, doubt=doubt)
        return is_done

    def _get(self, id: str, aspect: _Aspect) -> _Progress:
        return self._progress.get((id, aspect), _Progress())

    def _set(self, id: str, aspect: _Aspect, **values: Any) -> None:
        before = self._get(id, aspect)
        self.changes.append((id, aspect, before))
        self._progress[id, aspect] = before._replace(**values)
