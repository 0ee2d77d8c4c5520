"""Each claim calls the shipped function, and must return true whatever its arguments are.

CrossHair reads `post: _` as "the result is true". It has confirmed false claims about
`enum.Flag`, and does not finish on set sizes, strings or datetimes, so none of those is here.
"""

import inspect
from collections.abc import Callable
from itertools import combinations
from typing import Any, TypeVar

from attrs import frozen

from ....fsm.memory.facts import CandidateFacts, Facts, PhaseFacts, TierFacts, VersionFacts
from ....fsm.memory.machines import CANDIDATE, OBSERVATION, PHASE, TIER, VIEW
from ....fsm.table import Edge, Table
from ....invariants import of_reads as reads
from ....invariants import preconditions
from ....invariants.preconditions import ClaimFacts, SourceFacts
from ....invariants.subjects import Read
from ....memory.decide.draft import along
from ....memory.policy import access, consent_within
from ....models.rows import RecordType, Row
from ....models.states import Invariant, Kind, Phase, Status, Tier, Use

Test = TypeVar("Test", bound=Callable[..., bool])


@frozen
class Claim:
    invariant: Invariant
    of: str
    test: Callable[..., bool]

    @property
    def words(self) -> str:
        return " ".join((inspect.getdoc(self.test) or "").partition("\n\n")[0].split())


CLAIMS: list[Claim] = []
_EVERY_SET_OF_USES = [frozenset(c) for n in range(len(Use) + 1) for c in combinations(Use, n)]


def _claim(invariant: Invariant, of: str) -> Callable[[Test], Test]:
    def register(test: Test) -> Test:
        CLAIMS.append(Claim(invariant, of, test))
        return test

    return register


@frozen
class Uses:
    """Any set of uses. CrossHair finishes on five booleans, and not on a symbolic set."""

    retrieve: bool
    present: bool
    share: bool
    derive: bool
    assemble: bool

    def __contains__(self, use: object) -> bool:
        return bool(getattr(self, str(use)))


@frozen
class Asked:
    """The arguments of the read policy."""

    status: Status
    tier: Tier
    consent: Uses
    valid_from: int | None
    valid_to: int | None
    now: int


def _read(it: Asked) -> Read:
    asked = (it.status, it.tier, it.consent, it.valid_from, it.valid_to, it.now)
    answer = access(*asked)
    return Read(*asked, shown=not answer.blocked, found=answer.findable)


def _edges(table: Table[Any, Any], state: Any, facts: Any) -> list[Edge[Any, Any]]:
    """The edges that can be taken from this state."""
    outcomes = [table.step(state, event, facts) for event in table.events]
    return [outcome for outcome in outcomes if isinstance(outcome, Edge)]


def _candidate(status: Status, phase: Phase, tier: Tier) -> Row:
    return Row("c", RecordType.CANDIDATE, status, 0, 0, None, phase=phase, tier=tier)


def _is_declared(table: Table[Any, Any], state: Any, facts: Any) -> bool:
    for event in table.events:
        edge = table.step(state, event, facts)
        if isinstance(edge, Edge):
            is_listed = any(edge is each for each in table.edges)
            if not (is_listed and edge.source == state and edge.event == event):
                return False
            if not all(guard.test(facts) == guard.expected for guard in edge.guards):
                return False
    return True


@_claim(Invariant.FORGET, "the read policy")
def forgotten_is_unreadable(it: Asked) -> bool:
    """Nothing forgotten is shown or found.

    post: _
    """
    return it.status != Status.FORGOTTEN or reads.forgotten_is_hidden(_read(it))


@_claim(Invariant.REJECTION, "the read policy")
def rejected_is_unreadable(it: Asked) -> bool:
    """Nothing rejected is shown or found.

    post: _
    """
    return it.status != Status.REJECTED or reads.rejected_is_hidden(_read(it))


@_claim(Invariant.STALENESS, "the read policy")
def stale_is_unreadable(it: Asked) -> bool:
    """Nothing stale or invalidated is shown or found, and nothing superseded is found.

    post: _
    """
    is_outdated = it.status in (Status.STALE, Status.INVALIDATED, Status.SUPERSEDED)
    return not is_outdated or reads.outdated_is_hidden(_read(it))


@_claim(Invariant.CONSENT, "the read policy")
def unconsented_is_unreadable(it: Asked) -> bool:
    """Nothing is shown without `present`, or found without `retrieve`.

    post: _
    """
    return reads.reads_have_consent(_read(it))


@_claim(Invariant.VALIDITY, "the read policy")
def untimely_is_unreadable(it: Asked) -> bool:
    """Nothing is shown or found outside its window.

    post: _
    """
    return reads.served_inside_window(_read(it))


@_claim(Invariant.RESTORATION, "the read policy")
def cold_is_unreadable(it: Asked) -> bool:
    """Nothing cold is shown or found.

    post: _
    """
    return it.tier != Tier.COLD or reads.cold_waits_for_restore(_read(it))


@_claim(Invariant.AVAILABILITY, "the read policy")
def unblocked_is_readable(it: Asked) -> bool:
    """What no rule blocks is shown and found.

    post: _
    """
    return it.tier == Tier.COLD or reads.unblocked_is_served(_read(it))


@_claim(Invariant.INDEPENDENCE, "the step along an edge")
def phase_step_keeps_tier(status: Status, phase: Phase, tier: Tier) -> bool:
    """A phase step keeps the tier.

    post: _
    """
    row = _candidate(status, phase, tier)
    return all(along(PHASE, edge, row).tier == tier for edge in PHASE.edges)


