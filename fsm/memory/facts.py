"""All that a guard may know. Records are small and flat so that they can be proved about.

`PhaseFacts` has no tier and `TierFacts` has no phase: neither axis can refuse the other.
"""

from attrs import frozen

from ...models.states import Status


@frozen
class Facts:
    status: Status


@frozen
class VersionFacts(Facts):
    latest: bool = True


@frozen
class PhaseFacts(Facts):
    in_window: bool = True
    repeats_rejection: bool = False
    evidence_from_members: bool = True
    has_uncertainty: bool = True
    has_falsifier: bool = True


@frozen
class TierFacts(VersionFacts):
    is_observation: bool = True
    in_window: bool = True
    may_retrieve: bool = True


@frozen
class CandidateFacts(Facts):
    dispersed: bool = False
    by_self_report: bool = True
