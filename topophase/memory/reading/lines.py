"""How one record reads in a prompt: `[label] (where it is from; when; doubts) text`."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import UTC, datetime, tzinfo
from typing import Any

import msgspec

from ...models.records import Candidate, Observation, Ref, View
from ...models.states import Kind

Shown = Observation | View | Candidate

_SHORTEST_CUT = 40
_SHORT_ID = re.compile(r"[\w.:~/-]{1,16}")
_LINE_BREAKS = re.compile("\r\n|[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")
_KINDS = {Kind.SYSTEM_INFERENCE: "inference", Kind.RECOGNIZER_CANDIDATE: "unconfirmed recognition"}


def is_short(id: str) -> bool:
    """Whether an id is its own label. A generated one would take more room than many a turn."""
    return _SHORT_ID.fullmatch(id) is not None


class Times:
    """Writes the times of one prompt. It names the zone at first, and then when that changes."""

    def __init__(self, zone: tzinfo | None) -> None:
        self._zone = zone or UTC
        self._last_named: str | None = None

    def text(self, at: datetime) -> str:
        try:
            local = at.astimezone(self._zone)
        except OverflowError:  # At the very start of year 1, or the end of 9999.
            local = at
        name = local.tzname() or f"{local:%z}"
        suffix = "" if name == self._last_named else f" {name}"
        self._last_named = name
        return f"{local:%Y-%m-%d %H:%M}{suffix}"


def notes(record: Shown, times: Times) -> list[str]:
    """What goes in the parentheses."""
    if isinstance(record, Observation):
        first, *rest = _of_observation(record)
    elif isinstance(record, View):
        first, rest = f"{record.kind} of {_ids(record.sources)}", [f"leaves out: {record.loss}"]
    else:
        first, *rest = _of_insight(record)
    when = record.occurred_at if isinstance(record, Observation) else record.recorded_at
    found = [first, times.text(when), *rest]
    if record.valid_from and record.valid_from != when:
        found.append(f"valid from {times.text(record.valid_from)}")
    if record.valid_to:
        found.append(f"valid until {times.text(record.valid_to)}")
    return found


def as_line(label: str, notes: list[str], value: Any, longest: int | None = None) -> str:
    text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
    if longest is not None and len(text) > max(longest, _SHORTEST_CUT):
        text = f"{text[: max(longest, _SHORTEST_CUT)]} [cut short]"
    # So that stored text cannot pass for another entry.
    text = _LINE_BREAKS.sub(r"\\n", text)
    return f"[{_inert(label)}] ({'; '.join(map(_inert, notes))}) {text}"


def _inert(text: str) -> str:
    """Without whatever could end a note or its parentheses, as a speaker's name might try to."""
    return "".join(map(_inert_character, text))


def _inert_character(character: str) -> str:
    # By category, to cover the brackets and semicolons of other scripts too.
    category = unicodedata.category(character)
    if category in ("Cc", "Cf", "Zl", "Zp"):
        return " "
    if category in ("Ps", "Pe"):
        return "'"
    return "," if unicodedata.normalize("NFKC", character) in (";", "\u061b") else character


def _of_observation(record: Observation) -> Iterator[str]:
    locator = (record.material or {}).get("locator")
    origin = ", ".join(filter(None, [record.speaker, record.observer, record.source, locator]))
    yield f"{_KINDS[record.kind]} by {origin}" if record.kind in _KINDS else origin
    if record.derived_from and all(is_short(ref.id) for ref in record.derived_from):
        yield f"drawn from {_ids(record.derived_from)}"
    if record.confidence is not None:
        yield f"confidence {record.confidence:g}"
    if record.uncertainty:
        yield f"uncertain: {record.uncertainty}"


def _of_insight(record: Candidate) -> Iterator[str]:
    yield f"insight from {_ids(record.evidence)}"
    yield f"uncertain: {record.uncertainty}"
    yield f"wrong if: {' or '.join(record.falsifiers or ())}"


def _ids(refs: tuple[Ref, ...]) -> str:
    if len(refs) <= 3 and all(is_short(ref.id) for ref in refs):
        return ", ".join(ref.id for ref in refs)
    return "1 record" if len(refs) == 1 else f"{len(refs)} records"
