"""Predicates on what one write did to one record.

A trail is a link that forgetting follows, to whatever may repeat a record's text.

Stored rows cannot show what a write left out, so some predicates compare them with the operation.
Those that judge a window or a blank text do not ask the helpers that the guards ask, or one fault
in such a helper would pass both.
"""

from collections.abc import Iterable
from operator import attrgetter
from typing import Any

from ..fsm.memory.machines import CANDIDATE, OBSERVATION, PHASE, TIER, VIEW
from ..fsm.table import Table
from ..models import operations as ops
from ..models.rows import CARRIES_TEXT, DEPENDENCE, RecordType, Role, Row, is_early, is_late
from ..models.states import Kind, Status, Tier, Use
from .neighbours import existing, opponents, referring, set_was_rejected, was_rejected
from .subjects import Step

_FIXED = attrgetter("type", "kind", "form", "label")
_STATUS_MACHINE: dict[RecordType, Table[Status, Any]] = {
    RecordType.OBSERVATION: OBSERVATION,
    RecordType.CANDIDATE: CANDIDATE,
    RecordType.VIEW: VIEW,
}


def id_is_not_reused(it: Step) -> bool:
    """An id keeps its type, kind, form and label, and no creation lands on a used one."""
    before, after = it.before, it.after
    if before is None:
        return after.id in ops.named_ids(it.operation)
    if isinstance(it.operation, ops.Update):
        creates = after.id == it.operation.successor.id
    else:
        creates = isinstance(it.operation, ops.Observe | ops.Derive | ops.Relate) and _is_target(it)
    return _FIXED(before) == _FIXED(after) and not creates


def forgotten_is_final(it: Step) -> bool:
    """A forgotten record stays forgotten, in its phase and tier; `forget` leaves its target so."""
    before, after = it.before, it.after
    if before is not None and before.forgotten:
        return after.forgotten and (before.phase, before.tier) == (after.phase, after.tier)
    return after.forgotten or not (isinstance(it.operation, ops.Forgetting) and _is_target(it))


def named_sources_are_linked(it: Step) -> bool:
    """A record links to each source, quote, member, piece of evidence or end that was named."""
    operation = it.operation.successor if isinstance(it.operation, ops.Update) else it.operation
    if it.after.id != operation.id:
        return True
    return all(
        {pointer.id for pointer in pointers} <= it.after.ids(role)
        for role, pointers in _named_by(operation).items()
        if pointers
    )


def _named_by(operation: ops.Operation) -> dict[Role, Iterable[ops.Pointer] | None]:
    """The records whose text the one that is written may repeat."""
    if isinstance(operation, ops.Observe):
        return {Role.SOURCE: operation.derived_from, Role.QUOTE: operation.quotes}
    if isinstance(operation, ops.Correct):
        return {Role.QUOTE: operation.quotes}
    if isinstance(operation, ops.Derive):
        return {Role.SOURCE: operation.sources}
    if isinstance(operation, ops.Assemble):
        return {Role.MEMBER: operation.members}
    if isinstance(operation, ops.Crystallize):
        return {Role.EVIDENCE: operation.evidence, Role.COUNTEREVIDENCE: operation.counterevidence}
    if isinstance(operation, ops.Relate):
        return {Role.END: (operation.a, operation.b)}
    return {}


def trails_are_laid(it: Step) -> bool:
    """What is made from a candidate, or quotes it, also links to the records behind it."""
    if not it.after.links:
        return True
    new = set(it.after.linked(Role.SOURCE, Role.QUOTE)) - set(it.before.links if it.before else ())
    targets = existing(it.rows, {link.id for link in new})
    behind = {id for target in targets for id in target.ids(Role.MEMBER, Role.COUNTEREVIDENCE)}
    return not behind or behind <= it.after.ids(*CARRIES_TEXT)


def trails_are_kept(it: Step) -> bool:
    """Forgetting can still reach an observation or view from wherever it once could."""
    if it.before is None or it.after.type == RecordType.CANDIDATE:
        return True
    return it.before.links == it.after.links or (
        it.before.ids(*CARRIES_TEXT) <= it.after.ids(*CARRIES_TEXT)
    )


