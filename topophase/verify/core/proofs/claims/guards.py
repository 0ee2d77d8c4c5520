"""The tables and their guards. Facts are flags and enums, so every value of them is tried.

These say nothing of the code that works the facts out. `said`, which judges whether a text is
blank, is beyond any solver here, so uncertainty has its guards proved and no more.
"""

from collections.abc import Iterator
from itertools import product
from typing import Any

from attrs import evolve, fields

from .....fsm.memory.facts import CandidateFacts, Facts, PhaseFacts, TierFacts, VersionFacts
from .....fsm.memory.machines import CANDIDATE, MACHINES, OBSERVATION, PHASE, TIER, VIEW
from .....fsm.table import Edge, Table
from .....invariants.preconditions import NEW_VERSION, ClaimFacts
from .....invariants.subjects import Taken
from .....memory.decide.draft import Draft
from .....models import operations as ops
from .....models.errors import Refused
from .....models.rows import RecordType, Row
from .....models.states import Invariant, Kind, Phase, Status
from ..claim import Method, claim
from ..unknowns import Unknown
from .small_cases import Scope

_FACTS: dict[Table[Any, Any], type] = {
    PHASE: PhaseFacts,
    TIER: TierFacts,
    OBSERVATION: VersionFacts,
    CANDIDATE: CandidateFacts,
    VIEW: Facts,
}


def _every(kind: Any) -> list[Any]:
    values = [[False, True] if field.type is bool else list(field.type) for field in fields(kind)]
    return [kind(*each) for each in product(*values)]


def _taken(table: Table[Any, Any]) -> Iterator[tuple[Edge[Any, Any], Any]]:
    """Each edge that `step` gives, with the facts that it gives it for."""
    for state, event, facts in product(table.states, table.events, _every(_FACTS[table])):
        if isinstance(edge := table.step(state, event, facts), Edge):
            yield edge, facts


@claim(Invariant.FORGET, "guards", Method.ENUMERATION)
def forgotten_takes_no_step() -> Iterator[object]:
    """No event leads out of forgotten, or changes a forgotten record's phase or tier."""
    for table in (OBSERVATION, CANDIDATE):
        yield from (edge for edge in table.edges if edge.source == Status.FORGOTTEN != edge.target)
    for edge, facts in [*_taken(PHASE), *_taken(TIER)]:
        if facts.status == Status.FORGOTTEN:
            yield edge.event, facts


@claim(Invariant.STALENESS, "guards", Method.ENUMERATION)
def outdated_takes_no_step() -> Iterator[object]:
    """An invalidated or rejected candidate takes no phase step, and a stale view no step."""
    yield from (edge for edge in VIEW.edges if edge.source == Status.STALE)
    for edge, facts in _taken(PHASE):
        if facts.status in (Status.INVALIDATED, Status.REJECTED):
            yield edge.event, facts


@claim(Invariant.UNCERTAINTY, "guards", Method.ENUMERATION)
def guesses_are_hedged() -> Iterator[object]:
    """The guards pass no inference or recognizer candidate whose facts show no doubt."""
    for facts in _every(ClaimFacts):
        is_bare_inference = facts.kind == Kind.SYSTEM_INFERENCE and not facts.has_uncertainty
        needs_confidence = is_bare_inference or facts.kind == Kind.RECOGNIZER_CANDIDATE
        if needs_confidence and not facts.has_confidence and not NEW_VERSION.objections(facts):
            yield facts


@claim(Invariant.UNCERTAINTY, "guards", Method.ENUMERATION)
def insights_are_hedged() -> Iterator[object]:
    """The guards let nothing crystallize whose facts show no uncertainty or no falsifier."""
    for edge, facts in _taken(PHASE):
        is_hedged = facts.has_uncertainty and facts.has_falsifier
        if edge.target == Phase.CRYSTALLIZED and not is_hedged:
            yield facts


@claim(Invariant.TRANSITION, "guards", Method.ENUMERATION)
def steps_are_declared() -> Iterator[object]:
    """A draft takes and notes a declared edge whose guards hold, or else refuses."""
    for table in MACHINES:
        field = table.name.split()[-1]
        # The other two fields cannot be read, so no step can depend on them.
        unread: Any = {name: Unknown() for name in ("status", "phase", "tier")}
        blank = Row("r", RecordType.CANDIDATE, recorded_at=0, touched_at=0, text=None, **unread)
        for state, event, facts in product(table.states, table.events, _every(_FACTS[table])):
            targets = [
                edge.target
                for edge in table.edges
                if (edge.source, edge.event) == (state, event)
                and all(guard.test(facts) == guard.expected for guard in edge.guards)
            ]
            draft = Draft(ops.Forget("r"), Scope(), 0)
            after = draft.take(table, event, facts, evolve(blank, **{field: state}))
            noted = [Taken("r", table.name, state, event, target) for target in targets[:1]]
            is_kept = all(getattr(after, name) is unread[name] for name in unread.keys() - {field})
            outcome = getattr(after, field), draft.taken["r"], _is_refused(draft), is_kept
            if outcome != ([*targets, state][0], noted, not targets, True):
                yield table.name, state, event, facts


def _is_refused(draft: Draft) -> bool:
    try:
        draft.raise_if_refused()
    except Refused:
        return True
    return False
