"""What callers get back. Text fields are `None` whenever `blocked` is not empty."""

from datetime import datetime
from typing import Any, NamedTuple, TypeAlias, cast

from attrs import frozen

from .states import Blocked, Erasure, Form, Kind, Phase, RelationType, Status, Tier, Use

# A record's main text, or `None` if that is withheld.
Text: TypeAlias = str | dict[str, Any] | list[Any] | None


class Ref(NamedTuple):
    """One version of one record.

    Attributes:
        id: The record.
        version: Counted from 1.
    """

    id: str
    version: int


@frozen(kw_only=True)
class Observation:
    """One version of something seen, said or inferred: the record of truth.

    Attributes:
        id: Its name in this scope, for good.
        version: 1 at first, and one more for each correction.
        kind: How it came to be known.
        form: The shape of its content.
        content: Text, or a JSON object.
        status: Whether this version still stands.
        phase: The highest phase among the live candidates that hold it.
        tier: Where it is kept.
        blocked: Why its text is withheld. Empty if it is not.
        overtaken: Whether it repeats, at any distance, something since corrected, ended or gone
            stale. It stays on record, and is left out of a context.
        speaker: Who said it. A self-report needs one.
        observer: Who or what noticed it. A recognizer candidate needs one.
        source: Where it came from, such as a form or a file.
        material: The `locator`, `media_type` and `sha256` of the bytes that it is about.
        confidence: From 0 to 1. A recognizer candidate needs one.
        uncertainty: Doubt, in words. An inference needs this or a confidence.
        alternatives: Other readings, as JSON values.
        thread: Its conversation.
        group: The name of the group that `observe_group` wrote it in.
        position: Its place in that group, from 0.
        key: Your own name for it, for `keyed`. Unlike an id, it is erased with the text.
        searchable: The keys of structured content that search reads; by default, all. An empty list
            keeps it out of search.
        metadata: Any JSON object of your own.
        consent: What it may be used for.
        occurred_at: When it happened; by default, when it was recorded.
        ended_at: When it stopped happening.
        recorded_at: When this version was written.
        valid_from: When it starts to be served.
        valid_to: When it stops being served.
        derived_from: What an inference was drawn from. It is invalidated when one of those changes.
        quotes: The records whose text it repeats. It is overtaken when one of them changes, and is
            forgotten with them.
        predecessor: The observation that it took over from, by `update` or `replaces`.
        successor: The observation that took over from it.
        label: A JSON object of your own that is always shown, never changes, and outlives
            forgetting.
    """

    id: str
    version: int
    kind: Kind
    form: Form
    content: Any = None
    status: Status
    phase: Phase
    tier: Tier
    blocked: tuple[Blocked, ...]
    overtaken: bool = False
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

    @property
    def text(self) -> Text:
        """Its content."""
        return cast(Text, self.content)


@frozen(kw_only=True)
class View:
    """Something replaceable, made from pinned versions, that goes stale with them.

    Attributes:
        id: Its name in this scope, for good.
        version: Always 1.
        kind: What sort of view it is, such as `summary`.
        body: Text, a JSON object or a list.
        status: `fresh`, or `stale` for good.
        blocked: Why its text is withheld. Empty if it is not.
        overtaken: Whether it is made from something that is overtaken, as an `Observation` can be.
        sources: The versions that it was made from.
        predecessor: The view that it replaces.
        successor: The view that replaces it, and so takes it out of search.
        loss: What it leaves out.
        thread: Its conversation.
        metadata: Any JSON object of your own.
        consent: The uses that all its sources consent to.
        recorded_at: When it was written.
        valid_from: The latest start among its sources' windows.
        valid_to: The earliest end among its sources' windows.
    """

    id: str
    version: int = 1
    kind: str
    body: Any = None
    status: Status
    blocked: tuple[Blocked, ...]
    overtaken: bool = False
    sources: tuple[Ref, ...]
    predecessor: str | None = None
    successor: str | None = None
    loss: str | None = None
    thread: str | None = None
    metadata: dict[str, Any] | None = None
    consent: frozenset[Use]
    recorded_at: datetime
    valid_from: datetime | None
    valid_to: datetime | None

    @property
    def text(self) -> Text:
        """Its body."""
        return cast(Text, self.body)


@frozen(kw_only=True)
class Candidate:
    """Observations on their way to an insight. Crystallized means stated, never true.

    Attributes:
        id: Its name in this scope, for good.
        version: One more each time that it is crystallized again.
        statement: The insight, once it is crystallized.
        status: Whether it still stands.
        phase: How far it has formed.
        tier: Where it is kept.
        blocked: Why its text is withheld. Empty if it is not.
        overtaken: Whether it is made from something that is overtaken, as an `Observation` can be.
        members: The observations that it gathers.
        cue: What brought them together.
        evidence: The members that support the statement.
        counterevidence: The observations that speak against it.
        uncertainty: How unsure the statement is.
        falsifiers: What would show it wrong.
        measurements: A JSON object that was kept with the statement.
        rejected_by: The self-report in which the user rejected it.
        consent: The uses that all its members consent to, less any of `retrieve`, `present` and
            `share` that its counterevidence lacks.
        recorded_at: When it was first assembled.
        valid_from: The latest start among its members' windows.
        valid_to: The earliest end among its members' windows.
    """

    id: str
    version: int
    statement: str | None = None
    status: Status
    phase: Phase
    tier: Tier
    blocked: tuple[Blocked, ...]
    overtaken: bool = False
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

    @property
    def text(self) -> str | None:
        """Its statement or, until it has one, its cue."""
        return self.cue if self.statement is None else self.statement


