"""Presents rows as records, with the text that the read policy allows."""

from collections.abc import Callable, Iterable
from typing import Any

from ...invariants.neighbours import referring, successor
from ...models.errors import damaged
from ...models.instants import moment, moment_or_none
from ...models.records import Candidate, Observation, Record, Ref, Relation, View
from ...models.rows import SHOWN_TIMES, RecordType, Role, Row, Rows
from ...models.states import Blocked, Form, Kind, Phase, RelationType
from .. import policy

_PHASES = list(Phase)
_COMMON_TIMES = ("recorded_at", "valid_from", "valid_to")


class Reader:
    """One scope at one instant. `vector_of` is given if there is an embedder."""

    def __init__(
        self, rows: Rows, now: int, vector_of: Callable[[str], list[float] | None] | None = None
    ) -> None:
        self.vector_of = vector_of
        self.rows = rows
        self.now = now

    def access(self, row: Row) -> policy.Access:
        """The policy's answer for the latest row of an observation, a view or a candidate."""
        return policy.version_access(row, row, self.now)

    def blocked(self, row: Row) -> tuple[Blocked, ...]:
        """Why the policy withholds the text of any record's latest row."""
        return policy.record_blocked(row, self.rows, self.now)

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
        """`latest` is needed when `row` is an earlier version."""
        latest = latest or row
        blocked = policy.version_access(row, latest, self.now).blocked
        holders = referring(self.rows, [row.id], [Role.MEMBER, Role.PREDECESSOR])
        phases = [holder.phase for holder in holders if holder.usable]
        successors = [holder.id for holder in holders if holder.type == RecordType.OBSERVATION]
        return Observation(
            id=row.id,
            version=row.version,
            kind=Kind(row.kind),
            form=row.form or Form.TEXT,
            status=row.status,
            overtaken=policy.version_is_overtaken(row, latest, self.rows, self.now),
            phase=max(phases, key=_PHASES.index, default=Phase.DISPERSED),
            tier=latest.tier,
            consent=latest.consent,
            derived_from=_refs(row, Role.SOURCE),
            quotes=_refs(row, Role.QUOTE),
            predecessor=min(row.ids(Role.PREDECESSOR), default=None),
            successor=successors[-1] if successors else None,
            label=row.labels() or None,
            **times(row, SHOWN_TIMES),
            **self._text(row, blocked),
        )

    def view(self, row: Row) -> View:
        following = successor(self.rows, row.id) if row.has_successor else None
        return View(
            id=row.id,
            kind=row.kind,
            status=row.status,
            overtaken=policy.is_overtaken(row, self.now),
            successor=following.id if following else None,
            sources=_refs(row, Role.SOURCE),
            predecessor=min(row.ids(Role.PREDECESSOR), default=None),
            consent=row.consent,
            **times(row),
            **self._text(row, self.blocked(row)),
        )

    def candidate(self, row: Row, version: int) -> Candidate:
        # Reopening dropped everything that an earlier crystallization said.
        kept = version == row.version
        return Candidate(
            id=row.id,
            version=version,
            status=row.status,
            overtaken=kept and policy.is_overtaken(row, self.now),
            phase=row.phase,
            tier=row.tier,
            members=_refs(row, Role.MEMBER) if kept else (),
            evidence=_refs(row, Role.EVIDENCE) if kept else (),
            counterevidence=_refs(row, Role.COUNTEREVIDENCE) if kept else (),
            rejected_by=next(iter(_refs(row, Role.REJECTED_BY)), None),
            consent=row.consent,
            **times(row),
            **self._text(row, policy.candidate_blocked(row, version, self.now)),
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
        if blocked:
            return {"blocked": blocked}
        return row.fields() | {"blocked": ()}


class Discloser(Reader):
    """The one way past the policy: all stored text, beside the reasons that would block it."""

    def stored(self, latest: Row) -> list[Record]:
        return [self.record(latest, row.version) for row in self.versions(latest) if row.text]

    def _text(self, row: Row, blocked: tuple[Blocked, ...]) -> dict[str, Any]:
        return row.fields() | {"blocked": blocked}


def times(row: Row, names: Iterable[str] = _COMMON_TIMES) -> dict[str, Any]:
    """These instants of a row, as datetimes by name."""
    return {name: moment_or_none(getattr(row, name)) for name in names}


def _refs(row: Row, role: Role) -> tuple[Ref, ...]:
    return tuple(Ref(link.id, link.version) for link in row.links if link.role == role)
