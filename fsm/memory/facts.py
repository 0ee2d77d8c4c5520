"""All that a guard may know. Records are small and flat so that they can be proved about.

`PhaseFacts` has no tier and `TierFacts` has no phase: neither axis can refuse the other.
No field has a default, so a fact that a caller leaves out is an error and not a passed guard.
"""

from attrs import frozen

from ...models.states import Status


@frozen
class Facts:
    status: Status


@frozen
class VersionFacts(Facts):
    latest: bool  # The version that the caller named is the record's latest.


@frozen
class PhaseFacts(Facts):
    """A candidate, and the insight that the event offers for it, if any."""

    in_window: bool
    repeats_rejection: bool
    evidence_from_members: bool
    has_uncertainty: bool
    has_falsifier: bool


@frozen
class TierFacts(VersionFacts):
    is_observation: bool
    in_window: bool
    may_retrieve: bool


@frozen
class CandidateFacts(Facts):
    dispersed: bool
    by_self_report: bool  # The event cites an objection, and that is a user's self-report.
