"""One scope as a value, so that a search can remember it."""

from collections.abc import Collection
from typing import NamedTuple

from attrs import evolve

from ....invariants.neighbours import existing
from ....memory.decide.draft import Draft
from ....models.rows import Role, Row


class State(NamedTuple):
    now: int
    latest: frozenset[Row] = frozenset()
    earlier: frozenset[Row] = frozenset()


class World:
    """A `State` that reads like `Rows`."""

    def __init__(self, state: State) -> None:
        self.state = state
        self.rows = {row.id: row for row in sorted(state.latest, key=lambda row: row.id)}
        self._earlier = {(row.id, row.version): row for row in state.earlier}
        self._links: dict[str, list[tuple[Role, str]]] = {}
        for row in self.rows.values():
            for link in row.links:
                self._links.setdefault(link.id, []).append((link.role, row.id))

    def latest(self, id: str) -> Row | None:
        return self.rows.get(id)

    def earlier(self, id: str, version: int) -> Row | None:
        return self._earlier.get((id, version))

    def referrers(self, id: str, roles: Collection[Role]) -> list[str]:
        holders = (holder for role, holder in self._links.get(id, ()) if role in roles)
        return list(dict.fromkeys(holders))

    def ids(self) -> list[str]:
        return list(self.rows)

    def near(self, ids: Collection[str]) -> set[str]:
        """These records, those that they link to, and those that link to them."""
        found = set(ids)
        for id in ids:
            found.update(holder for _, holder in self._links.get(id, ()))
            if row := self.rows.get(id):
                found.update(link.id for link in row.links)
        return found

    def crossing(self, now: int) -> frozenset[str]:
        """The records that enter or leave their windows if the clock goes to this instant."""
        return frozenset(
            id
            for id, row in self.rows.items()
            if row.in_window(now) != row.in_window(self.state.now)
        )


class Change(NamedTuple):
    """What a write does to any state in which it reads the same."""

    old_latest: frozenset[Row]
    new_latest: frozenset[Row]
    old_earlier: frozenset[Row]
    new_earlier: frozenset[Row]
    records: frozenset[str]  # Those that it writes, or makes a link to.

    def applied_to(self, state: State) -> State:
        latest = (state.latest - self.old_latest) | self.new_latest
        if not self.new_earlier:
            return State(state.now, latest, state.earlier)
        return State(state.now, latest, (state.earlier - self.old_earlier) | self.new_earlier)


class Changes:
    """Makes changes from drafts. Rows that are equal become one object, as `memo.py` needs."""

    def __init__(self, notes_dispersal: bool) -> None:
        """Without `notes_dispersal`, states that differ only in `was_dispersed` count as one."""
        self._notes_dispersal = notes_dispersal
        self._kept: dict[Row, Row] = {}

    def of(self, draft: Draft) -> Change:
        old = existing(draft.stored, draft.written)
        old_earlier = (draft.stored.earlier(*version) for version in draft.replaced)
        records = set(draft.written)
        for id, row in draft.written.items():
            before = draft.stored.latest(id)
            records.update(link.id for link in row.links if not before or link not in before.links)
        return Change(
            frozenset(old),
            frozenset(map(self._as_kept, draft.written.values())),
            frozenset(filter(None, old_earlier)),
            frozenset(map(self._as_kept, draft.replaced.values())),
            frozenset(records),
        )

    def _as_kept(self, row: Row) -> Row:
        kept = self._kept.get(row)
        if kept is None:
            plain = _undated(row)
            if plain.was_dispersed and not self._notes_dispersal:
                plain = evolve(plain, was_dispersed=False)
            kept = self._kept[row] = self._kept.setdefault(plain, plain)
        return kept


def _undated(row: Row) -> Row:
    """States that differ only in when things were written count as one."""
    if not (row.recorded_at or row.touched_at):
        return row
    occurred_at = None if row.occurred_at is None else 0  # Only an observation has one.
    return evolve(row, recorded_at=0, touched_at=0, occurred_at=occurred_at)
