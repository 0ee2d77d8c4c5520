"""Predicates on the records that a context puts before a model."""

from ..models.rows import RecordType, Role, Row, is_late
from ..models.states import Kind
from .neighbours import existing, opponents, referring, successor
from .subjects import Prompt


def prompt_is_current(it: Prompt) -> bool:
    """A context shows nothing that is overtaken, and no view that another replaces."""
    shown = existing(it.rows, (id for line in it.lines for id in (line.id, *line.against)))
    return not any(row.replaced or is_late(row.overtaken_at, it.now) for row in shown)


def old_turn_follows_new_fact(it: Prompt) -> bool:
    """A turn whose fact has since changed is marked, and comes after what replaced that fact."""
    earlier: set[str] = set()
    for line in it.lines:
        for row in existing(it.rows, line.against):
            if _changed_facts(it, row):
                return False
        for row in existing(it.rows, [line.id]):
            for fact in _changed_facts(it, row):
                if not line.is_marked or earlier.isdisjoint(_from_then_on(it, fact)):
                    return False
        earlier.update([line.id, *line.against])
    return True


def doubt_is_carried(it: Prompt) -> bool:
    """What speaks against a record, or against anything under it, is shown or counted with it."""
    for line in it.lines:
        beneath, against = existing(it.rows, [line.id]), set()
        for row in beneath:
            against |= opponents(it.rows, row.id) | row.ids(Role.COUNTEREVIDENCE)
            below = existing(it.rows, row.ids(Role.SOURCE, Role.EVIDENCE))
            beneath += [each for each in below if each not in beneath]
        standing = {row.id for row in existing(it.rows, against) if row.usable}
        if not line.has_more_against and not standing <= {line.id, *line.against}:
            return False
    return True


def _changed_facts(it: Prompt, turn: Row) -> list[Row]:
    if turn.type != RecordType.OBSERVATION or turn.kind == Kind.SYSTEM_INFERENCE:
        return []
    changed = []
    for fact in referring(it.rows, [turn.id], [Role.SOURCE]):
        ends = [source.valid_to for source in existing(it.rows, fact.ids(Role.SOURCE))]
        has_own_end = all(end is None or not is_late(end, fact.valid_to or 0) for end in ends)
        has_ended = is_late(fact.valid_to, it.now) and has_own_end
        if fact.type == RecordType.OBSERVATION and (
            has_ended or (fact.usable and fact.version > 1)
        ):
            changed.append(fact)
    return changed


def _from_then_on(it: Prompt, fact: Row) -> list[str]:
    """The fact, which may have been corrected in place, and all its successors."""
    ids = [fact.id]
    while (following := successor(it.rows, ids[-1])) and following.id not in ids:
        ids.append(following.id)
    return ids
