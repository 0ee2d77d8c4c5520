"""What must stand beside a record in a prompt: what speaks against it, and what has replaced it."""

from collections.abc import Hashable, Iterable, Sequence

import msgspec
from attrs import evolve, frozen

from ...invariants.neighbours import existing, opponents, successor
from ...models.rows import RecordType, Role, Row, Rows, is_late
from ..policy import changed_facts, is_turn, may_be_in_prompt
from ..text.records import MAIN_FIELD

_MOST_AGAINST = 5


@frozen
class Entry:
    row: Row
    against: tuple[Row, ...]
    more_against: int  # How many others stand against it, and are not shown.
    has_changed: bool = False  # A fact that was drawn from it has since changed.
    replacements: tuple["Entry", ...] = ()  # What holds now instead. These go before it.


def repeat_key(row: Row) -> Hashable:
    """Equal for records in which the same origin says the same thing."""
    fields = row.fields()
    said = fields.get(MAIN_FIELD[row.type])
    text = said if isinstance(said, str) else msgspec.json.encode(said).decode()
    origin = fields.get("speaker") or fields.get("observer") or fields.get("source")
    return row.type, row.kind, origin, " ".join(text.casefold().split())


class Entries:
    """Makes the entries of one prompt. Hits share much of what is under them, so it remembers."""

    def __init__(self, rows: Rows, now: int) -> None:
        self._rows = rows
        self._now = now
        self._opponents: dict[str, set[str]] = {}
        self._changed_facts: dict[str, list[Row]] = {}

    def of(self, repeats: Sequence[Row], is_recent: bool = False) -> Entry | None:
        """One entry for records that say the same, oldest first. `None` if it must be left out.

        `is_recent` is for a conversation's last turns, among which a gap would confuse.
        """
        newest = max(reversed(repeats), key=lambda row: row.occurred_at or 0)
        if not may_be_in_prompt(newest, self._now):
            return None
        present = {each.id: each for each in map(self._replacement, self._changes(repeats))}
        shown = [each for each in present.values() if self._stands_alone(each)]
        unshown = [each for each in present.values() if each not in shown]
        # A reply that was written after a fact ended, as in "glad that the cold is gone", is news.
        came_later = is_recent and all(is_late(e.valid_to, newest.recorded_at - 1) for e in unshown)
        is_later_reply = came_later and not changed_facts(newest, self._rows, self._now)
        # A summary covers much else, so one fact that has ended does not cost the whole of it.
        if unshown and newest.type != RecordType.VIEW and not is_later_reply:
            return None
        return evolve(
            self._with_doubts(newest, repeats),
            has_changed=bool(present),
            replacements=tuple(self._with_doubts(each, [each]) for each in shown),
        )

    def _with_doubts(self, row: Row, repeats: Sequence[Row]) -> Entry:
        ids: set[str] = set()
        for each in self._reached(repeats, Role.SOURCE, Role.EVIDENCE):
            if each.id not in self._opponents:
                self._opponents[each.id] = opponents(self._rows, each.id)
            ids |= self._opponents[each.id] | each.ids(Role.COUNTEREVIDENCE)
        others = existing(self._rows, sorted(ids - {each.id for each in repeats}))
        standing = [each for each in others if each.usable]
        shown = [each for each in standing if self._stands_alone(each)][:_MOST_AGAINST]
        return Entry(row, tuple(shown), len(standing) - len(shown))

    def _stands_alone(self, row: Row) -> bool:
        """Whether it can be shown beside another record, with nothing before it and no mark."""
        return may_be_in_prompt(row, self._now) and not self._changes([row])

    def _changes(self, rows: Iterable[Row]) -> list[Row]:
        """The changed facts drawn from these turns, or from the turns that they repeat."""
        turns = []
        for row in rows:
            is_view = row.type == RecordType.VIEW
            turns += existing(self._rows, sorted(row.ids(Role.SOURCE))) if is_view else [row]
        seen = {turn.id for turn in turns}
        found = []
        for turn in turns:
            if not is_turn(turn):
                continue
            if turn.id not in self._changed_facts:
                self._changed_facts[turn.id] = changed_facts(turn, self._rows, self._now)
            found += self._changed_facts[turn.id]
            quoted = sorted(turn.ids(Role.QUOTE) - seen)
            seen.update(quoted)
            turns += existing(self._rows, quoted)
        return found

    def _replacement(self, fact: Row) -> Row:
        """What holds now in its place. If nothing does, this is the last that did."""
        seen = {fact.id}
        while fact.has_successor and (not fact.usable or is_late(fact.valid_to, self._now)):
            following = successor(self._rows, fact.id)
            if following is None or following.id in seen:
                break
            fact = following
            seen.add(fact.id)
        return fact

    def _reached(self, start: Sequence[Row], *roles: Role) -> list[Row]:
        """These records, and all that their links in these roles lead to."""
        met, seen = list(start), {row.id for row in start}
        for row in met:
            unseen = row.ids(*roles) - seen
            seen |= unseen
            met += existing(self._rows, unseen)
        return met
