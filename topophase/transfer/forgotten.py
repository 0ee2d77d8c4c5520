"""Compares a file's numbered rows with the forgotten records that had the same numbers.

Little is left of such a record but its id and its time. So a row with its id may be another
message, and a row with another id, from a chat that was renamed, may be the very same one.
"""

import re
from collections import defaultdict
from datetime import time

from ..models.errors import AlreadyExists
from ..models.instants import optional_instant
from ..models.rows import RecordType, Row
from ..models.states import Invariant
from ..storage.protocol import ScopeTransaction
from .differences import first_version, is_dated
from .entries import Entry
from .history import History
from .report import Imported, warn

COUNTER = re.compile(r"[A-Za-z_#-]{0,10}\d{1,7}")
# In microseconds. One local time, read in two zones, can differ by no more.
WIDEST_OFFSET = 26 * 3600 * 10**6
WAY_OUT = "if this is another message, give it an id of its own"

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_LEADING_ZEROS = re.compile(r"(?<!\d)0+(?=\d)")  # A spreadsheet drops them.


class ForgottenRows:
    """For one file, and the scope of `history`. Call `match` for each row, and then `finish`."""

    def __init__(self, history: History, report: Imported) -> None:
        self._history = history
        self._report = report
        self._by_number: dict[str, list[Row]] | None = None
        self._warnings: dict[str, str] = {}  # For the first row with each sort of doubt.
        self._has_old_row = False

    def match(self, entry: Entry, place: str, transaction: ScopeTransaction) -> str | None:
        """The id of a forgotten record that this row repeats under a new id."""
        id = entry.arguments["id"]
        number = _number(id)
        if number is None or not id.isprintable():
            return None
        if _UUID.fullmatch(number):
            return self._match_copy(entry, number, transaction)
        holder = transaction.latest(id)
        if holder is None:
            return self._match_new(entry, place, self._numbered(number, transaction))
        if holder.forgotten:
            self._doubt_skipping(entry, place, first_version(transaction, holder))
        elif transaction.number(id) <= self._history.newest:
            self._has_old_row = True
        return None

    def finish(self) -> None:
        if self._has_old_row:  # Then this is the file that the forgotten record came from.
            self._warnings.pop("same id", None)
        for message in self._warnings.values():
            warn(self._report, message)

    def _match_copy(self, entry: Entry, uuid: str, transaction: ScopeTransaction) -> str | None:
        """A chat that was branched from another has copies of its messages, with their UUIDs."""
        if entry.on_change == "refuse" or transaction.latest(entry.arguments["id"]):
            return None  # Only in an export are the ids known to be made so.
        originals = self._numbered(uuid, transaction)
        return next((one.id for one in originals if not time_gap(entry, one, self._history)), None)

    def _match_new(self, entry: Entry, place: str, namesakes: list[Row]) -> str | None:
        gaps = {first.id: time_gap(entry, first, self._history) for first in namesakes}
        same = next((id for id, gap in gaps.items() if gap == 0), None)
        # A chat's own id is not renamed as a thread may be, so two of those are two chats.
        has_chat_id = entry.chat and entry.chat.is_wrapper and entry.chat.is_certain
        if same and not (has_chat_id and "/" in same):
            if entry.chat and entry.chat.is_certain:
                reason = (
                    f"this row has the number and the time of {same!r}, which was forgotten, "
                    f"perhaps in another chat; {WAY_OUT}, and if not, take it out of the file"
                )
                raise AlreadyExists("import", Invariant.IDENTITY, reason)
            self._warnings.setdefault(
                "same time",
                f"{place}: rows such as this were left out, as it has the number and the time of "
                f"{same!r}, which was forgotten; {WAY_OUT}",
            )
            return same
        near = next((id for id, gap in gaps.items() if gap is None or gap <= WIDEST_OFFSET), None)
        # Every row without an id of its own gets a wider warning than this.
        if near and "id" not in entry.assumed:
            self._warnings.setdefault(
                "same number",
                f"{place}: this row has the number of {near!r}, which was forgotten; if that was "
                "this chat under another name, forgotten text may be back",
            )
        return None

    def _doubt_skipping(self, entry: Entry, place: str, first: Row) -> None:
        is_same_time = time_gap(entry, first, self._history) == 0
        if is_same_time and entry.arguments["occurred_at"].time() != time():
            return  # A day alone is shared by too many rows to tell.
        if "id" in entry.assumed:
            self._warnings.setdefault("same position", perhaps_another(place, first.id))
        elif COUNTER.fullmatch(first.id) and not (entry.chat and entry.chat.is_certain):
            self._warnings.setdefault("same id", perhaps_another(place, first.id))

    def _numbered(self, number: str, transaction: ScopeTransaction) -> list[Row]:
        """The first version of each forgotten observation with this number, in any chat."""
        if self._by_number is None:
            self._by_number = defaultdict(list)
            for id in transaction.forgotten_ids():
                key = _number(id)
                if key and (row := transaction.latest(id)) and row.type == RecordType.OBSERVATION:
                    self._by_number[key].append(first_version(transaction, row))
        return self._by_number.get(number, [])


def perhaps_another(place: str, id: str) -> str:
    return (
        f"{place}: this row was left out, as the id {id!r} was forgotten, but that was perhaps "
        f"another message; {WAY_OUT}"
    )


def time_gap(entry: Entry, first: Row, history: History) -> int | None:
    """How far the entry's time is from the record's, if both were given one."""
    given = entry.arguments.get("occurred_at")
    instant = optional_instant("occurred_at", given, history.engine.zone)
    if instant is None or first.occurred_at is None or "occurred_at" in entry.assumed:
        return None
    return abs(instant - first.occurred_at) if is_dated(first) else None


def _number(id: str) -> str | None:
    """The "7" of `7`, `007` or `chat/7`, or the UUID that an id ends in."""
    last = id.rpartition("/")[2]
    if _UUID.fullmatch(last):
        return last
    return _LEADING_ZEROS.sub("", last) if COUNTER.fullmatch(last) else None
