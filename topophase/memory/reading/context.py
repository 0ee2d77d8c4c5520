"""What an agent should put in its prompt: a line for each record, with what speaks against it."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, Protocol, runtime_checkable

import msgspec

from ...invariants.neighbours import existing, opponents
from ...models.arguments import wrong_type
from ...models.records import Candidate, Context, Hit, Observation, Ref, View
from ...models.rows import Role
from ...models.states import Kind, Use
from ..policy import may_be_counterevidence
from .reader import Reader

_Shown = Observation | View | Candidate
_MOST_AGAINST = 5
_SHORTEST_CUT = 40
_LINE_BREAKS = re.compile("\r\n|[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")
_KINDS = {Kind.SYSTEM_INFERENCE: "inference", Kind.RECOGNIZER_CANDIDATE: "unconfirmed recognition"}


@runtime_checkable
class HasContext(Protocol):
    def context(self, *, max_chars: int) -> Context: ...


def of_others(others: Iterable[object], max_chars: int) -> Context:
    """The contexts of what `include` lists, each in the room that those before it left."""
    found = Context(text="", refs=(), sources=(), not_derivable=())
    for other in others:
        if not isinstance(other, HasContext):
            raise wrong_type("each of include", "a Ledger", other)
        found = joined(found, other.context(max_chars=room_after(found, max_chars)))
    return found


def room_after(first: Context, max_chars: int) -> int:
    """How many characters are left after this context and the line break that ends it."""
    used = len(first.text) + 1 if first.text else 0
    return max(0, max_chars - used)


def joined(one: Context, other: Context) -> Context:
    return Context(
        text="\n".join(filter(None, [one.text, other.text])),
        **{
            name: tuple(dict.fromkeys(getattr(one, name) + getattr(other, name)))
            for name in ("refs", "sources", "not_derivable")
        },
    )


def context(reader: Reader, hits: Iterable[Hit], max_chars: int) -> Context:
    entries: list[str] = []
    used: dict[str, _Shown] = {}
    room = max_chars + 1  # Each entry is charged for a line break, and the last has none.
    for hit in hits:
        if hit.text is None:
            continue
        shown, remark = _against(reader, hit.id)
        # A record that already stands against another comes again only with news of its own.
        if hit.id in used and not remark and all(each.id in used for each in shown):
            continue
        entry = _entry(hit.record, shown, remark, None)
        if len(entry) > max_chars:
            entry = _entry(hit.record, shown, remark, room // 2 // (len(shown) + 1))
        if len(entry) < room:
            room -= len(entry) + 1
            entries.append(entry)
            used |= {each.id: each for each in (hit.record, *shown)}
    refs = {Ref(each.id, each.version): Use.DERIVE in each.consent for each in used.values()}
    return Context(
        text="\n".join(entries),
        refs=tuple(refs),
        sources=tuple(ref for ref, may_derive in refs.items() if may_derive),
        not_derivable=tuple(ref for ref, may_derive in refs.items() if not may_derive),
    )


def _against(reader: Reader, id: str) -> tuple[list[Observation], str]:
    """What can be shown against a record or what it rests on, and a word on the rest."""
    (row,) = existing(reader.rows, [id])
    beneath = {id, *row.ids(Role.EVIDENCE, Role.SOURCE)}
    ids = {other for each in beneath for other in opponents(reader.rows, each)}
    rows = existing(reader.rows, sorted((ids | row.ids(Role.COUNTEREVIDENCE)) - {id}))
    standing = [each for each in rows if each.usable]
    readable = [each for each in standing if may_be_counterevidence(reader.access(each))]
    shown = [reader.observation(each) for each in readable[:_MOST_AGAINST]]
    more = len(standing) - len(shown)
    if not more:
        return shown, ""
    return shown, f"{more} more, not shown here" if shown else f"{more} not shown here"


def _entry(record: _Shown, against: list[Observation], remark: str, longest: int | None) -> str:
    lines = [f"- {_line(record, longest)}", *(f"  against: {_line(o, longest)}" for o in against)]
    return "\n".join([*lines, f"  against: {remark}"] if remark else lines)


def _line(record: _Shown, longest: int | None) -> str:
    if isinstance(record, Observation):
        text, notes = record.content, _of_observation(record)
    elif isinstance(record, View):
        text = record.body
        notes = iter([f"{record.kind} of {_ids(record.sources)}", f"leaves out: {record.loss}"])
    else:
        text, notes = record.statement, _of_insight(record)
    when = record.occurred_at if isinstance(record, Observation) else record.recorded_at
    window = {"from": record.valid_from, "until": record.valid_to}
    first, *rest = notes
    rest += [f"valid {word} {_time(at)}" for word, at in window.items() if at]
    return as_line(record.id, [first, _time(when), *rest], text, longest)


def as_line(id: str, notes: list[str], value: Any, longest: int | None = None) -> str:
    text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
    if longest is not None and len(text) > max(longest, _SHORTEST_CUT):
        text = f"{text[: max(longest, _SHORTEST_CUT)]} [cut short]"
    # So that stored text cannot pass for another entry.
    return _LINE_BREAKS.sub(r"\\n", f"[{id}] ({'; '.join(notes)}) {text}")


def _of_observation(record: Observation) -> Iterator[str]:
    origins = (
        record.speaker,
        record.observer,
        record.source,
        (record.material or {}).get("locator"),
    )
    origin = ", ".join(filter(None, origins))
    yield f"{_KINDS[record.kind]} by {origin}" if record.kind in _KINDS else origin
    if record.derived_from:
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
    return ", ".join(ref.id for ref in refs) if len(refs) <= 3 else f"{len(refs)} records"


def _time(at: datetime) -> str:
    return f"{at:%Y-%m-%d %H:%M} UTC"
