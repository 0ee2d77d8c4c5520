"""Where records are kept. Nothing here reads or writes a phase."""

from attrs import evolve

from ...fsm.memory.facts import TierFacts
from ...fsm.memory.machines import TIER
from ...invariants.neighbours import existing, opponents, referring
from ...models import operations as ops
from ...models.rows import RecordType, Role, Row
from ...models.states import Tier, Use
from .draft import Draft

_TIERED = (RecordType.OBSERVATION, RecordType.CANDIDATE)


def move(draft: Draft, op: ops.Move) -> None:
    _place(draft, draft.find(op.id, *_TIERED), op.tier, latest=True)


def restore(draft: Draft, op: ops.Restore) -> None:
    row = draft.find(op.id, *_TIERED, version=op.version)
    _place(draft, row, op.tier, latest=op.version in (None, row.version))


def rebalance(draft: Draft, op: ops.Rebalance) -> None:
    for row in existing(draft, draft.ids() if op.among is None else op.among):
        if len(draft.written) == op.limit:
            return
        if row.type not in _TIERED or row.forgotten or row.tier == Tier.COLD:
            continue
        last_active = _last_used(draft, row) if op.keep_used else row.touched_at
        idle = draft.now - last_active
        if op.cold_after is not None and idle >= op.cold_after and not opponents(draft, row.id):
            _place(draft, row, Tier.COLD, latest=True)
        elif op.warm_after is not None and idle >= op.warm_after:
            _place(draft, row, Tier.WARM, latest=True)


def _last_used(draft: Draft, row: Row) -> int:
    """When it was last touched, quoted or drawn on. Joining a candidate is a matter of phase."""
    users = referring(draft, [row.id], [Role.QUOTE, Role.SOURCE])
    return max([row.touched_at, *(user.recorded_at for user in users if not user.forgotten)])


def tier_facts(row: Row, now: int, latest: bool) -> TierFacts:
    return TierFacts(
        row.status,
        latest=latest,
        is_observation=row.type == RecordType.OBSERVATION,
        in_window=row.in_window(now),
        may_retrieve=Use.RETRIEVE in row.consent,
    )


def _place(draft: Draft, row: Row, tier: Tier, latest: bool) -> None:
    moved = draft.take(TIER, f"to_{tier}", tier_facts(row, draft.now, latest), row)
    if moved.tier != row.tier:
        draft.put(evolve(moved, touched_at=draft.now))
