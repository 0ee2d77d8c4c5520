"""Chooses the observations that a late cue brings together."""

from ..invariants.neighbours import existing, tied
from ..models import operations as ops
from ..models.errors import Refused
from ..models.records import Choice
from ..models.rows import Role, Row
from ..models.states import Invariant, RelationType
from ..storage.protocol import ScopeTransaction
from .decide import pinning
from .decide.draft import Draft

CUED = "cue"
_REASONS = {
    Invariant.FORGET: "forgotten",
    Invariant.STALENESS: "invalidated",
    Invariant.CONSENT: "no_consent",
    Invariant.VALIDITY: "outside_window",
}


def choose(
    transaction: ScopeTransaction, cue: ops.Pointer, most: int | None, now: int
) -> tuple[list[Choice], list[Choice]]:
    """Those chosen and those left out. The cue must itself be fit to be a member."""

    def oldest_first(ids: set[str]) -> list[Row]:
        rows = existing(transaction, ids)
        return sorted(rows, key=lambda row: (row.occurred_at, transaction.number(row.id)))

    _require_eligible(transaction, cue, now)
    chosen: dict[str, str] = {}
    left_out: dict[str, str] = {}
    for row in oldest_first(tied(transaction, cue.id, [RelationType.CUE])):
        if objection := _objection(transaction, row, now):
            left_out[row.id] = objection
        elif len(chosen) == most:
            left_out[row.id] = "over_maximum"
        else:
            chosen[row.id] = CUED
    against = {
        id for each in chosen for id in tied(transaction, each, [RelationType.CONTRADICTION])
    }
    for row in oldest_first(against - chosen.keys()):
        if objection := _objection(transaction, row, now):
            left_out[row.id] = objection
        else:
            chosen[row.id] = "contradiction"
            left_out.pop(row.id, None)
    return [*map(Choice._make, chosen.items())], [*map(Choice._make, left_out.items())]


def _objection(transaction: ScopeTransaction, row: Row, now: int) -> str | None:
    """Why this observation cannot be a member, if it cannot."""
    try:
        _require_eligible(transaction, ops.Pointer(row.id), now)
    except Refused as refusal:
        return _REASONS[refusal.invariant]
    return None


def _require_eligible(transaction: ScopeTransaction, pointer: ops.Pointer, now: int) -> None:
    """Ask the very guards that `assemble` would, on a draft that is then thrown away."""
    draft = Draft(ops.Assemble("", (pointer,)), transaction, now)
    pinning.members(draft, [pointer], Role.MEMBER)
    draft.raise_if_refused()
