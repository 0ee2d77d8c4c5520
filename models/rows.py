"""The one shape in which every record is decided on and stored.

All of a record's text is the single value `Row.text`, so withholding or erasing it cannot miss a
field. Rows are hashable, so a set of them is a state that exhaustive search can remember.
"""

import sys
from collections.abc import Collection, Mapping
from enum import StrEnum
from typing import Any, NamedTuple, Protocol

import msgspec
from attrs import frozen

from .states import ALL_USES, Form, Phase, Status, Tier, Use


class RecordType(StrEnum):
    OBSERVATION = "observation"
    VIEW = "view"
    CANDIDATE = "candidate"
    RELATION = "relation"


class Role(StrEnum):
    """Why one record points at another."""

    SOURCE = "source"
    MEMBER = "member"
    EVIDENCE = "evidence"
    COUNTEREVIDENCE = "counterevidence"
    QUOTE = "quote"
    END = "end"
    REJECTED_BY = "rejected_by"
    # What this record took over from. No text comes this way.
    PREDECESSOR = "predecessor"
    # A member that a source candidate had. It holds even after the candidate lets go of it.
    BASIS = "basis"
    # Text may have come this way though no field says so, as with an earlier version's quote.
    ECHO = "echo"


# Staleness travels along the first set of roles, being overtaken along the second, and forgetting
# along the third.
DEPENDENCE = frozenset({Role.SOURCE, Role.MEMBER, Role.BASIS})
REPEATS = DEPENDENCE | {Role.QUOTE}
CARRIES_TEXT = REPEATS | {Role.COUNTEREVIDENCE, Role.ECHO}
# The uses by which text leaves the store. Losing one goes as far as forgetting would.
SERVING = frozenset({Use.RETRIEVE, Use.PRESENT, Use.SHARE})
ALWAYS = -(2**62)  # An instant before every other.
# The instants in a row: those that an observation shows, those of them that a caller can give,
# and all of them.
SHOWN_TIMES = ("occurred_at", "ended_at", "recorded_at", "valid_from", "valid_to")
GIVEN_TIMES = tuple(name for name in SHOWN_TIMES if name != "recorded_at")
TIMES = (*SHOWN_TIMES, "touched_at")
USABLE = frozenset({Status.CURRENT, Status.LIVE, Status.FRESH})


class Link(NamedTuple):
    role: Role
    id: str
    version: int


@frozen
class Row:
    """One version of a record. Instants are microseconds since 1970, UTC.

    Tier and consent belong to the id, so only the latest row's count. Only a candidate stores
    its phase; an observation's is worked out from the candidates that hold it.
    """

    id: str
    type: RecordType
    status: Status
    recorded_at: int
    touched_at: int  # When it was last written or moved, which is what `rebalance` goes by.
    text: str | None
    version: int = 1
    kind: str = ""
    form: Form | None = None
    phase: Phase = Phase.DISPERSED
    tier: Tier = Tier.HOT
    consent: frozenset[Use] = ALL_USES
    valid_from: int | None = None
    valid_to: int | None = None
    occurred_at: int | None = None
    ended_at: int | None = None
    links: tuple[Link, ...] = ()
    has_views: bool = False  # This version was written with consent to `derive`.
    stated: bool = False  # The candidate has been crystallized at least once.
    erased: bool = False  # Forgetting reached a view or relation, which have no such status.
    withheld: bool = False  # This version came from an export that left its text out.
    label: str | None = None  # The caller's own structure, as JSON. It outlives forgetting.
    # The next two follow from the links, and are stored so that a read need not walk them.
    overtaken_at: int | None = None  # From when something that it repeats no longer holds.
    has_successor: bool = False
    was_dispersed: bool = False  # The candidate has let go of its members at least once.

    @property
    def forgotten(self) -> bool:
        return self.erased or self.status == Status.FORGOTTEN

    @property
    def usable(self) -> bool:
        return self.status in USABLE

    @property
    def replaced(self) -> bool:
        """Another view stands in its place. An observation hands over by its window instead."""
        return self.has_successor and self.type == RecordType.VIEW

    @property
    def taken_back(self) -> bool:
        """It is a candidate that has been reopened or dispersed, and not stated again."""
        if self.type != RecordType.CANDIDATE:
            return False
        return self.phase == Phase.DISPERSED or (self.stated and self.phase == Phase.ASSEMBLING)

    @property
    def key(self) -> str | None:
        return self.fields().get("key") if self.text and '"key":' in self.text else None

    @property
    def weight(self) -> int:
        """Roughly how many bytes this takes in memory."""
        return 600 + sys.getsizeof(self.text) + 150 * len(self.links)

    def fields(self) -> dict[str, Any]:
        """A new copy of the text, by field name."""
        fields: dict[str, Any] = {} if self.text is None else msgspec.json.decode(self.text)
        return fields

    def labels(self) -> dict[str, Any]:
        labels: dict[str, Any] = {} if self.label is None else msgspec.json.decode(self.label)
        return labels

    def linked(self, *roles: Role) -> tuple[Link, ...]:
        return tuple(link for link in self.links if link.role in roles) if self.links else ()

    def ids(self, *roles: Role) -> frozenset[str]:
        return frozenset(link.id for link in self.linked(*roles))

    def in_window(self, now: int) -> bool:
        return not is_early(self.valid_from, now) and not is_late(self.valid_to, now)


def is_early(valid_from: int | None, now: int) -> bool:
    return valid_from is not None and now < valid_from


def is_late(valid_to: int | None, now: int) -> bool:
    return valid_to is not None and now >= valid_to


def as_text(fields: Mapping[str, Any]) -> str | None:
    """The value of `Row.text` for these fields."""
    given = {name: value for name, value in fields.items() if value is not None}
    return msgspec.json.encode(given).decode() if given else None


class Rows(Protocol):
    """One scope's rows at one moment: all that deciding and checking may read."""

    def latest(self, id: str) -> Row | None: ...

    def earlier(self, id: str, version: int) -> Row | None:
        """A version of an observation that a correction replaced."""

    def referrers(self, id: str, roles: Collection[Role]) -> list[str]:
        """The records that link to this id in any of these roles, oldest first."""

    def ids(self) -> list[str]:
        """Every id. Only checks of a small scope may ask."""
