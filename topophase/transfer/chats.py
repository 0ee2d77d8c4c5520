"""Keeps message 1 of one chat apart from message 1 of another.

Ids such as `7` or `m7` often start again in each chat, so a message may be stored as `chat/7`. A
numbered message in a chat's own list always is. Any other keeps its id unless another chat has it.
Either may already be stored under the bare id, by an earlier import or an earlier release.

A forgotten record has lost its thread with its text. So that it can still be told from another
chat's message, the audit is given a short digest of the chat that took each bare id.
"""

import hashlib
import re
from collections import defaultdict
from typing import Any

from attrs import define

from ..models.errors import AlreadyExists
from ..models.instants import optional_instant
from ..models.rows import Row, Rows
from ..models.states import Invariant
from ..storage.protocol import ScopeTransaction
from .differences import differences, first_version, is_dated
from .entries import Chat, Entry
from .history import History
from .report import Imported, warn

_COUNTER = re.compile(r"[A-Za-z_#-]{0,10}\d{1,7}")
_NOTE = "chat:"
_IDS_IN_A_NOTE = 1000
# In microseconds. One local time, read in two zones, can differ by no more.
_WIDEST_OFFSET = 26 * 3600 * 10**6
_WAY_OUT = "if this is another message, give it an id of its own"


@define
class _Tally:
    """What became of one chat's rows in this import."""

    has_new: bool = False
    has_old: bool = False
    doubt: tuple[str, str] | None = None  # The place and id of a row that may not be forgotten.


