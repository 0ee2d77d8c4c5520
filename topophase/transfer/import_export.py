"""Imports an export. Rows can link forwards, so they are all stored and then all checked."""

from collections.abc import Iterator

from ..files.json_rows import Item
from ..invariants import checking
from ..invariants.neighbours import existing
from ..memory import commit
from ..memory.calls import decide
from ..models import operations as ops
from ..models.errors import AlreadyExists, InvalidInput, Refused, at
from ..models.rows import CARRIES_TEXT, RecordType, Role, Row, is_late
from ..models.states import Invariant
from ..storage.protocol import AuditRow, ScopeTransaction
from .exports import read_line
from .report import Imported

_ELSEWHERE = "import it into an empty scope"


def import_export(
    items: Iterator[Item], name: str, transaction: ScopeTransaction, now: int, report: Imported
) -> None:
    """Takes the items after the header, up to and with the count."""
    before = transaction.newest()
    _store(items, name, transaction, before, report)
    with at(name):
        _keep_forgotten(transaction, before, now, report)
        for rows in transaction.walk(before):
            for row in rows:
                if violation := checking.first(checking.of_record(row, transaction)):
                    advice = f" If this scope has changed what it links to, {_ELSEWHERE}."
                    raise Refused("import", violation.invariant, f"{violation}{advice}")
            transaction.log(AuditRow("import", now, tuple(sorted(row.id for row in rows))))


def _store(
    items: Iterator[Item], name: str, transaction: ScopeTransaction, before: int, report: Imported
) -> None:
    """`before` is the number of the last record that was there before the import."""
    count = 0
    latest: Row | None = None  # The record whose earlier versions may follow.
    is_new, versions = False, 0
    for item in items:
        with at(item.place):
            if isinstance(item.value, dict) and item.value.keys() == {"records"}:
                if item.value["records"] != count:
                    raise InvalidInput(f"the export has {count:,} records, unlike what this says")
                return
            row, is_earlier = read_line(item.value)
            if not is_earlier:
                transaction.release()
                count, latest, versions = count + 1, row, 0
                is_new = _admit(row, transaction, before, report)
                continue
            versions += 1
            same = latest and (row.id, row.type, row.kind) == (latest.id, latest.type, latest.kind)
            in_turn = latest and versions == row.version < latest.version
            if not (same and in_turn and row.type == RecordType.OBSERVATION):
                raise InvalidInput("an earlier version must follow its observation, in order")
            if is_new:
                transaction.put_earlier(row)
    raise InvalidInput(f"{name}: the export is cut short, since its last line is missing")


def _admit(row: Row, transaction: ScopeTransaction, before: int, report: Imported) -> bool:
    """Store a latest row unless the scope has its id, and say whether it was stored."""
    stored = transaction.latest(row.id)
    if stored is None:
        transaction.put(row)
        commit.update_index(transaction, None, row)
        report.added += 1
    elif transaction.number(row.id) > before:
        raise InvalidInput(f"the export has the id {row.id!r} twice")
    elif stored.forgotten:
        report.forgotten.append(row.id)
    else:
        twin = transaction.earlier(row.id, row.version) or stored
        is_same = (twin.type, twin.kind) == (row.type, row.kind) and (
            twin.recorded_at == row.recorded_at or twin.text == row.text
        )
        if _is_ahead(row, stored) or not is_same:
            what = "an older state of" if is_same else "another record as"
            reason = f"this scope has {what} {row.id!r}; {_ELSEWHERE}"
            raise AlreadyExists("import", Invariant.IDENTITY, reason)
        report.already_there += 1
    return stored is None


def _is_ahead(row: Row, stored: Row) -> bool:
    """Whether the export knows of a change that would stop this scope serving the record."""
    if row.version > stored.version or row.forgotten or (stored.usable and not row.usable):
        return True
    end = row.valid_to if row.version == stored.version else None
    has_ended = end is not None and not is_late(stored.valid_to, end)
    return row.type == RecordType.OBSERVATION and (has_ended or not stored.consent <= row.consent)


def _keep_forgotten(transaction: ScopeTransaction, before: int, now: int, report: Imported) -> None:
    """What repeats a record that was forgotten here comes in as a tombstone."""
    for rows in transaction.walk(before):
        for row in existing(transaction, [row.id for row in rows]):
            roles = [Role.END] if row.type == RecordType.RELATION and row.text else CARRIES_TEXT
            if any(target.forgotten for target in existing(transaction, row.ids(*roles))):
                draft = decide(ops.Forget(row.id), transaction, now)
                if violation := checking.first(checking.of_write(draft.steps(), draft)):
                    raise Refused("import", violation.invariant, str(violation))
                if draft.written:
                    commit.commit(draft, transaction)
                    report.forgotten += draft.written
                    report.added -= len(draft.written)
