"""The text of a context, written out afresh from the list of what is in it."""

import re
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from .state import Json
from .text import as_written

# As far as the fuzzer writes them: what could end a note, and what stands for it.
IN_A_NOTE = str.maketrans("()[]\uff09;\uff1b\u061b\r\n\t\u200f\u2028", "''''',,,     ")
LINE_BREAKS = ("\r\n", "\r", "\n", "\u2028")
HOW_MADE = {
    "system_inference": "inference by ",
    "recognizer_candidate": "unconfirmed recognition by ",
}


class Entry(NamedTuple):
    """Each record is as a read shows it."""

    record: Json
    against: list[Json]
    more_against: int
    replacements: "list[Entry] | None" = None  # `None` if no fact drawn from it has changed.
    longest: int | None = None  # What its texts are cut to.


def is_own_label(id: str) -> bool:
    return len(id) <= 16 and re.sub("[_.:~/-]", "a", id).isalnum()


def line(label: str, notes: list[str], text: str) -> str:
    for each in LINE_BREAKS:
        text = text.replace(each, "\\n")
    inside = "; ".join(note.translate(IN_A_NOTE) for note in notes)
    return f"[{label.translate(IN_A_NOTE)}] ({inside}) {text}"


def listed(refs: list[list[str | int]]) -> str:
    ids = [str(id) for id, _ in refs]
    if len(ids) > 3 or not all(map(is_own_label, ids)):
        return f"{len(ids)} record{'s' if ids[1:] else ''}"
    return ", ".join(ids)


class Page:
    """`shown` has the records by id, in the order in which they first appear."""

    def __init__(self, entries: list[Entry], zone: str) -> None:
        self.shown: dict[str, Json] = {}
        self._zone = ZoneInfo(zone)
        self._zones_named = [""]
        self._lines: list[str] = []
        self._heads: set[str] = set()
        for entry in entries:
            for each in [*(entry.replacements or []), entry]:
                if self.lacks(each):
                    self._write(each, entry.longest)
        self.text = "\n".join(self._lines)

    def lacks(self, entry: Entry) -> bool:
        """Whether it would tell a reader anything that the page does not."""
        if entry.record["id"] in self._heads:
            return False
        unseen = [each for each in [entry.record, *entry.against] if each["id"] not in self.shown]
        return bool(unseen) or entry.more_against > 0 or entry.replacements is not None

    def _label(self, record: Json) -> str:
        id: str = record["id"]
        self.shown.setdefault(id, record)
        return id if is_own_label(id) else f"#{list(self.shown).index(id) + 1}"

    def _write(self, entry: Entry, longest: int | None) -> None:
        self._heads.add(entry.record["id"])
        marks = []
        if entry.replacements is not None:
            see = ", ".join(self._label(each.record) for each in entry.replacements)
            marks.append("since changed" + (f", see {see}" if see else ""))
        self._lines.append("- " + self._line(entry.record, marks, longest))
        self._lines += ["  against: " + self._line(each, [], longest) for each in entry.against]
        if entry.more_against:
            more = " more," if entry.against else ""
            self._lines.append(f"  against: {entry.more_against}{more} not shown here")

    def _line(self, record: Json, marks: list[str], longest: int | None) -> str:
        field = next(name for name in ("content", "body", "statement") if name in record)
        text = as_written(record[field])
        if longest is not None and text[max(40, longest) :]:
            text = text[: max(40, longest)] + " [cut short]"
        return line(self._label(record), self._notes(record) + marks, text)

    def _time(self, instant: str) -> str:
        local = datetime.fromisoformat(instant).astimezone(self._zone)
        self._zones_named.append(local.strftime("%Z"))
        is_as_before = self._zones_named[-1] == self._zones_named[-2]
        return local.strftime("%Y-%m-%d %H:%M" if is_as_before else "%Y-%m-%d %H:%M %Z")

    def _notes(self, record: Json) -> list[str]:
        when = record.get("occurred_at") or record["recorded_at"]
        if "content" in record:
            names = [record[name] for name in ("speaker", "observer", "source")]
            names.append(record["material"] and record["material"]["locator"])
            origin = ", ".join(name for name in names if name)
            notes = [HOW_MADE.get(record["kind"], "") + origin, self._time(when)]
            sources = record["derived_from"]
            if sources and all(is_own_label(id) for id, _ in sources):
                notes.append(f"drawn from {listed(sources)}")
            if record["confidence"] is not None:
                notes.append(f"confidence {record['confidence']:g}")
            if record["uncertainty"]:
                notes.append(f"uncertain: {record['uncertainty']}")
        elif "body" in record:
            notes = [f"{record['kind']} of {listed(record['sources'])}", self._time(when)]
            notes.append(f"leaves out: {record['loss']}")
        else:
            notes = [f"insight from {listed(record['evidence'])}", self._time(when)]
            notes.append(f"uncertain: {record['uncertainty']}")
            notes.append("wrong if: " + " or ".join(record["falsifiers"]))
        if record["valid_from"] not in (None, when):
            notes.append(f"valid from {self._time(record['valid_from'])}")
        if record["valid_to"]:
            notes.append(f"valid until {self._time(record['valid_to'])}")
        return notes
