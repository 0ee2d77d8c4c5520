"""Predicates on what is stored: a record, an earlier version, a link."""

from ..models.rows import (
    ALWAYS,
    CARRIES_TEXT,
    DEPENDENCE,
    REPEATS,
    SERVING,
    RecordType,
    Role,
    is_late,
)
from ..models.states import Invariant, Kind, Phase, Status, Use
from .neighbours import restating, successor, was_rejected
from .preconditions import said
from .subjects import Linked, Replaced, Stored


def links_resolve(it: Stored) -> bool:
    """Every link names a version that exists."""
    return all(
        (target := it.rows.latest(link.id)) is not None and 1 <= link.version <= target.version
        for link in it.row.links
    )


def link_fits_type(it: Linked) -> bool:
    """Sources and quotes are no relations, a predecessor is alike, the rest are observations."""
    if it.link.role == Role.PREDECESSOR:
        return it.target.type == it.holder.type
    if it.link.role in (Role.SOURCE, Role.QUOTE, Role.ECHO):
        return it.target.type != RecordType.RELATION
    return it.target.type == RecordType.OBSERVATION


def forgotten_has_no_text(it: Stored) -> bool:
    """A forgotten record stores no text."""
    return not it.row.forgotten or it.row.text is None


def versions_are_forgotten_together(it: Replaced) -> bool:
    """An earlier version is forgotten, and has no text, exactly when the latest is."""
    lacks_text = it.earlier.forgotten if it.earlier.withheld else it.earlier.text is None
    return it.latest.forgotten == it.earlier.forgotten == lacks_text


def forgetting_follows_text(it: Linked) -> bool:
    """What may hold a forgotten record's text is forgotten, or for a relation has no note."""
    if not it.target.forgotten:
        return True
    if it.link.role == Role.END:
        return it.holder.text is None
    return it.holder.forgotten or it.link.role not in CARRIES_TEXT


def rejected_is_not_restated(it: Stored) -> bool:
    """No live insight says what a rejected one said from overlapping evidence."""
    row = it.row
    if not row.stated or row.status not in (Status.LIVE, Status.REJECTED):
        return True
    twins = restating(it.rows, row.fields().get("statement"), row.ids(Role.EVIDENCE))
    return not (any(twin.usable for twin in twins) and any(map(was_rejected, twins)))


def stale_view_has_no_text(it: Stored) -> bool:
    """A stale view stores no text."""
    return it.row.status != Status.STALE or it.row.text is None


def usable_rests_on_usable(it: Linked) -> bool:
    """A usable record's sources and members are usable, stated and at the version it pinned."""
    if not it.holder.usable or it.link.role not in DEPENDENCE:
        return True
    stated = it.target.type != RecordType.CANDIDATE or it.target.phase == Phase.CRYSTALLIZED
    return it.target.usable and stated and it.link.version == it.target.version


def quote_is_overtaken_in_time(it: Linked) -> bool:
    """A usable record is overtaken once what it quotes is corrected, ended, stale or replaced."""
    if not it.holder.usable or it.link.role != Role.QUOTE:
        return True
    end = _end_of_quote(it)
    return end is None or is_late(it.holder.overtaken_at, end)


def overtaking_follows_chains(it: Linked) -> bool:
    """A usable record is overtaken no later than anything that it quotes or is made from."""
    if not it.holder.usable or it.link.role not in REPEATS or it.target.overtaken_at is None:
        return True
    return is_late(it.holder.overtaken_at, it.target.overtaken_at)


def overtaken_has_a_cause(it: Stored) -> bool:
    """A record is overtaken only from an instant that one of its links accounts for."""
    if it.row.overtaken_at is None:
        return True
    for link in it.row.linked(*REPEATS):
        if target := it.rows.latest(link.id):
            own = _end_of_quote(Linked(it.row, link, target)) if link.role == Role.QUOTE else None
            if it.row.overtaken_at in (own, target.overtaken_at):
                return True
    return False


def _end_of_quote(it: Linked) -> int | None:
    target = it.target
    is_corrected = it.link.version != target.version
    if is_corrected or not target.usable or target.replaced or target.taken_back:
        return ALWAYS
    return target.valid_to


def predecessor_is_marked(it: Linked) -> bool:
    """What another record took over from says so, which takes a view out of search."""
    return it.link.role != Role.PREDECESSOR or it.target.has_successor


