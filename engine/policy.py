"""The read policy. Every read asks this one pure function, and no other code withholds text."""

from attrs import frozen

from ..models.rows import is_early, is_late
from ..models.states import Blocked, Status, Tier, Use


@frozen
class Access:
    """Text is shown only if `blocked` is empty. Search returns the record only if `findable`."""

    blocked: tuple[Blocked, ...]
    findable: bool


def access(
    status: Status,
    tier: Tier,
    consent: frozenset[Use],
    valid_from: int | None,
    valid_to: int | None,
    now: int,
) -> Access:
    blocked: tuple[Blocked, ...] = ()
    if status == Status.FORGOTTEN:
        blocked += (Blocked.FORGOTTEN,)
    if status == Status.INVALIDATED:
        blocked += (Blocked.INVALIDATED,)
    if status == Status.REJECTED:
        blocked += (Blocked.REJECTED,)
    if status == Status.STALE:
        blocked += (Blocked.STALE,)
    if tier == Tier.COLD:
        blocked += (Blocked.COLD,)
    if is_late(valid_to, now):
        blocked += (Blocked.EXPIRED,)
    if is_early(valid_from, now):
        blocked += (Blocked.NOT_YET_VALID,)
    findable = not blocked and status != Status.SUPERSEDED and Use.RETRIEVE in consent
    if Use.PRESENT not in consent:
        blocked += (Blocked.NO_CONSENT,)
    return Access(blocked, findable)
