"""The read policy, all of it: whose text is shown, found, put in a prompt or exported.

`access` is the rule, on one record's states. The functions after it say whose states count for an
earlier version, a relation or a built-in view, and what else a search, a prompt, an export or a
ledger needs. Readers present what these answer, and decide nothing themselves.

Being overtaken withholds no text. It keeps a record out of a prompt, and low in a search.
"""

from collections.abc import Container, Iterable
from enum import Enum

from attrs import evolve, frozen

from ..invariants.neighbours import existing, referring
from ..models.rows import ALWAYS, REPEATS, RecordType, Role, Row, Rows, is_early, is_late
from ..models.states import Blocked, Kind, Phase, Status, Tier, Use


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


def holds_until(row: Row) -> int | None:
    """When a quote of this latest version stops being true to it."""
    return ALWAYS if not row.usable or row.replaced or row.taken_back else row.valid_to


def overtaken_at(row: Row, rows: Rows) -> int | None:
    """From when this version is overtaken, by what the rows that it links to now say."""
    ends = []
    for link in row.linked(*REPEATS):
        for target in existing(rows, [link.id]):
            ends.append(target.overtaken_at)
            if link.role == Role.QUOTE:
                ends.append(holds_until(target) if link.version == target.version else ALWAYS)
    return min((end for end in ends if end is not None), default=None)


def is_overtaken(latest: Row, now: int) -> bool:
    return is_late(latest.overtaken_at, now)


def version_is_overtaken(row: Row, latest: Row, rows: Rows, now: int) -> bool:
    """An earlier version has quotes of its own, and stores no answer."""
    if row.version == latest.version:
        return is_overtaken(latest, now)
    return latest.usable and is_late(overtaken_at(row, rows), now)


def is_turn(row: Row) -> bool:
    """Something seen or said, as against a conclusion that was drawn from that."""
    return row.type == RecordType.OBSERVATION and row.kind != Kind.SYSTEM_INFERENCE


def changed_facts(turn: Row, rows: Rows, now: int) -> list[Row]:
    """The facts drawn from a turn that have since been corrected, updated or ended."""

    def has_changed(fact: Row) -> bool:
        if fact.usable and fact.version > 1:
            return True
        if fact.valid_to is None or not is_late(fact.valid_to, now):
            return False
        # A fact that only expired with one of its sources says nothing about the others.
        sources = existing(rows, fact.ids(Role.SOURCE))
        return not any(is_late(source.valid_to, fact.valid_to) for source in sources)

    drawn = referring(rows, [turn.id], [Role.SOURCE])
    return [each for each in drawn if each.type == RecordType.OBSERVATION and has_changed(each)]


def indexing(row: Row | None) -> Indexing:
    """Only what search could return at some time is kept where search looks."""
    if row is None or row.type == RecordType.RELATION or not row.usable or row.withheld:
        return Indexing.NOT_AT_ALL
    unstated = row.type == RecordType.CANDIDATE and row.phase != Phase.CRYSTALLIZED
    if unstated or row.replaced or row.tier == Tier.COLD or Use.RETRIEVE not in row.consent:
        return Indexing.NOT_AT_ALL
    # Looking for the key first saves decoding nearly every text.
    if row.text and '"searchable"' in row.text and row.fields().get("searchable") == []:
        return Indexing.NOT_AT_ALL
    return Indexing.BY_INDEX if Use.DERIVE in row.consent else Indexing.BY_READING


def may_be_hit(row: Row, allowed: Access) -> bool:
    """Whether search may return a record. It is asked even of what the index gave."""
    return allowed.findable and indexing(row) != Indexing.NOT_AT_ALL


def as_if_restored(row: Row) -> Row:
    """A search that was asked for cold matches judges them so. It shows none of their text."""
    return evolve(row, tier=Tier.HOT) if row.tier == Tier.COLD else row


def may_be_in_prompt(row: Row, now: int) -> bool:
    """Whether a prompt may show this latest row, be it a match or something beside one."""
    allowed = version_access(row, row, now)
    is_current = not row.replaced and not is_overtaken(row, now)
    return allowed.findable and not allowed.blocked and is_current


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
