"""Every way in which a phase, a tier or a status can change.

Phase and tier are separate machines because "how formed" and "where kept" are separate questions.
A guard that repeats what an edge's source implies is there to name the refusal: correcting a
forgotten observation is refused under `forget`, not merely as a missing edge.
"""

from typing import Any

from statemachine import State, StateMachine

from ...models.states import Phase, Status, Tier
from ..table import Table
from . import guards as g
from .facts import CandidateFacts, Facts, PhaseFacts, TierFacts, VersionFacts

_LIVE = [g.not_forgotten, g.not_rejected, g.not_outdated]
_MOVABLE = [g.not_forgotten, g.restores_latest]
_RESTORABLE = [*_MOVABLE, g.restores_with_consent, g.restores_inside_window]


class PhaseMachine(StateMachine):
    """How far a candidate has formed. An observation has the highest phase among the live
    candidates that hold it."""

    dispersed = State(value=Phase.DISPERSED, initial=True)
    assembling = State(value=Phase.ASSEMBLING)
    crystallized = State(value=Phase.CRYSTALLIZED)

    assemble = assembling.from_(
        dispersed, assembling, cond=[*_LIVE, g.members_not_rejected, g.inside_window]
    )
    crystallize = assembling.to(
        crystallized,
        cond=[
            *_LIVE,
            g.insight_not_rejected,
            g.inside_window,
            g.evidence_from_members,
            g.states_uncertainty,
            g.names_falsifier,
        ],
    )
    reopen = crystallized.to(assembling, cond=_LIVE)
    disperse = dispersed.from_(assembling, crystallized, cond=_LIVE)


class TierMachine(StateMachine):
    """Where an observation or candidate is kept. Leaving cold is a restore."""

    hot = State(value=Tier.HOT, initial=True)
    warm = State(value=Tier.WARM)
    cold = State(value=Tier.COLD)

    to_hot = hot.from_(hot, warm, cond=_MOVABLE) | cold.to(hot, cond=_RESTORABLE)
    to_warm = warm.from_(hot, warm, cond=_MOVABLE) | cold.to(warm, cond=_RESTORABLE)
    to_cold = cold.from_(hot, warm, cold, cond=g.not_forgotten)


class ObservationMachine(StateMachine):
    """Whether one version of an observation still stands."""

    current = State(value=Status.CURRENT, initial=True)
    superseded = State(value=Status.SUPERSEDED)
    invalidated = State(value=Status.INVALIDATED)
    forgotten = State(value=Status.FORGOTTEN)

    correct = current.to(superseded, cond=[g.not_forgotten, g.not_outdated, g.corrects_latest])
    invalidate = current.to(invalidated)
    forget = forgotten.from_(current, superseded, invalidated, forgotten)


class CandidateMachine(StateMachine):
    """Whether a candidate still stands."""

    live = State(value=Status.LIVE, initial=True)
    invalidated = State(value=Status.INVALIDATED)
    rejected = State(value=Status.REJECTED)
    forgotten = State(value=Status.FORGOTTEN)

    invalidate = live.to(invalidated)
    reject = rejected.from_(
        live, invalidated, cond=[g.not_forgotten, g.not_dispersed, g.by_self_report]
    )
    forget = forgotten.from_(live, invalidated, rejected, forgotten)


class ViewMachine(StateMachine):
    """Whether a view still matches its sources. A stale view has dropped its text for good."""

    fresh = State(value=Status.FRESH, initial=True)
    stale = State(value=Status.STALE, final=True)

    invalidate = fresh.to(stale)


PHASE: Table[Phase, PhaseFacts] = Table("phase", PhaseMachine)
TIER: Table[Tier, TierFacts] = Table("tier", TierMachine)
OBSERVATION: Table[Status, VersionFacts] = Table("observation status", ObservationMachine)
CANDIDATE: Table[Status, CandidateFacts] = Table("candidate status", CandidateMachine)
VIEW: Table[Status, Facts] = Table("view status", ViewMachine)

MACHINES: tuple[Table[Any, Any], ...] = (PHASE, TIER, OBSERVATION, CANDIDATE, VIEW)