def rejection_is_final(it: Step) -> bool:
    """A rejected candidate never comes back to life, and keeps its id sets."""
    if it.before is None or not was_rejected(it.before):
        return True
    return not it.after.usable and it.before.links == it.after.links


def rejected_sets_are_not_reused(it: Step) -> bool:
    """Assembling does not repeat a rejected member set, nor crystallizing an evidence set."""
    if not isinstance(it.operation, ops.Assemble | ops.Crystallize) or not _is_target(it):
        return True
    role = Role.MEMBER if isinstance(it.operation, ops.Assemble) else Role.EVIDENCE
    return not set_was_rejected(it.rows, role, it.after.ids(role))


def outdated_is_final(it: Step) -> bool:
    """What is stale or invalidated does not become usable, advance or get a new version."""
    before, after = it.before, it.after
    if before is None or before.usable:
        return True
    return not after.usable and (before.phase, before.version) == (after.phase, after.version)


def consent_only_shrinks(it: Step) -> bool:
    """Only a candidate, by letting go, regains a use; a withdrawal ends all dependents."""
    before, after = it.before, it.after
    if before is None or before.consent == after.consent:
        return True
    lets_go = isinstance(it.operation, ops.Disperse | ops.Reopen) and _is_target(it)
    if not (after.consent <= before.consent or lets_go):
        return False
    # What loses a use only by repeating another record passes the loss on, and ends nothing.
    if not _is_target(it):
        return True
    return not any(row.usable for row in referring(it.rows, [after.id], DEPENDENCE))


def built_inside_windows(it: Step) -> bool:
    """Nothing is built or stated on a record outside its window."""
    builds = isinstance(it.operation, ops.Observe | ops.Derive | ops.Assemble | ops.Crystallize)
    if not ((builds and _is_target(it)) or it.before is None) or not it.after.links:
        return True
    return all(_is_valid(row, it.now) for row in existing(it.rows, it.after.ids(*DEPENDENCE)))


def successor_takes_over(it: Step) -> bool:
    """An update leaves no instant at which both the old fact and the new one are valid."""
    if not isinstance(it.operation, ops.Update) or it.before is not None:
        return True
    old, start = it.rows.latest(it.operation.id), it.after.valid_from
    return old is not None and start is not None and is_late(old.valid_to, start)


def ending_closes_the_window(it: Step) -> bool:
    """After `end`, the observation is not valid at that instant or later."""
    if not isinstance(it.operation, ops.End) or not _is_target(it):
        return True
    return is_late(it.after.valid_to, it.now if it.operation.at is None else it.operation.at)


def earlier_versions_end_too(it: Step) -> bool:
    """What `end` or `update` ends has no earlier version that is valid from that instant on."""
    before, after = it.before, it.after
    if before is None or not isinstance(it.operation, ops.End | ops.Update):
        return True
    is_ended = _is_target(it) or before.valid_to != after.valid_to
    if not is_ended or after.type != RecordType.OBSERVATION:
        return True
    at = it.now if it.operation.at is None else it.operation.at
    versions = (it.rows.earlier(after.id, version) for version in range(1, after.version))
    # A window that had not begun by then must be empty.
    return all(
        is_late(row.valid_to, at if row.valid_from is None else max(at, row.valid_from))
        for row in versions
        if row is not None
    )


def versions_count_up(it: Step) -> bool:
    """A record starts at 1, and gains one version when corrected or crystallized again."""
    if it.before is None:
        return it.after.version == 1
    if not _is_target(it):
        return it.after.version == it.before.version
    corrected = isinstance(it.operation, ops.Correct)
    restated = isinstance(it.operation, ops.Crystallize) and it.before.stated
    return it.after.version == it.before.version + (corrected or restated)


