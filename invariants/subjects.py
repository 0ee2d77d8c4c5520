"""The things that an invariant's predicates are asked about."""

from collections.abc import Collection, Container, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from attrs import frozen

from ..models.operations import Operation
from ..models.rows import Link, Row, Rows
from ..models.states import Status, Tier, Use
from .preconditions import NEW_VERSION, claims


class Taken(NamedTuple):
    """A declared edge that one record took."""

    id: str
    machine: str
    source: str
    event: str
    target: str


@frozen
class Stored:
    """A record's latest row, among all the others."""

    row: Row
    rows: Rows

    @cached_property
    def objections(self) -> set[str | None]:
        """The invariants under which this observation could not be written now."""
        facts = claims(self.row, self.row.fields())
        return {guard.invariant for guard in NEW_VERSION.objections(facts)}


@frozen
class Replaced:
    """An earlier version, beside the latest."""

    earlier: Row
    latest: Row


@frozen
class Linked:
    """One link: `holder` points at `target`."""

    holder: Row
    link: Link
    target: Row


@frozen
class Step:
    """What one write did to one record. `rows` is the scope after the write."""

    operation: Operation
    now: int
    before: Row | None
    after: Row
    taken: Collection[Taken]
    rows: Rows


@frozen
class Read:
    """What the read policy answered about a record in this state."""

    status: Status
    tier: Tier
    consent: Container[Use]
    valid_from: int | None
    valid_to: int | None
    now: int
    shown: bool
    found: bool


class Line(NamedTuple):
    """One record in a prompt, and the ids that are shown against it."""

    id: str
    is_marked: bool  # It says that a fact drawn from it has since changed.
    against: tuple[str, ...]
    has_more_against: bool  # It says that not all of those are shown.


@frozen
class Prompt:
    """The lines of a context, in order, and the scope that it was made from."""

    lines: Sequence[Line]
    rows: Rows
    now: int


@frozen
class Call:
    """Snapshots around one call: of its own scope, and of the others."""

    failed: bool
    own_before: Any
    own_after: Any
    others_before: Any
    others_after: Any
