"""The closed vocabularies. Their values are stored, so they never change."""

from enum import StrEnum
from typing import Literal, TypeAlias


class Phase(StrEnum):
    """How far an idea has formed, lowest first."""

    DISPERSED = "dispersed"
    ASSEMBLING = "assembling"
    CRYSTALLIZED = "crystallized"


class Tier(StrEnum):
    """Where a record is kept."""

    HOT = "hot"
    WARM = "warm"
    COLD = "cold"


class Status(StrEnum):
    """The states of the three status machines."""

    CURRENT = "current"
    SUPERSEDED = "superseded"
    LIVE = "live"
    INVALIDATED = "invalidated"
    REJECTED = "rejected"
    FORGOTTEN = "forgotten"
    FRESH = "fresh"
    STALE = "stale"


class Kind(StrEnum):
    """How an observation came to be known."""

    OBSERVED_EVIDENCE = "observed_evidence"
    RECOGNIZER_CANDIDATE = "recognizer_candidate"
    USER_SELF_REPORT = "user_self_report"
    SYSTEM_INFERENCE = "system_inference"


class Form(StrEnum):
    """The shape of an observation's content."""

    TEXT = "text"
    STRUCTURED = "structured"
    SPEECH = "speech"
    PAUSE = "pause"
    OVERLAP = "overlap"
    PROSODY = "prosody"
    GESTURE = "gesture"


class Use(StrEnum):
    """Something that a record may consent to."""

    RETRIEVE = "retrieve"
    PRESENT = "present"
    SHARE = "share"
    DERIVE = "derive"
    ASSEMBLE = "assemble"


class RelationType(StrEnum):
    """How two observations bear on each other."""

    CUE = "cue"
    CONTRADICTION = "contradiction"
    POTENTIAL_FALSIFIER = "potential_falsifier"
    SIMULTANEITY = "simultaneity"
    BRANCH = "branch"


class Blocked(StrEnum):
    """Why a read withholds a record's text, in the order reported."""

    FORGOTTEN = "forgotten"
    INVALIDATED = "invalidated"
    REJECTED = "rejected"
    STALE = "stale"
    COLD = "cold"
    EXPIRED = "expired"
    NOT_YET_VALID = "not_yet_valid"
    NO_CONSENT = "no_consent"
    WITHHELD = "withheld"


class Erasure(StrEnum):
    """How far forgotten text has left the storage."""

    COMPLETE = "complete"
    PENDING = "pending"
    LOGICAL = "logical"


class Invariant(StrEnum):
    """The catalogue's ids. Where several refusals apply, the first of these is reported."""

    IDENTITY = "identity"
    FORGET = "forget"
    REJECTION = "rejection"
    STALENESS = "staleness"
    CONSENT = "consent"
    VALIDITY = "validity"
    LINEAGE = "lineage"
    RESTORATION = "restoration"
    TRANSITION = "transition"
    PROVENANCE = "provenance"
    UNCERTAINTY = "uncertainty"
    REPRESENTATION = "representation"
    ORDERING = "ordering"
    INDEPENDENCE = "independence"
    ATOMICITY = "atomicity"
    ISOLATION = "isolation"
    AVAILABILITY = "availability"


ALL_USES = frozenset(Use)

# For arguments: a member or its value, so that a type checker sees a misspelling.
TierLike: TypeAlias = Tier | Literal["hot", "warm", "cold"]
KindLike: TypeAlias = (
    Kind
    | Literal["observed_evidence", "recognizer_candidate", "user_self_report", "system_inference"]
)
FormLike: TypeAlias = (
    Form | Literal["text", "structured", "speech", "pause", "overlap", "prosody", "gesture"]
)
UseLike: TypeAlias = Use | Literal["retrieve", "present", "share", "derive", "assemble"]
RelationTypeLike: TypeAlias = (
    RelationType | Literal["cue", "contradiction", "potential_falsifier", "simultaneity", "branch"]
)