@_claim(Invariant.INDEPENDENCE, "the step along an edge")
def tier_step_keeps_phase(status: Status, phase: Phase, tier: Tier) -> bool:
    """A tier step keeps the phase.

    post: _
    """
    row = _candidate(status, phase, tier)
    return all(along(TIER, edge, row).phase == phase for edge in TIER.edges)


@_claim(Invariant.FORGET, "the observation table")
def forgotten_observation_is_absorbing(facts: VersionFacts) -> bool:
    """No event leads an observation out of forgotten.

    post: _
    """
    return all(e.target == Status.FORGOTTEN for e in _edges(OBSERVATION, Status.FORGOTTEN, facts))


@_claim(Invariant.FORGET, "the candidate table")
def forgotten_candidate_is_absorbing(facts: CandidateFacts) -> bool:
    """No event leads a candidate out of forgotten.

    post: _
    """
    return all(e.target == Status.FORGOTTEN for e in _edges(CANDIDATE, Status.FORGOTTEN, facts))


@_claim(Invariant.FORGET, "the tier table")
def forgotten_never_moves(tier: Tier, facts: TierFacts) -> bool:
    """A forgotten record takes no tier step.

    post: _
    """
    return facts.status != Status.FORGOTTEN or not _edges(TIER, tier, facts)


@_claim(Invariant.STALENESS, "the phase table")
def only_live_advances(phase: Phase, facts: PhaseFacts) -> bool:
    """An invalidated, rejected or forgotten candidate takes no phase step.

    post: _
    """
    ended = facts.status in (Status.INVALIDATED, Status.REJECTED, Status.FORGOTTEN)
    return not ended or not _edges(PHASE, phase, facts)


@_claim(Invariant.STALENESS, "the view table")
def stale_is_absorbing(facts: Facts) -> bool:
    """A stale view takes no step.

    post: _
    """
    return not _edges(VIEW, Status.STALE, facts)


@_claim(Invariant.STALENESS, "the guards on sources")
def sources_stand(facts: SourceFacts) -> bool:
    """Only a standing, latest, consenting and valid record can be built on.

    post: _
    """
    if preconditions.BUILD_ON.objections(facts):
        return True
    ended = facts.status in (Status.FORGOTTEN, Status.REJECTED, Status.INVALIDATED, Status.STALE)
    is_clear = facts.latest and not facts.ambiguous and not facts.unstated
    return not ended and is_clear and facts.consents and facts.in_window


@_claim(Invariant.CONSENT, "consent_within")
def consent_never_grows(own: Uses) -> bool:
    """What is left after a withdrawal, or passed on to a dependent, was there before.

    post: _
    """
    held = frozenset([use for use in Use if use in own])
    return all(consent_within(held, limit) <= held & limit for limit in _EVERY_SET_OF_USES)


@_claim(Invariant.RESTORATION, "the tier table")
def restore_is_guarded(facts: TierFacts) -> bool:
    """Only an observation's latest version leaves cold, inside its window and with `retrieve`.

    post: _
    """
    leaves = any(edge.target != Tier.COLD for edge in _edges(TIER, Tier.COLD, facts))
    allowed = facts.latest and facts.in_window and facts.may_retrieve
    return not leaves or not facts.is_observation or allowed


@_claim(Invariant.UNCERTAINTY, "the guards on observations")
def guesses_are_hedged(facts: ClaimFacts) -> bool:
    """No inference or recognizer candidate is admitted without its doubt.

    post: _
    """
    if facts.has_confidence or preconditions.NEW_VERSION.objections(facts):
        return True
    if facts.kind == Kind.SYSTEM_INFERENCE:
        return facts.has_uncertainty
    return facts.kind != Kind.RECOGNIZER_CANDIDATE


@_claim(Invariant.UNCERTAINTY, "the phase table")
def insights_are_hedged(phase: Phase, facts: PhaseFacts) -> bool:
    """No candidate crystallizes without an uncertainty and a falsifier.

    post: _
    """
    if facts.status not in CANDIDATE.states or (facts.has_uncertainty and facts.has_falsifier):
        return True
    events = {edge.event for edge in PHASE.edges if edge.target == Phase.CRYSTALLIZED}
    return not any(isinstance(PHASE.step(phase, event, facts), Edge) for event in events)


@_claim(Invariant.TRANSITION, "Table.step")
def phase_steps_are_declared(phase: Phase, facts: PhaseFacts) -> bool:
    """A candidate's phase step is a declared edge from this state, and its guards hold.

    post: _
    """
    return facts.status not in CANDIDATE.states or _is_declared(PHASE, phase, facts)


@_claim(Invariant.TRANSITION, "Table.step")
def tier_steps_are_declared(tier: Tier, facts: TierFacts) -> bool:
    """A tier step is a declared edge from this state, and its guards hold.

    post: _
    """
    return _is_declared(TIER, tier, facts)


@_claim(Invariant.TRANSITION, "Table.step")
def status_steps_are_declared(status: Status, one: bool, other: bool) -> bool:
    """A status step is a declared edge from this state, and its guards hold.

    post: _
    """
    asked: list[tuple[Table[Status, Any], Facts]] = [
        (OBSERVATION, VersionFacts(status, one)),
        (CANDIDATE, CandidateFacts(status, one, other)),
        (VIEW, Facts(status)),
    ]
    return all(_is_declared(t, status, facts) for t, facts in asked if status in t.states)
