"""A write in the making: the scope as it would be, and what the guards have said against it."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any, TypeVar

from attrs import evolve

from ...fsm.guard import Guard, Precondition
from ...fsm.memory.machines import PHASE, TIER
from ...fsm.table import Edge, Table
from ...invariants.catalogue import RANK
from ...invariants.subjects import Step, Taken
from ...models.errors import AlreadyExists, Refused
from ...models.operations import Operation
from ...models.rows import RecordType, Role, Row, Rows
from ...models.states import Invariant
from ..lookup import find

F = TypeVar("F")


def along(machine: Table[Any, F], edge: Edge[Any, F], row: Row) -> Row:
    """The row at the other end of this edge."""
    return evolve(row, **{_field(machine): edge.target})


def _field(machine: Table[Any, Any]) -> str:
    """The field of a row that holds this machine's state."""
    if machine is PHASE:
        return "phase"
    return "tier" if machine is TIER else "status"


class Draft:
    """Reads like `Rows`, with this write's changes laid over what is stored.

    A guard that says no does not raise at once. Several may, and the refusal that is reported is
    the one that comes first in the catalogue, whichever was met first.
    """

    def __init__(self, operation: Operation, stored: Rows, now: int) -> None:
        self.operation = operation
        self.stored = stored
        self.now = now
        self.written: dict[str, Row] = {}  # New latest rows, by id.
        self.replaced: dict[tuple[str, int], Row] = {}  # New earlier versions.
        self.taken: dict[str, list[Taken]] = defaultdict(list)  # The edges that each record took.
        self._relinked: dict[str, set[tuple[Role, str]]] = {}
        self._refusals: list[Refused] = []

    def latest(self, id: str) -> Row | None:
        return self.written.get(id) or self.stored.latest(id)

    def earlier(self, id: str, version: int) -> Row | None:
        return self.replaced.get((id, version)) or self.stored.earlier(id, version)

    def referrers(self, id: str, roles: Collection[Role]) -> list[str]:
        holders = self.stored.referrers(id, roles)
        for holder, links in self._relinked.items():
            if links.isdisjoint((role, id) for role in roles):
                holders = [other for other in holders if other != holder]
            elif holder not in holders:
                holders = [*holders, holder]
        return holders

    def ids(self) -> list[str]:
        return list(dict.fromkeys([*self.stored.ids(), *self.written]))

    def find(self, id: str, *types: RecordType, version: int | None = None) -> Row:
        """`identity` outranks every other refusal, so it is raised at once."""
        return find(self, self.operation.name, id, *types, version=version)

    def claim(self, id: str) -> None:
        """Refuse at once unless this id is free."""
        if self.latest(id) is not None:
            reason = f"the id {id!r} is taken, and ids are never reused"
            raise AlreadyExists(self.operation.name, Invariant.IDENTITY, reason)

    def require(
        self, precondition: Precondition[F], facts: F, id: str, detail: str | None = None
    ) -> None:
        self._refuse(precondition.objections(facts), id, detail)

    def take(self, machine: Table[Any, F], event: str, facts: F, row: Row) -> Row:
        """The row after this event: the only way that a status, phase or tier changes."""
        state = getattr(row, _field(machine))
        outcome = machine.step(state, event, facts)
        if isinstance(outcome, Edge):
            self.taken[row.id].append(Taken(row.id, machine.name, state, event, outcome.target))
            return along(machine, outcome, row)
        self._refuse(outcome.guards, row.id)
        if not outcome.has_edge:
            reason = f"{row.id!r} is {state}, and `{event}` has no edge from there"
            self._refusals.append(Refused(self.operation.name, Invariant.TRANSITION, reason))
        return row

    def raise_if_refused(self) -> None:
        """Raise the refusal that comes first in the catalogue, if there is any."""
        if self._refusals:
            raise min(self._refusals, key=lambda refusal: RANK[refusal.invariant])

    def put(self, row: Row) -> None:
        if row.withheld and row.text is not None:
            row = evolve(row, withheld=False)
        before = self.latest(row.id)
        if row == before:
            return
        self.written[row.id] = row
        if row.links != (before.links if before else ()):
            self._relinked[row.id] = {(link.role, link.id) for link in row.links}

    def put_earlier(self, row: Row) -> None:
        if row != self.earlier(row.id, row.version):
            self.replaced[row.id, row.version] = row

    def steps(self) -> list[Step]:
        """What this write does to each record, for the catalogue to check."""
        return [
            Step(self.operation, self.now, self.stored.latest(id), row, self.taken[id], self)
            for id, row in self.written.items()
        ]

    def _refuse(self, guards: Iterable[Guard[Any]], id: str, detail: str | None = None) -> None:
        """Note a refusal for each of these guards. `detail` says how content misses its form."""
        for guard in guards:
            subject = repr(id) if self.stored.latest(id) else "the new record"
            needs = guard.words[0].lower() + guard.words[1:]
            reason = f"{subject} did not pass guard {guard.name}, which requires that {needs}"
            if guard.remedy:
                reason += f" {guard.remedy}"
            elif detail and guard.invariant == Invariant.REPRESENTATION:
                reason += f" {detail}"
            invariant = Invariant(str(guard.invariant))
            self._refusals.append(Refused(self.operation.name, invariant, reason, guard.name))