def restore_revives_nothing(it: Step) -> bool:
    """A move keeps version, status and consent; only a retrievable, valid observation thaws."""
    before, after = it.before, it.after
    if before is None or not isinstance(it.operation, ops.TierOperation):
        return True
    # An observation that was cold, and no longer is.
    if before.tier == Tier.COLD != after.tier and after.type == RecordType.OBSERVATION:
        named = it.operation.version if isinstance(it.operation, ops.Restore) else None
        allowed = Use.RETRIEVE in after.consent and _is_valid(after, it.now)
        if not allowed or named not in (None, after.version):
            return False
    kept = (before.version, before.status, before.consent)
    return kept == (after.version, after.status, after.consent)


def changes_are_declared_edges(it: Step) -> bool:
    """Each change of status, phase or tier was taken as an edge of its machine."""
    before, after = it.before, it.after
    changes: list[tuple[str, str, str]] = [
        (PHASE.name, before.phase if before else PHASE.initial, after.phase),
        (TIER.name, before.tier if before else TIER.initial, after.tier),
    ]
    if machine := _STATUS_MACHINE.get(after.type):
        changes.append((machine.name, before.status if before else machine.initial, after.status))
        if before and machine is OBSERVATION and before.version != after.version:
            replaced = it.rows.earlier(before.id, before.version) or before
            changes.append((machine.name, before.status, replaced.status))
    taken = {(edge.machine, edge.source, edge.target) for edge in it.taken}
    return all(change in taken for change in changes if change[1] != change[2])


def doubt_is_not_blank(it: Step) -> bool:
    """White space is not taken for an insight's uncertainty or falsifier, or for a guess's."""
    operation, after = it.operation, it.after
    if isinstance(operation, ops.Crystallize) and _is_target(it):
        return _has_words(operation.uncertainty) and any(map(_has_words, operation.falsifiers))
    is_guess = after.type == RecordType.OBSERVATION and after.kind == Kind.SYSTEM_INFERENCE
    if not is_guess or (it.before is not None and it.before.version == after.version):
        return True
    text = after.fields()
    return text.get("confidence") is not None or _has_words(text.get("uncertainty"))


def opposed_stay_in_reach(it: Step) -> bool:
    """Housekeeping does not send a contradicted or falsifiable record to cold."""
    if not isinstance(it.operation, ops.Rebalance) or it.after.tier != Tier.COLD:
        return True
    return not opponents(it.rows, it.after.id)


def tier_step_keeps_phase(it: Step) -> bool:
    """A tier operation changes no phase, membership or text."""
    before, after = it.before, it.after
    if before is None or not isinstance(it.operation, ops.TierOperation):
        return True
    return (before.phase, before.links, before.text) == (after.phase, after.links, after.text)


def phase_step_keeps_tier(it: Step) -> bool:
    """Only a tier operation moves a record; a phase operation keeps content and idle time."""
    before, after = it.before, it.after
    if before is None:
        return after.tier == Tier.HOT or isinstance(it.operation, ops.Observe | ops.Update)
    if isinstance(it.operation, ops.PhaseOperation):
        content_kept = after.type != RecordType.OBSERVATION or before.text == after.text
        if not content_kept or before.touched_at != after.touched_at:
            return False
    return before.tier == after.tier or isinstance(it.operation, ops.TierOperation)


def no_bystander_is_ended(it: Step) -> bool:
    """A record ends only as a write's target, or because something that it links to changed."""
    before, after = it.before, it.after
    if before is None or before.status == after.status or _is_target(it):
        return True
    if after.status == Status.REJECTED:
        return isinstance(it.operation, ops.Reject)
    if after.forgotten:
        return any(row.forgotten for row in existing(it.rows, after.ids(*CARRIES_TEXT)))
    sources = existing(it.rows, after.ids(*DEPENDENCE))
    return any(row.id == it.operation.id or not row.usable for row in sources)


def _is_target(it: Step) -> bool:
    return it.after.id in ops.targets(it.operation)


def _is_valid(row: Row, now: int) -> bool:
    return not is_early(row.valid_from, now) and not is_late(row.valid_to, now)


def _has_words(text: str | None) -> bool:
    return bool(text and text.split())
