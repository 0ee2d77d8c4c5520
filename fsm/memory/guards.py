"""The guards on the five machines. Their docstrings are the words of the spec and of refusals."""

from ...models.states import Invariant, Status
from ..guard import guard_on
from .facts import CandidateFacts, Facts, PhaseFacts, TierFacts, VersionFacts


@guard_on(Facts, protects=Invariant.FORGET)
def not_forgotten(facts: Facts) -> bool:
    """The record has not been forgotten."""
    return facts.status != Status.FORGOTTEN


@guard_on(Facts, protects=Invariant.REJECTION)
def not_rejected(facts: Facts) -> bool:
    """The user has not rejected the candidate."""
    return facts.status != Status.REJECTED


@guard_on(Facts, protects=Invariant.STALENESS)
def not_outdated(facts: Facts) -> bool:
    """The record is neither invalidated nor stale.

    Make a new one from the current versions of its sources.
    """
    return facts.status != Status.INVALIDATED and facts.status != Status.STALE


@guard_on(VersionFacts, protects=Invariant.LINEAGE)
def corrects_latest(facts: VersionFacts) -> bool:
    """The version being corrected is the latest.

    Someone corrected it first; read it again.
    """
    return facts.latest


@guard_on(PhaseFacts, protects=Invariant.VALIDITY)
def inside_window(facts: PhaseFacts) -> bool:
    """The candidate is inside the validity window that its members share."""
    return facts.in_window


@guard_on(PhaseFacts, protects=Invariant.REJECTION)
def members_not_rejected(facts: PhaseFacts) -> bool:
    """No rejected candidate had exactly these members."""
    return not facts.repeats_rejection


@guard_on(PhaseFacts, protects=Invariant.REJECTION)
def insight_not_rejected(facts: PhaseFacts) -> bool:
    """No rejected candidate had exactly this evidence, or this statement and some of it."""
    return not facts.repeats_rejection


@guard_on(PhaseFacts, protects=Invariant.PROVENANCE)
def evidence_from_members(facts: PhaseFacts) -> bool:
    """The evidence is a non-empty subset of the members."""
    return facts.evidence_from_members


@guard_on(PhaseFacts, protects=Invariant.UNCERTAINTY)
def states_uncertainty(facts: PhaseFacts) -> bool:
    """The insight says how unsure it is."""
    return facts.has_uncertainty


@guard_on(PhaseFacts, protects=Invariant.UNCERTAINTY)
def names_falsifier(facts: PhaseFacts) -> bool:
    """The insight names at least one thing that would show it wrong."""
    return facts.has_falsifier


@guard_on(TierFacts, protects=Invariant.RESTORATION)
def restores_latest(facts: TierFacts) -> bool:
    """For an observation, the version named is the latest.

    To bring an old value back, `correct` the record with it.
    """
    return facts.latest or not facts.is_observation


@guard_on(TierFacts, protects=Invariant.VALIDITY)
def restores_inside_window(facts: TierFacts) -> bool:
    """An observation leaving cold is inside its validity window."""
    return facts.in_window or not facts.is_observation


@guard_on(TierFacts, protects=Invariant.CONSENT)
def restores_with_consent(facts: TierFacts) -> bool:
    """An observation leaving cold consents to `retrieve`."""
    return facts.may_retrieve or not facts.is_observation


@guard_on(CandidateFacts, protects=Invariant.TRANSITION)
def not_dispersed(facts: CandidateFacts) -> bool:
    """The candidate is not dispersed, so there is something to reject."""
    return not facts.dispersed


@guard_on(CandidateFacts, protects=Invariant.PROVENANCE)
def by_self_report(facts: CandidateFacts) -> bool:
    """The objection is an observation of kind `user_self_report`."""
    return facts.by_self_report
