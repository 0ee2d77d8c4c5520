"""What a change to one record does to the records made from it."""

from collections.abc import Collection

from attrs import evolve

from ...fsm.memory.facts import CandidateFacts, Facts, VersionFacts
from ...fsm.memory.machines import CANDIDATE, OBSERVATION, VIEW
from ...invariants.neighbours import existing, referring
from ...models.rows import DEPENDENCE, RecordType, Role, Row
from ...models.states import Phase
from .draft import Draft


def reach(
    draft: Draft, ids: Collection[str], roles: Collection[Role], usable_only: bool = False
) -> list[Row]:
    """Every other record that leads to one of these through links in these roles."""
    seen, queue = set(ids), list(ids)
    found = []
    while queue:
        unseen = [holder for holder in draft.referrers(queue.pop(), roles) if holder not in seen]
        seen.update(unseen)
        for row in existing(draft, unseen):
            if row.usable or not usable_only:
                found.append(row)
                queue.append(row.id)
    return found


def invalidate_dependents(draft: Draft, id: str) -> None:
    # Nothing usable rests on what has already ended, so the walk stops there.
    for row in reach(draft, [id], DEPENDENCE, usable_only=True):
        if row.type == RecordType.VIEW:
            draft.put(evolve(_end(draft, row, "invalidate"), text=None))
        else:
            draft.put(_end(draft, row, "invalidate"))


def erase(draft: Draft, row: Row) -> None:
    """Take the text out of every version of this one record."""
    if row.type == RecordType.RELATION:
        draft.put(evolve(row, text=None, erased=True))
    elif row.type == RecordType.VIEW:
        stale = _end(draft, row, "invalidate") if row.usable else row
        draft.put(evolve(stale, text=None, erased=True))
    else:
        draft.put(evolve(_end(draft, row, "forget"), text=None))
    if row.type == RecordType.OBSERVATION:
        drop_notes(draft, row.id)
        for version in range(1, row.version):
            if earlier := draft.earlier(row.id, version):
                draft.put_earlier(evolve(_end(draft, earlier, "forget"), text=None))


def drop_notes(draft: Draft, id: str) -> None:
    """The note of a relation may repeat what either of its ends said."""
    for relation in referring(draft, [id], [Role.END]):
        draft.put(evolve(relation, text=None))


def _end(draft: Draft, row: Row, event: str) -> Row:
    """The row after its own status machine has taken `invalidate` or `forget`."""
    if row.type == RecordType.OBSERVATION:
        is_latest = row.version == draft.find(row.id).version
        return draft.take(OBSERVATION, event, VersionFacts(row.status, is_latest), row)
    if row.type == RecordType.CANDIDATE:
        dispersed = row.phase == Phase.DISPERSED
        facts = CandidateFacts(row.status, dispersed, by_self_report=False)
        return draft.take(CANDIDATE, event, facts, row)
    return draft.take(VIEW, event, Facts(row.status), row)
