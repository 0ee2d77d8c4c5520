"""Writes as values: arguments that are known to be well formed, not yet known to be allowed."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, TypeAlias

from attrs import field, frozen

from .states import ALL_USES, Form, Kind, RelationType, Tier, Use


class Pointer(NamedTuple):
    """A ref as the caller gave it: a bare id has no version."""

    id: str
    version: int | None = None
    members: frozenset[str] | None = None  # If it was a whole candidate, those that it showed.


@frozen
class Observe:
    name: ClassVar[str] = "observe"
    id: str
    text: Mapping[str, Any]
    kind: Kind = Kind.OBSERVED_EVIDENCE
    form: Form = Form.TEXT
    times: Mapping[str, int | None] = field(factory=dict)
    consent: frozenset[Use] = ALL_USES
    tier: Tier = Tier.HOT
    derived_from: tuple[Pointer, ...] = ()
    quotes: tuple[Pointer, ...] = ()
    replaces: str | None = None
    label: Mapping[str, Any] | None = None


@frozen
class Update:
    """`successor` has only what was given, and `at` is `None` for now."""

    name: ClassVar[str] = "update"
    id: str
    successor: Observe
    at: int | None = None
    version: int | None = None
    keeps_kind: bool = True


@frozen
class Correct:
    """`text` and `times` hold only what was given; `quotes` is `None` when it was not."""

    name: ClassVar[str] = "correct"
    id: str
    text: Mapping[str, Any]
    version: int | None = None
    times: Mapping[str, int | None] = field(factory=dict)
    quotes: tuple[Pointer, ...] | None = None


@frozen
class Extend:
    name: ClassVar[str] = "extend"
    id: str
    until: int | None
    version: int | None = None


@frozen
class End:
    """`at` is `None` for now."""

    name: ClassVar[str] = "end"
    id: str
    at: int | None = None
    version: int | None = None


@frozen
class Withdraw:
    name: ClassVar[str] = "withdraw"
    id: str
    uses: frozenset[Use]


@frozen
class Forget:
    name: ClassVar[str] = "forget"
    id: str


@frozen
class ForgetAll:
    name: ClassVar[str] = "forget_all"
    id: ClassVar[None] = None
    ids: frozenset[str]


@frozen
class Derive:
    name: ClassVar[str] = "derive"
    id: str
    kind: str
    text: Mapping[str, Any]
    sources: tuple[Pointer, ...]
    replaces: str | None = None


@frozen
class Relate:
    name: ClassVar[str] = "relate"
    id: str
    type: RelationType
    a: Pointer
    b: Pointer
    note: str | None = None


@frozen
class Assemble:
    name: ClassVar[str] = "assemble"
    id: str
    members: tuple[Pointer, ...]
    cue: str | None = None


@frozen
class Crystallize:
    name: ClassVar[str] = "crystallize"
    id: str
    statement: str
    uncertainty: str | None
    falsifiers: tuple[str, ...]
    evidence: tuple[Pointer, ...] | None = None
    counterevidence: tuple[Pointer, ...] = ()
    measurements: Mapping[str, Any] | None = None


@frozen
class Reopen:
    name: ClassVar[str] = "reopen"
    id: str


@frozen
class Disperse:
    name: ClassVar[str] = "disperse"
    id: str


@frozen
class Reject:
    name: ClassVar[str] = "reject"
    id: str
    by: Pointer


@frozen
class Move:
    name: ClassVar[str] = "move"
    id: str
    tier: Tier


@frozen
class Restore:
    name: ClassVar[str] = "restore"
    id: str
    tier: Tier = Tier.HOT
    version: int | None = None


@frozen
class Rebalance:
    """Thresholds are microseconds of idleness. A large scope is decided a part at a time."""

    name: ClassVar[str] = "rebalance"
    id: ClassVar[None] = None
    warm_after: int | None = None
    cold_after: int | None = None
    among: tuple[str, ...] | None = None
    keep_used: bool = False
    limit: int | None = None


# The independence invariant holds these two sorts apart. Only the second may change a tier.
PhaseOperation: TypeAlias = Assemble | Crystallize | Reopen | Disperse
TierOperation: TypeAlias = Move | Restore | Rebalance
Forgetting: TypeAlias = Forget | ForgetAll
Operation: TypeAlias = (
    Observe
    | Correct
    | Update
    | Extend
    | End
    | Withdraw
    | Forgetting
    | Derive
    | Relate
    | Reject
    | PhaseOperation
    | TierOperation
)


def targets(operation: Operation) -> frozenset[str]:
    """The records that it is about."""
    if isinstance(operation, ForgetAll):
        return operation.ids
    return frozenset() if operation.id is None else frozenset([operation.id])


def named_ids(operation: Operation) -> frozenset[str]:
    """Its targets, and the record that it makes besides."""
    if isinstance(operation, Update):
        return targets(operation) | {operation.successor.id}
    return targets(operation)
