"""Keeps message 1 of one chat apart from message 1 of another.

Ids such as `7` or `m7` often start again in each chat, so a message may be stored as `chat/7`. A
numbered message in a chat's own list always is. Any other keeps its id unless another chat has it.
Either may already be stored under the bare id, by an earlier import or an earlier release.

A forgotten record has lost its thread with its text. So that it can still be told from another
chat's message, the audit is given a short digest of the chat that took each bare id.
"""

import hashlib
from collections import defaultdict
from typing import Any

from attrs import define

from ..models.errors import AlreadyExists
from ..models.rows import Row, Rows
from ..models.states import Invariant
from ..storage.protocol import ScopeTransaction
from .differences import differences, first_version, is_dated
from .entries import Chat, Entry
from .forgotten import COUNTER, WAY_OUT, WIDEST_OFFSET, ForgottenRows, perhaps_another, time_gap
from .history import History
from .report import Imported, warn

_NOTE = "chat:"
_IDS_IN_A_NOTE = 1000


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
        self._forgotten = ForgottenRows(history, report)
        self._renamed: dict[tuple[Chat | None, str], str] = {}  # Rows forgotten under another id.

    def place(self, entry: Entry, place: str, transaction: ScopeTransaction) -> None:
        """Give the entry the id under which it is stored, or is to be. So too what it quotes."""
        chat, arguments = entry.chat, entry.arguments
        for name in ("quotes", "derived_from"):
            if isinstance(refs := arguments.get(name), list):
                arguments[name] = [self._within(chat, ref, transaction) for ref in refs]
        if "replaces" in arguments:
            arguments["replaces"] = self._within(chat, arguments["replaces"], transaction)
        if isinstance(arguments.get("id"), str):
            self._give_id(entry, place, transaction)

    def note_if_many(self) -> None:
        """Call it between writes."""
        if len(self._unnoted) >= _IDS_IN_A_NOTE:
            self._write_notes()

    def finish(self) -> None:
        self._write_notes()
        self._forgotten.finish()
        for tally in self._tallies.values():
            if tally.doubt is None or tally.has_old:
                continue
            place, id = tally.doubt
            if tally.has_new and id.isdigit():
                reason = (
                    f"{place}: a record with the id {id!r} was forgotten, perhaps in another chat; "
                    f"{WAY_OUT}, and if not, take it out of the file"
                )
                raise AlreadyExists("import", Invariant.IDENTITY, reason)
            warn(self._report, perhaps_another(place, id))

    def _give_id(self, entry: Entry, place: str, transaction: ScopeTransaction) -> None:
        chat, id = entry.chat, entry.arguments["id"]
        takes_bare_id = False
        if chat and COUNTER.fullmatch(id):
            entry.arguments["id"] = self._choose(id, chat, entry, place, transaction)
            takes_bare_id = entry.arguments["id"] == id and transaction.latest(id) is None
        if forgotten := self._forgotten.match(entry, place, transaction):
            entry.arguments["id"] = self._renamed[chat, id] = forgotten
        elif chat and takes_bare_id:
            self._unnoted.append((_note_for(chat), id))
            if not chat.kept_in:
                self._taken[id] = _note_for(chat)

    def _within(self, chat: Chat | None, ref: object, rows: Rows) -> object:
        """An id, or an id and a version, that names this chat's own message if there is one."""
        if isinstance(ref, list) and ref:
            return [self._within(chat, ref[0], rows), *ref[1:]]
        if not isinstance(ref, str):
            return ref
        if chat and (full_id := f"{chat.name}/{ref}").isprintable() and rows.latest(full_id):
            return full_id
        return self._renamed.get((chat, ref), ref)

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
            return full_id if _is_numbered(chat, id) else id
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
        if gap is not None and gap > WIDEST_OFFSET:
            return True
        if is_elsewhere:
            reason = f"the id {first.id!r} was forgotten, in a chat of another name; {WAY_OUT}"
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
