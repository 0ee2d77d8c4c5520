"""Presents rows as records."""

from collections.abc import Callable, Iterable
from typing import Any

from ...invariants.neighbours import existing, referring
from ...models.errors import damaged
from ...models.instants import moment, moment_or_none
from ...models.records import Candidate, Observation, Record, Ref, Relation, View
from ...models.rows import RecordType, Role, Row, Rows
from ...models.states import Blocked, Form, Kind, Phase, RelationType
from ..policy import Access, access

_PHASES = list(Phase)


def in_order(reasons: Iterable[Blocked]) -> tuple[Blocked, ...]:
    found = set(reasons)
    return tuple(reason for reason in Blocked if reason in found) if found else ()


class Reader:
    """One scope at one instant. `vector_of` is given if there is an embedder."""

    def __init__(
        self, rows: Rows, now: int, vector_of: Callable[[str], list[float] | None] | None = None
    ) -> None:
        self.vector_of = vector_of
        self.rows = rows
        self.now = now

    def access(self, row: Row, latest: Row | None = None) -> Access:
        """`latest` is needed when `row` is an earlier version."""
        latest = latest or row
        # An invalidated inference's earlier versions came from the same sources.
        status = row.status if latest.usable else latest.status
        window = (row.valid_from, row.valid_to)
        return access(status, latest.tier, latest.consent, *window, self.now, row.withheld)

    def blocked(self, row: Row) -> tuple[Blocked, ...]:
        """Of any type of record. A relation's note needs both ends to be readable."""
        if row.type != RecordType.RELATION:
            return self.access(row).blocked
        if row.forgotten:
            return (Blocked.FORGOTTEN,)
        ends = existing(self.rows, row.ids(Role.END))
        return in_order(reason for end in ends for reason in self.access(end).blocked)

    def versions(self, latest: Row) -> list[Row]:
        """Every version that is stored, oldest first."""
        earlier = (self.rows.earlier(latest.id, number) for number in range(1, latest.version))
        return [*filter(None, earlier), latest]

    def record(self, latest: Row, version: int | None = None) -> Record:
        try:
            return self._record(latest, version or latest.version)
        except (TypeError, ValueError, OverflowError) as error:
            raise damaged(latest.id) from error

    def _record(self, latest: Row, version: int) -> Record:
        if latest.type == RecordType.OBSERVATION:
            earlier = self.rows.earlier(latest.id, version) if version < latest.version else None
            return self.observation(earlier or latest, latest)
        if latest.type == RecordType.CANDIDATE:
            return self.candidate(latest, version)
        return self.view(latest) if latest.type == RecordType.VIEW else self.relation(latest)

    def history(self, latest: Row) -> list[Record]:
        return [self.record(latest, number) for number in range(1, latest.version + 1)]

    def observation(self, row: Row, latest: Row | None = None) -> Observation:
        latest = latest or row
        blocked = self.access(row, latest).blocked
        holders = referring(self.rows, [row.id], [Role.MEMBER, Role.PREDECESSOR])
        phases = [holder.phase for holder in holders if holder.usable]
        successors = [holder.id for holder in holders if holder.type == RecordType.OBSERVATION]
        return Observation(
            id=row.id,
            version=row.version,
            kind=Kind(row.kind),
            form=row.form or Form.TEXT,
            status=row.status,
            phase=max(phases, key=_PHASES.index, default=Phase.DISPERSED),
            tier=latest.tier,
            consent=latest.consent,
            occurred_at=moment(row.occurred_at or 0),
            ended_at=moment_or_none(row.ended_at),
            derived_from=_refs(row, Role.SOURCE),
            quotes=_refs(row, Role.QUOTE),
            predecessor=min(row.ids(Role.PREDECESSOR), default=None),
            successor=successors[-1] if successors else None,
            label=row.labels() or None,
            **times(row),
            **self._text(row, blocked),
        )

    def view(self, row: Row) -> View:
        return View(
            id=row.id,
            kind=row.kind,
            status=row.status,
            sources=_refs(row, Role.SOURCE),
            predecessor=min(row.ids(Role.PREDECESSOR), default=None),
            consent=row.consent,
            **times(row),
            **self._text(row, self.access(row).blocked),
        )

    def candidate(self, row: Row, version: int) -> Candidate:
        blocked = self.access(row).blocked
        # Reopening dropped everything that an earlier crystallization said.
        kept = version == row.version
        return Candidate(
            id=row.id,
            version=version,
            status=row.status,
            phase=row.phase,
            tier=row.tier,
            members=_refs(row, Role.MEMBER) if kept else (),
            evidence=_refs(row, Role.EVIDENCE) if kept else (),
            counterevidence=_refs(row, Role.COUNTEREVIDENCE) if kept else (),
            rejected_by=next(iter(_refs(row, Role.REJECTED_BY)), None),
            consent=row.consent,
            **times(row),
            **self._text(row, blocked if kept else in_order([*blocked, Blocked.STALE])),
        )

    def relation(self, row: Row) -> Relation:
        a, b = row.linked(Role.END)
        return Relation(
            id=row.id,
            type=RelationType(row.kind),
            a=a.id,
            b=b.id,
            recorded_at=moment(row.recorded_at),
            **self._text(row, self.blocked(row)),
        )

    def _text(self, row: Row, blocked: tuple[Blocked, ...]) -> dict[str, Any]:
        return {"blocked": blocked} if blocked else row.fields() | {"blocked": ()}


class Discloser(Reader):
    """The one way past the policy: all stored text, beside the reasons that would block it."""

    def stored(self, latest: Row) -> list[Record]:
        return [self.record(latest, row.version) for row in self.versions(latest) if row.text]

    def _text(self, row: Row, blocked: tuple[Blocked, ...]) -> dict[str, Any]:
        return row.fields() | {"blocked": blocked}


def times(row: Row) -> dict[str, Any]:
    return {
        "recorded_at": moment(row.recorded_at),
        "valid_from": moment_or_none(row.valid_from),
        "valid_to": moment_or_none(row.valid_to),
    }


def _refs(row: Row, role: Role) -> tuple[Ref, ...]:
    return tuple(Ref(link.id, link.version) for link in row.links if link.role == role)
