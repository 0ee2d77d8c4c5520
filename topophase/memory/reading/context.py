"""Fills a prompt with entries while they fit. `entries.py` makes them; `lines.py` words them."""

from collections.abc import Iterable
from copy import copy
from datetime import tzinfo
from typing import Protocol, cast, runtime_checkable

from attrs import Factory, astuple, define

from ...invariants import checking
from ...invariants.catalogue import BY_SUBJECT
from ...invariants.subjects import Line, Prompt
from ...models.arguments import wrong_type
from ...models.records import Context, Ref
from ...models.rows import Row
from ...models.states import Invariant, Use
from .entries import Entry
from .lines import Shown, Times, as_line, is_short, notes
from .reader import Reader

EMPTY = Context(text="", refs=(), sources=(), not_derivable=())


@runtime_checkable
class HasContext(Protocol):
    def context(self, *, max_chars: int) -> Context: ...


def of_others(others: Iterable[object], max_chars: int) -> Context:
    """The contexts of what `include` lists, each in the room that those before it left."""
    found = EMPTY
    for other in others:
        if not isinstance(other, HasContext):
            raise wrong_type("each of include", "a Ledger", other)
        found = joined(found, other.context(max_chars=room_after(found, max_chars)))
    return found


def room_after(first: Context, max_chars: int) -> int:
    """How many characters are left after this context and the line break that ends it."""
    used = len(first.text) + 1 if first.text else 0
    return max(0, max_chars - used)


def joined(above: Context, below: Context) -> Context:
    """The refs of the lower one come first, since its labels count places in them."""
    return Context(
        text="\n".join(filter(None, [above.text, below.text])),
        **{
            name: tuple(dict.fromkeys(getattr(below, name) + getattr(above, name)))
            for name in ("refs", "sources", "not_derivable")
        },
    )


def enforce(prompt: Prompt) -> None:
    """Refuse a page that passes something stale for current, as a commit refuses a bad write."""
    found = [
        checking.Violation(invariant, predicate, "the context")
        for invariant, predicate in BY_SUBJECT[Prompt]
        if invariant == Invariant.STALENESS and not predicate(prompt)
    ]
    checking.refuse("context", found)


@define
class _Written:
    times: Times
    lines: list[str] = Factory(list)
    outline: list[Line] = Factory(list)  # What those lines say, as the catalogue reads it.
    shown: dict[str, Row] = Factory(dict)  # By id, in the order of the text.
    labels: dict[str, str] = Factory(dict)
    with_entry: set[str] = Factory(set)  # Those that have a line of their own.

    def copy(self) -> "_Written":
        return _Written(*map(copy, astuple(self, recurse=False)))


class Page:
    """A context in the making. An entry goes in whole, after its replacements, or not at all."""

    def __init__(self, reader: Reader, zone: tzinfo | None) -> None:
        self._reader = reader
        self._written = _Written(Times(zone))

    @property
    def text(self) -> str:
        """What has been written so far, not yet checked."""
        return "\n".join(self._written.lines)

    @property
    def size(self) -> int:
        return len(self.text)

    @property
    def rows(self) -> list[Row]:
        return list(self._written.shown.values())

    def shows(self, id: str) -> bool:
        return id in self._written.shown

    def add(
        self, entry: Entry, max_chars: int, heading: str = "", longest: int | None = None
    ) -> bool:
        """Whether the page took it, and is still within `max_chars`. `longest` cuts its texts."""
        before = self._written.copy()
        if heading:
            self._written.lines.append(heading)
        for each in (*entry.replacements, entry):
            self._write(each, longest)
        fits = self.size <= max_chars
        if not fits:
            self._written = before
        return fits

    def add_match(self, entry: Entry, max_chars: int, heading: str = "") -> bool:
        """As `add`, but an entry that is too long for any page of this size is cut to fit."""
        if self._adds_nothing(entry):
            return False
        if self.add(entry, max_chars, heading):
            return True
        if Page(self._reader, None).add(entry, max_chars):
            return False
        texts = sum(1 + len(each.against) for each in (*entry.replacements, entry))
        return self.add(entry, max_chars, heading, (max_chars - self.size) // 2 // texts)

    def context(self) -> Context:
        """The finished page. Checking it reads the scope, so the transaction must still be open."""
        enforce(Prompt(self._written.outline, self._reader.rows, self._reader.now))
        refs = {Ref(row.id, row.version): Use.DERIVE in row.consent for row in self.rows}
        return Context(
            text=self.text,
            refs=tuple(refs),
            sources=tuple(ref for ref, may_derive in refs.items() if may_derive),
            not_derivable=tuple(ref for ref, may_derive in refs.items() if not may_derive),
        )

    def _adds_nothing(self, entry: Entry) -> bool:
        """A record that already stands against another comes again only with news of its own."""
        if entry.row.id in self._written.with_entry:
            return True
        rows = (entry.row, *entry.against)
        has_news = entry.more_against or entry.has_changed
        return not has_news and all(row.id in self._written.shown for row in rows)

    def _write(self, entry: Entry, longest: int | None) -> None:
        if self._adds_nothing(entry):
            return
        self._written.with_entry.add(entry.row.id)
        mark = []
        if entry.has_changed:
            labels = ", ".join(self._written.labels[each.row.id] for each in entry.replacements)
            mark = [f"since changed, see {labels}" if labels else "since changed"]
        against = tuple(row.id for row in entry.against)
        self._written.outline.append(
            Line(entry.row.id, bool(mark), against, bool(entry.more_against))
        )
        self._written.lines.append(f"- {self._line(entry.row, mark, longest)}")
        for row in entry.against:
            self._written.lines.append(f"  against: {self._line(row, [], longest)}")
        if entry.more_against:
            rest = "more, not shown here" if entry.against else "not shown here"
            self._written.lines.append(f"  against: {entry.more_against} {rest}")

    def _line(self, row: Row, mark: list[str], longest: int | None) -> str:
        if row.id not in self._written.shown:
            self._written.shown[row.id] = row
            self._written.labels[row.id] = (
                row.id if is_short(row.id) else f"#{len(self._written.shown)}"
            )
        record = cast(Shown, self._reader.record(row))
        return as_line(
            self._written.labels[row.id],
            notes(record, self._written.times) + mark,
            record.text,
            longest,
        )
