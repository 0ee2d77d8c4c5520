"""What a record may be used for. Every read asks `access`, which is the whole read policy."""

from collections.abc import Container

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
    consent: Container[Use],
    valid_from: int | None,
    valid_to: int | None,
    now: int,
    withheld: bool = False,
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
    if withheld:
        return Access(blocked or (Blocked.WITHHELD,), findable=False)
    return Access(blocked, findable)


def is_shareable(allowed: Access, consent: Container[Use]) -> bool:
    """Whether an export has the record's text."""
    return Use.SHARE in consent and allowed.blocked in ((), (Blocked.COLD,))


def consent_within(own: frozenset[Use], limit: frozenset[Use]) -> frozenset[Use]:
    """The one way that a withdrawal or a source changes a record's consent."""
    return own & limit
