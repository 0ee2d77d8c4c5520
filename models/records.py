"""What callers get back. Text fields are `None` whenever `blocked` is not empty."""

from datetime import datetime
from typing import Any, NamedTuple, TypeAlias

from attrs import frozen

from .states import Blocked, Erasure, Form, Kind, Phase, RelationType, Status, Tier, Use


class Ref(NamedTuple):
    """One version of one record."""

    id: str
    version: int


@frozen(kw_only=True)
class Observation:
    """One version of something seen, said or inferred: the record of truth."""

    id: str
    version: int
    kind: Kind
    form: Form
    content: Any = None
    status: Status
    phase: Phase
    tier: Tier
    blocked: tuple[Blocked, ...]
    speaker: str | None = None
    observer: str | None = None
    source: str | None = None
    material: dict[str, str] | None = None
    confidence: float | None = None
    uncertainty: str | None = None
    alternatives: list[Any] | None = None
    thread: str | None = None
    group: str | None = None
    position: int | None = None
    key: str | None = None
    searchable: list[str] | None = None
    metadata: dict[str, Any] | None = None
    consent: frozenset[Use]
    occurred_at: datetime
    ended_at: datetime | None
    recorded_at: datetime
    valid_from: datetime | None
    valid_to: datetime | None
    derived_from: tuple[Ref, ...]
    quotes: tuple[Ref, ...]
    predecessor: str | None = None
    successor: str | None = None
    label: dict[str, Any] | None = None


@frozen(kw_only=True)
class View:
    """Something replaceable, made from pinned versions, that goes stale with them."""

    id: str
    version: int = 1
    kind: str
    body: Any = None
    status: Status
    blocked: tuple[Blocked, ...]
    sources: tuple[Ref, ...]
    predecessor: str | None = None
    loss: str | None = None
    thread: str | None = None
    metadata: dict[str, Any] | None = None
    consent: frozenset[Use]
    recorded_at: datetime
    valid_from: datetime | None
    valid_to: datetime | None


@frozen(kw_only=True)
class Candidate:
    """Observations on their way to an insight. Crystallized means stated, never true."""

    id: str
    version: int
    statement: str | None = None
    status: Status
    phase: Phase
    tier: Tier
    blocked: tuple[Blocked, ...]
    members: tuple[Ref, ...]
    cue: str | None = None
    evidence: tuple[Ref, ...]
    counterevidence: tuple[Ref, ...]
    uncertainty: str | None = None
    falsifiers: list[str] | None = None
    measurements: dict[str, Any] | None = None
    rejected_by: Ref | None
    consent: frozenset[Use]
    recorded_at: datetime
    valid_from: datetime | None
    valid_to: datetime | None


@frozen(kw_only=True)
class Relation:
    """A typed link between two observations, whatever their versions."""

    id: str
    version: int = 1
    type: RelationType
    a: str
    b: str
    note: str | None = None
    blocked: tuple[Blocked, ...]
    recorded_at: datetime


Record: TypeAlias = Observation | View | Candidate | Relation


@frozen(kw_only=True)
class Receipt:
    """What a write did besides the obvious."""

    version: int | None = None
    changed: tuple[str, ...] = ()
    erasure: Erasure | None = None


@frozen(kw_only=True)
class Hit:
    """A search result. `text` is the content, body or statement."""

    id: str
    version: int
    score: float
    text: Any
    record: Observation | View | Candidate


@frozen(kw_only=True)
class Trace:
    """What a record rests on, or what stands in the way of showing that."""

    usable: bool
    reasons: tuple[str, ...] = ()
    evidence: tuple[Observation, ...] = ()
    counterevidence: tuple[Observation, ...] = ()


@frozen(kw_only=True)
class Connections:
    """Where a record's text may have come from, and where it may have gone, at any distance."""

    drawn_from: tuple[Record, ...]
    dependents: tuple[Record, ...]


@frozen(kw_only=True)
class Context:
    """Text for a prompt. Give `refs` to `quotes`, or `sources` to `derive`."""

    text: str
    refs: tuple[Ref, ...]
    sources: tuple[Ref, ...]
    not_derivable: tuple[Ref, ...]

    def __str__(self) -> str:
        return self.text


@frozen(kw_only=True)
class Outdated:
    """Something to make again from `sources`, once the ids in `waiting` have been."""

    record: Record
    sources: tuple[Record, ...]
    waiting: tuple[str, ...]


@frozen(kw_only=True)
class Backlog:
    """How many searchable records have no vector, and how many have another embedder's."""

    missing: int = 0
    outdated: int = 0

    def __bool__(self) -> bool:
        return bool(self.missing or self.outdated)


class Choice(NamedTuple):
    id: str
    reason: str


class Proposal(NamedTuple):
    """A search found it, and nothing ties it to the cue."""

    id: str
    score: float


@frozen(kw_only=True)
class Gathering:
    """What a cue brought together. `candidate` is `None` if too few were tied to it."""

    candidate: Candidate | None
    chosen: tuple[Choice, ...]
    left_out: tuple[Choice, ...]
    proposals: tuple[Proposal, ...] = ()


@frozen(kw_only=True)
class AuditEntry:
    """That something happened, and to which ids. It never holds text."""

    op: str
    at: datetime
    ids: tuple[str, ...]
