"""The life of a candidate. Nothing here reads or writes a tier."""

from attrs import evolve

from ...fsm.memory.facts import CandidateFacts, PhaseFacts
from ...fsm.memory.machines import CANDIDATE, PHASE
from ...invariants.neighbours import existing, opponents, restating, set_was_rejected, was_rejected
from ...invariants.preconditions import CITE, said
from ...models import operations as ops
from ...models.rows import Link, RecordType, Role, Row, as_text
from ...models.states import ALL_USES, Kind, Phase
from . import pinning
from .draft import Draft
from .propagation import invalidate_dependents


def assemble(draft: Draft, op: ops.Assemble) -> None:
    if draft.latest(op.id) is None:
        row = Row(op.id, RecordType.CANDIDATE, CANDIDATE.initial, draft.now, draft.now, text=None)
    else:
        row = draft.find(op.id, RecordType.CANDIDATE)
    added = pinning.members(draft, op.members, Role.MEMBER)
    row = evolve(row, links=pinning.once(row.links + added))
    if op.cue is not None:
        row = evolve(row, text=as_text({"cue": op.cue}))
    repeats_rejection = set_was_rejected(draft, Role.MEMBER, row.ids(Role.MEMBER))
    facts = _facts_without_insight(draft, row, repeats_rejection)
    draft.put(pinning.narrowed(draft, draft.take(PHASE, "assemble", facts, row)))


def crystallize(draft: Draft, op: ops.Crystallize) -> None:
    row = draft.find(op.id, RecordType.CANDIDATE)
    if op.evidence is None:
        evidence = tuple(pinning.recast(Role.EVIDENCE, row.linked(Role.MEMBER)))
    else:
        evidence = pinning.members(draft, op.evidence, Role.EVIDENCE)
    against = pinning.counterevidence(draft, op.counterevidence)
    ids = frozenset(link.id for link in evidence)
    facts = PhaseFacts(
        row.status,
        in_window=row.in_window(draft.now),
        repeats_rejection=set_was_rejected(draft, Role.EVIDENCE, ids)
        or any(map(was_rejected, restating(draft, op.statement, ids))),
        evidence_from_members=bool(ids) and ids <= row.ids(Role.MEMBER),
        has_uncertainty=said(op.uncertainty),
        has_falsifier=any(map(said, op.falsifiers)),
    )
    row = draft.take(PHASE, "crystallize", facts, row)
    # Whatever is known to speak against the evidence is pinned, asked for or not.
    tied = {other for id in ids for other in opponents(draft, id)} - {link.id for link in against}
    against += tuple(
        Link(Role.COUNTEREVIDENCE, other.id, other.version)
        for other in existing(draft, sorted(tied))
        if not other.forgotten
    )
    stated = {"statement": op.statement, "uncertainty": op.uncertainty, "falsifiers": op.falsifiers}
    draft.put(
        evolve(
            row,
            version=row.version + row.stated,
            stated=True,
            text=as_text(row.fields() | stated | {"measurements": op.measurements}),
            links=row.links + evidence + against,
        )
    )


def reopen(draft: Draft, op: ops.Reopen) -> None:
    row = _fall_back(draft, op)
    cue = as_text({"cue": row.fields().get("cue")})
    # With the counterevidence goes its hold on the candidate's consent.
    row = evolve(row, text=cue, links=row.linked(Role.MEMBER), consent=ALL_USES)
    draft.put(pinning.narrowed(draft, row))
    invalidate_dependents(draft, row.id)


def disperse(draft: Draft, op: ops.Disperse) -> None:
    row = _fall_back(draft, op)
    row = evolve(row, withheld=False, was_dispersed=True)
    draft.put(evolve(row, text=None, links=(), consent=ALL_USES, valid_from=None, valid_to=None))
    invalidate_dependents(draft, row.id)


def _fall_back(draft: Draft, op: ops.Reopen | ops.Disperse) -> Row:
    """The candidate, in the lower phase that this operation leads to."""
    row = draft.find(op.id, RecordType.CANDIDATE)
    facts = _facts_without_insight(draft, row, repeats_rejection=False)
    row = draft.take(PHASE, op.name, facts, row)
    draft.raise_if_refused()
    return row


def _facts_without_insight(draft: Draft, row: Row, repeats_rejection: bool) -> PhaseFacts:
    """For the events that state nothing, and so offer no evidence, uncertainty or falsifier."""
    return PhaseFacts(
        row.status,
        in_window=row.in_window(draft.now),
        repeats_rejection=repeats_rejection,
        evidence_from_members=False,
        has_uncertainty=False,
        has_falsifier=False,
    )


def reject(draft: Draft, op: ops.Reject) -> None:
    """Reject the candidate and its twins: those that say the same from overlapping evidence."""
    queue = [draft.find(op.id, RecordType.CANDIDATE)]
    objection = pinning.latest_of(draft, op.by, Role.REJECTED_BY, CITE)
    by_self_report = draft.find(objection.id).kind == Kind.USER_SELF_REPORT
    seen = {op.id}
    for row in queue:
        dispersed = row.phase == Phase.DISPERSED
        facts = CandidateFacts(row.status, dispersed, by_self_report)
        rejected = draft.take(CANDIDATE, "reject", facts, row)
        draft.raise_if_refused()
        draft.put(evolve(rejected, links=(*row.links, objection)))
        for twin in restating(draft, row.fields().get("statement"), row.ids(Role.EVIDENCE)):
            if twin.usable and twin.id not in seen:
                seen.add(twin.id)
                queue.append(twin)
    # Only now, so that a twin which is also a dependent ends up rejected, not just invalidated.
    for row in queue:
        invalidate_dependents(draft, row.id)
