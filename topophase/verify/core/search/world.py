"""One scope as a value, so that a search can remember it."""

from collections.abc import Collection
from typing import NamedTuple

from attrs import evolve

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

    def after(self, draft: Draft, notes_dispersal: bool) -> State:
        """Without `notes_dispersal`, states that differ only in `was_dispersed` count as one."""
        latest = dict(self.rows)
        for id, row in draft.written.items():
            if row.was_dispersed and not notes_dispersal:
                row = evolve(row, was_dispersed=False)
            latest[id] = _undated(row)
        earlier = self._earlier | draft.replaced
        return State(self.state.now, frozenset(latest.values()), frozenset(earlier.values()))


def _undated(row: Row) -> Row:
    """States that differ only in when things were written count as one."""
    if not (row.recorded_at or row.touched_at):
        return row
    occurred_at = None if row.occurred_at is None else 0  # Only an observation has one.
    return evolve(row, recorded_at=0, touched_at=0, occurred_at=occurred_at)