@frozen(kw_only=True)
class Relation:
    """A typed link between two observations, whatever their versions.

    Attributes:
        id: Its name in this scope, for good.
        version: Always 1.
        type: How the two bear on each other.
        a: The id of one observation.
        b: The id of the other.
        note: Text about the tie, until either end is corrected or forgotten.
        blocked: Why the note is withheld. It needs both ends to be readable.
        recorded_at: When it was written.
    """

    id: str
    version: int = 1
    type: RelationType
    a: str
    b: str
    note: str | None = None
    blocked: tuple[Blocked, ...]
    recorded_at: datetime

    @property
    def text(self) -> str | None:
        """Its note."""
        return self.note


Record: TypeAlias = Observation | View | Candidate | Relation


@frozen(kw_only=True)
class Receipt:
    """What a write did besides the obvious.

    Attributes:
        version: After a correction, the new version.
        changed: The ids of the other records whose status changed, or of those that moved.
        erasure: After forgetting, how far the text has left the storage.
        remaining: After forgetting, the ids of the records that stay and may say the same:
            predecessors, successors, sources, and those that repeat its distinctive words.
        unsearched: How many records were not looked at for `remaining`, since there were too many.
            `mentions` reads them all.
    """

    version: int | None = None
    changed: tuple[str, ...] = ()
    erasure: Erasure | None = None
    remaining: tuple[str, ...] = ()
    unsearched: int = 0


@frozen(kw_only=True)
class Hit:
    """A search result. `text` is the content, body or statement.

    Attributes:
        id: The record's id.
        version: The version that matched.
        score: It orders one search's hits, and means nothing beyond that.
        text: `None` if the record does not consent to `present`, or is cold.
        record: The whole record.
    """

    id: str
    version: int
    score: float
    text: Text
    record: Observation | View | Candidate


@frozen(kw_only=True)
class Trace:
    """What a record rests on, or what stands in the way of showing that.

    Attributes:
        usable: Whether the record and all its evidence can be read.
        reasons: If not, each id that is blocked, and why.
        evidence: The observations under it, at any distance.
        counterevidence: The observations that speak against it or its evidence.
    """

    usable: bool
    reasons: tuple[str, ...] = ()
    evidence: tuple[Observation, ...] = ()
    counterevidence: tuple[Observation, ...] = ()


@frozen(kw_only=True)
class Connections:
    """Where a record's text may have come from, and where it may have gone, at any distance.

    Attributes:
        drawn_from: The records whose text it may repeat.
        dependents: The records that forgetting it would reach.
    """

    drawn_from: tuple[Record, ...]
    dependents: tuple[Record, ...]


@frozen(kw_only=True)
class Context:
    """Text for a prompt. Give `refs` to `quotes`, or `sources` to `derive`.

    Attributes:
        text: A line for each record.
        refs: Every version that the text shows. A line marked `[#3]` shows the third.
        sources: Those that consent to `derive`.
        not_derivable: Those that do not.
    """

    text: str
    refs: tuple[Ref, ...]
    sources: tuple[Ref, ...]
    not_derivable: tuple[Ref, ...]

    def __str__(self) -> str:
        return self.text


@frozen(kw_only=True)
class Outdated:
    """Something to make again from `sources`, once the ids in `waiting` have been.

    Attributes:
        record: The view or inference that has ended, or is overtaken.
        sources: Its sources that survive, or what has taken over from them.
        waiting: The ids of its sources that are outdated themselves.
    """

    record: Record
    sources: tuple[Record, ...]
    waiting: tuple[str, ...]


@frozen(kw_only=True)
class Backlog:
    """How many searchable records have no vector, and how many have another embedder's.

    Attributes:
        missing: How many have no vector.
        outdated: How many have only another embedder's.
    """

    missing: int = 0
    outdated: int = 0

    def __bool__(self) -> bool:
        return bool(self.missing or self.outdated)


class Choice(NamedTuple):
    """Why `gather` took an observation, or left it out."""

    id: str
    reason: str


class Proposal(NamedTuple):
    """A search found it, and nothing ties it to the cue."""

    id: str
    score: float


@frozen(kw_only=True)
class Gathering:
    """What a cue brought together. `candidate` is `None` if too few were tied to it.

    Attributes:
        candidate: What was assembled.
        chosen: Each observation that was fit to be a member, by `id`, with the `reason`.
        left_out: Each tied observation that was not, by `id`, with the `reason`.
        proposals: What a search found besides, by `id`, with its `score`.
    """

    candidate: Candidate | None
    chosen: tuple[Choice, ...]
    left_out: tuple[Choice, ...]
    proposals: tuple[Proposal, ...] = ()


@frozen(kw_only=True)
class AuditEntry:
    """That something happened, and to which ids. It never holds text.

    Attributes:
        op: The name of the call.
        at: When it was made.
        ids: The records that it named or changed.
    """

    op: str
    at: datetime
    ids: tuple[str, ...]