class ChatIds:
    """Chooses the ids of one file's rows, in the scope of `history`. Call `finish` at the end."""

    def __init__(self, history: History, report: Imported) -> None:
        self._history = history
        self._report = report
        self._tallies: dict[str, _Tally] = defaultdict(_Tally)
        self._taken: dict[str, str] = {}  # Bare ids that no field of their record ties to a chat.
        self._unnoted: list[tuple[str, str]] = []  # Notes for the audit, and the id of each.

    def place(self, entry: Entry, place: str) -> None:
        """Give the entry the id under which it is stored, or is to be. So too what it quotes."""
        chat, arguments, engine = entry.chat, entry.arguments, self._history.engine
        if chat is None:
            return
        with engine.store.reading(engine.scope) as transaction:
            for name in ("quotes", "derived_from"):
                if isinstance(refs := arguments.get(name), list):
                    arguments[name] = [_within(chat, ref, transaction) for ref in refs]
            if "replaces" in arguments:
                arguments["replaces"] = _within(chat, arguments["replaces"], transaction)
            id = arguments.get("id")
            if isinstance(id, str) and _COUNTER.fullmatch(id):
                arguments["id"] = self._choose(id, chat, entry, place, transaction)
        if len(self._unnoted) >= _IDS_IN_A_NOTE:
            self._write_notes()

    def finish(self) -> None:
        self._write_notes()
        for tally in self._tallies.values():
            if tally.doubt is None or tally.has_old:
                continue
            place, id = tally.doubt
            doubt = f"{place}: a record with the id {id!r} was forgotten, perhaps in another chat"
            if tally.has_new and id.isdigit():
                reason = f"{doubt}; {_WAY_OUT}, and if not, take it out of the file"
                raise AlreadyExists("import", Invariant.IDENTITY, reason)
            warn(self._report, f"{doubt}, so this row was left out; {_WAY_OUT}")

    def _choose(
        self, id: str, chat: Chat, entry: Entry, place: str, transaction: ScopeTransaction
    ) -> str:
        tally = self._tallies[chat.name]
        full_id = f"{chat.name}/{id}"
        if full_id.isprintable() and transaction.latest(full_id):
            tally.has_old = True
            return full_id
        holder = transaction.latest(id)
        if holder is None:
            tally.has_new = True
            if _is_numbered(chat, id):
                return full_id
            self._unnoted.append((_note_for(chat), id))
            if not chat.kept_in:
                self._taken[id] = _note_for(chat)
            return id
        if holder.forgotten:
            is_another = self._was_another(chat, entry, first_version(transaction, holder))
        else:
            is_another = self._is_another(chat, entry, holder, transaction)
        if is_another is None:
            tally.doubt = tally.doubt or (place, id)
        elif is_another:
            tally.has_new = True
        else:
            tally.has_old = True
        return full_id if is_another else id

    def _is_another(
        self, chat: Chat, entry: Entry, holder: Row, transaction: ScopeTransaction
    ) -> bool:
        """Whether the record that has the entry's id is a message of another chat."""
        name = _kept_name(chat, first_version(transaction, holder))
        is_elsewhere = self._noted_elsewhere(chat, holder.id) if name is None else name != chat.name
        if is_elsewhere is False:
            return False
        is_new = transaction.number(holder.id) > self._history.newest
        if is_elsewhere and (is_new or (chat.is_wrapper and chat.is_certain)):
            return True
        # The same words from the same speaker may be this very row, in a chat that was renamed.
        differing = set(differences("observe", entry, holder, transaction, self._history))
        if is_elsewhere:
            return not differing.isdisjoint(("content", "speaker", "occurred_at"))
        if "occurred_at" in entry.arguments and is_dated(first_version(transaction, holder)):
            differing &= {"occurred_at"}  # A message that was edited keeps its time.
        return _is_numbered(chat, holder.id) and bool(differing)

    def _was_another(self, chat: Chat, entry: Entry, first: Row) -> bool | None:
        """The same for a forgotten record, or `None` if nothing that is left of it can say."""
        is_elsewhere = self._noted_elsewhere(chat, first.id)
        if is_elsewhere is False or (is_elsewhere and chat.is_certain):
            return is_elsewhere
        gap = time_gap(entry, first, self._history)
        if gap is not None and gap > _WIDEST_OFFSET:
            return True
        if is_elsewhere:
            reason = f"the id {first.id!r} was forgotten, in a chat of another name; {_WAY_OUT}"
            raise AlreadyExists("import", Invariant.IDENTITY, reason)
        return False if gap == 0 else None

    def _noted_elsewhere(self, chat: Chat, id: str) -> bool | None:
        """Whether another chat took this id. `None` if no import has said which did."""
        notes = [call for call in self._history.calls(id) if call.startswith(_NOTE)]
        note = self._taken.get(id) or next(reversed(notes), None)
        return None if note is None else note != _note_for(chat)

    def _write_notes(self) -> None:
        ids_by_note = defaultdict(list)
        for note, id in self._unnoted:
            ids_by_note[note].append(id)
        for note, ids in ids_by_note.items():
            self._history.note(note, tuple(sorted(ids)))
        self._unnoted.clear()


def time_gap(entry: Entry, first: Row, history: History) -> int | None:
    """How far the entry's time is from the record's, if both were given one."""
    given = entry.arguments.get("occurred_at")
    time = optional_instant("occurred_at", given, history.engine.zone)
    if time is None or first.occurred_at is None or "occurred_at" in entry.assumed:
        return None
    return abs(time - first.occurred_at) if is_dated(first) else None


def _is_numbered(chat: Chat, id: str) -> bool:
    return chat.is_wrapper and chat.is_certain and id.isdigit()


def _note_for(chat: Chat) -> str:
    name = chat.name.encode(errors="surrogatepass")
    return _NOTE + hashlib.blake2s(name, digest_size=4).hexdigest()


def _kept_name(chat: Chat, row: Row) -> str | None:
    value: Any = row.fields() if chat.kept_in else None
    for key in chat.kept_in:
        value = value.get(key) if isinstance(value, dict) else None
    return None if value is None else str(value)


def _within(chat: Chat, ref: object, rows: Rows) -> object:
    """An id, or an id and a version, that names this chat's own message if there is one."""
    if isinstance(ref, list) and ref:
        return [_within(chat, ref[0], rows), *ref[1:]]
    full_id = f"{chat.name}/{ref}"
    is_own = isinstance(ref, str) and full_id.isprintable() and rows.latest(full_id)
    return full_id if is_own else ref