def marked_has_a_successor(it: Stored) -> bool:
    """A record is marked as taken over from only if it was."""
    return not it.row.has_successor or successor(it.rows, it.row.id) is not None


def note_is_about_latest(it: Linked) -> bool:
    """A relation keeps its note only while neither end has been corrected."""
    return (
        it.link.role != Role.END or it.holder.text is None or it.link.version == it.target.version
    )


def consent_within_sources(it: Linked) -> bool:
    """A dependent consents to no more than its sources, and they consent to its being built."""
    if it.link.role not in DEPENDENCE:
        return True
    within = it.holder.consent <= it.target.consent
    if it.holder.usable:
        needed = Use.ASSEMBLE if it.link.role == Role.MEMBER else Use.DERIVE
        return within and needed in it.target.consent
    # A candidate may since have taken other members; the `basis` links hold the old ones.
    return within or it.target.type == RecordType.CANDIDATE


def consent_within_what_is_repeated(it: Linked) -> bool:
    """A record can be found, shown or exported only if all whose text it may repeat can be."""
    return it.link.role not in CARRIES_TEXT or it.holder.consent & SERVING <= it.target.consent


def window_within_sources(it: Linked) -> bool:
    """A usable dependent's window lies inside its sources', or is empty."""
    if not it.holder.usable or it.link.role not in DEPENDENCE:
        return True
    start, end = it.holder.valid_from, it.holder.valid_to
    if start is not None and start == end:
        return True
    earliest, latest = it.target.valid_from, it.target.valid_to
    starts_inside = earliest is None or (start is not None and start >= earliest)
    return starts_inside and (latest is None or (end is not None and end <= latest))


def latest_is_not_superseded(it: Stored) -> bool:
    """The last version is not superseded, and an observation has the one before it."""
    row = it.row
    if row.type == RecordType.OBSERVATION and row.version > 1:
        return row.status != Status.SUPERSEDED and bool(it.rows.earlier(row.id, row.version - 1))
    return row.status != Status.SUPERSEDED


def earlier_is_not_current(it: Replaced) -> bool:
    """An earlier version is superseded or forgotten."""
    ended = it.earlier.status in (Status.SUPERSEDED, Status.FORGOTTEN)
    return ended and 1 <= it.earlier.version < it.latest.version


def insight_has_evidence(it: Stored) -> bool:
    """Exactly the crystallized candidates have evidence, and it is among their members."""
    if it.row.type != RecordType.CANDIDATE:
        return True
    evidence = it.row.ids(Role.EVIDENCE)
    stated = it.row.phase == Phase.CRYSTALLIZED
    return bool(evidence) == stated and evidence <= it.row.ids(Role.MEMBER)


def objection_is_self_report(it: Linked) -> bool:
    """A rejection cites a user's self-report."""
    return it.link.role != Role.REJECTED_BY or it.target.kind == Kind.USER_SELF_REPORT


def insight_is_hedged(it: Stored) -> bool:
    """A stored insight has an uncertainty and a falsifier."""
    if it.row.phase != Phase.CRYSTALLIZED or it.row.forgotten or it.row.withheld:
        return True
    text = it.row.fields()
    return said(text.get("uncertainty")) and any(map(said, text.get("falsifiers", ())))


def view_declares_loss(it: Stored) -> bool:
    """A fresh view says what it leaves out."""
    return it.row.status != Status.FRESH or it.row.withheld or said(it.row.fields().get("loss"))


def relation_has_two_ends(it: Stored) -> bool:
    """A relation ties two different observations."""
    return it.row.type != RecordType.RELATION or len(it.row.ids(Role.END)) == 2


def _admissible(it: Stored, invariant: Invariant) -> bool:
    if it.row.type != RecordType.OBSERVATION or it.row.forgotten or it.row.withheld:
        return True
    return invariant not in it.objections


def times_run_forwards(it: Stored) -> bool:
    """No stored observation's window or event ends before it starts."""
    return _admissible(it, Invariant.VALIDITY)


def origin_is_recorded(it: Stored) -> bool:
    """A stored observation has the provenance that its kind needs."""
    return _admissible(it, Invariant.PROVENANCE)


def guess_is_hedged(it: Stored) -> bool:
    """A stored inference or recognizer candidate says how unsure it is."""
    return _admissible(it, Invariant.UNCERTAINTY)


def content_is_plain(it: Stored) -> bool:
    """A stored observation fits its form, and a measurement has no interpretive key."""
    return _admissible(it, Invariant.REPRESENTATION)
