"""The read policy, all of it: whose text is shown, found, put in a prompt or exported.

`access` is the rule, on one record's states. The functions after it say whose states count for an
earlier version, a relation or a built-in view, and what else a search, a prompt, an export or a
ledger needs. Readers present what these answer, and decide nothing themselves.
"""

from collections.abc import Container, Iterable
from enum import Enum

from attrs import frozen

from ..invariants.neighbours import existing
from ..models.rows import RecordType, Role, Row, Rows, is_early, is_late
from ..models.states import Blocked, Phase, Status, Tier, Use


@frozen
class Access:
    """Text is shown only if `blocked` is empty. Search returns the record only if `findable`."""

    blocked: tuple[Blocked, ...]
    findable: bool


class Indexing(Enum):
    """How search comes by a record."""

    NOT_AT_ALL = 0
    BY_READING = 1  # It does not consent to `derive`, so no index entry may be made from it.
    BY_INDEX = 2


def access(
    status: Status,
    tier: Tier,
    consent: Container[Use],
    valid_from: int | None,
    valid_to: int | None,
    now: int,
    withheld: bool = False,
) -> Access:
    """The rule itself, on plain values so that it can be proved for all of them."""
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


def version_access(row: Row, latest: Row, now: int) -> Access:
    """A version has its own window. Tier and consent belong to the id, so the latest's count."""
    # An invalidated inference's earlier versions came from the same sources.
    status = row.status if latest.usable else latest.status
    return access(
        status, latest.tier, latest.consent, row.valid_from, row.valid_to, now, row.withheld
    )


def record_blocked(row: Row, rows: Rows, now: int) -> tuple[Blocked, ...]:
    """For the latest row of any record. A relation's note needs both ends to be readable."""
    if row.type != RecordType.RELATION:
        return version_access(row, row, now).blocked
    if row.forgotten:
        return (Blocked.FORGOTTEN,)
    ends = existing(rows, row.ids(Role.END))
    return _in_order(reason for end in ends for reason in version_access(end, end, now).blocked)


def candidate_blocked(row: Row, version: int, now: int) -> tuple[Blocked, ...]:
    """A candidate has one row. What an earlier version said was dropped when it was reopened."""
    blocked = version_access(row, row, now).blocked
    if version == row.version:
        return blocked
    return _in_order([*blocked, Blocked.STALE])


def built_in_view_blocked(row: Row, latest: Row, now: int) -> tuple[Blocked, ...]:
    """It is blocked with its version, and stale once that has ended or may not be derived from."""
    blocked = version_access(row, latest, now).blocked
    if row.usable and Use.DERIVE in latest.consent:
        return blocked
    return _in_order([*blocked, Blocked.STALE])


def ledger_update_blocked(row: Row) -> tuple[Blocked, ...]:
    """Why a ledger cannot work out a value from this update, whatever the time.

    As for a summary, the tier of a source does not count.
    """
    blocked = access(row.status, Tier.HOT, row.consent, None, None, 0, row.withheld).blocked
    if Use.DERIVE in row.consent:
        return blocked
    return _in_order([*blocked, Blocked.NO_CONSENT])


def indexing(row: Row | None) -> Indexing:
    """Only what search could return at some time is kept where search looks."""
    if row is None or row.type == RecordType.RELATION or not row.usable or row.withheld:
        return Indexing.NOT_AT_ALL
    unstated = row.type == RecordType.CANDIDATE and row.phase != Phase.CRYSTALLIZED
    if unstated or row.tier == Tier.COLD or Use.RETRIEVE not in row.consent:
        return Indexing.NOT_AT_ALL
    # Looking for the key first saves decoding nearly every text.
    if row.text and '"searchable"' in row.text and row.fields().get("searchable") == []:
        return Indexing.NOT_AT_ALL
    return Indexing.BY_INDEX if Use.DERIVE in row.consent else Indexing.BY_READING


def may_be_hit(row: Row, allowed: Access) -> bool:
    """Whether search may return a record. It is asked even of what the index gave."""
    return allowed.findable and indexing(row) != Indexing.NOT_AT_ALL


def may_be_counterevidence(allowed: Access) -> bool:
    """Whether a prompt may show a record that nobody searched for, beside what it disputes."""
    return allowed.findable and not allowed.blocked


def is_shareable(allowed: Access, consent: Container[Use]) -> bool:
    """Sharing needs consent, and text that nothing but cold storage blocks."""
    return Use.SHARE in consent and allowed.blocked in ((), (Blocked.COLD,))


def may_export(row: Row, latest: Row, rows: Rows, now: int) -> bool:
    """Whether an export has this version's text. For a relation's note, its ends decide."""
    if ends := existing(rows, row.ids(Role.END)):
        return all(is_shareable(version_access(end, end, now), end.consent) for end in ends)
    return is_shareable(version_access(row, latest, now), latest.consent)


def consent_within(own: frozenset[Use], limit: frozenset[Use]) -> frozenset[Use]:
    """The one way that a withdrawal or a source changes a record's consent."""
    return own & limit


def _in_order(reasons: Iterable[Blocked]) -> tuple[Blocked, ...]:
    found = set(reasons)
    return tuple(reason for reason in Blocked if reason in found)
