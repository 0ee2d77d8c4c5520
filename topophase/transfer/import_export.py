"""Imports an export. Rows can link forwards, so they are all stored and then all checked."""

from collections.abc import Iterator

from ..files.json_rows import Item
from ..invariants import checking
from ..invariants.neighbours import existing, successor
from ..memory import commit
from ..memory.calls import decide
from ..memory.clock import MAX_SKEW
from ..memory.engine import Engine
from ..memory.upgrade import settle_stored
from ..models import operations as ops
from ..models.errors import AlreadyExists, InvalidInput, Refused, at
from ..models.rows import CARRIES_TEXT, RecordType, Role, Row
from ..models.states import Invariant
from ..storage.protocol import AuditRow, ScopeTransaction
from .divergence import ends_earlier, has_more, is_ahead, is_same_version, may_be_extended_here
from .exports import read_line
from .history import History
from .report import Imported, warn

_ELSEWHERE = "import it into an empty scope"


def import_export(items: Iterator[Item], name: str, engine: Engine, report: Imported) -> None:
    """Takes the items after the header, up to and with the count."""
    history = History(engine)
    with engine.store.writing(engine.scope) as transaction:
        before, now = history.newest, engine.now(transaction)
        _store(items, name, transaction, history, report)
        with at(name):
            settle_stored(transaction, before)
            _keep_forgotten(transaction, before, now, report)
            for rows in transaction.walk(before):
                _check_invariants(rows, transaction)
                now = _caught_up(now, rows, limit=engine.clock() + MAX_SKEW)
                transaction.log(AuditRow("import", now, tuple(sorted(row.id for row in rows))))
    engine.queue_for_embedding(None)


def _check_invariants(rows: list[Row], transaction: ScopeTransaction) -> None:
    for row in rows:
        if violation := checking.first(checking.of_record(row, transaction)):
            advice = f" If this scope has changed what it links to, {_ELSEWHERE}."
            raise Refused("import", violation.invariant, f"{violation}{advice}")


def _caught_up(now: int, rows: list[Row], limit: int) -> int:
    """The export's clock may be ahead, and its updates must not seem to be still to come."""
    written = (time for row in rows for time in (row.recorded_at, row.touched_at))
    return max([now, *(time for time in written if time <= limit)])


def _store(
    items: Iterator[Item],
    name: str,
    transaction: ScopeTransaction,
    history: History,
    report: Imported,
) -> None:
    count = 0
    latest: Row | None = None  # The record whose earlier versions may follow.
    is_new, versions = False, 0
    ended: set[str] = set()  # The scope's observations that end earlier in the export.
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
                is_new = _admit(row, item.place, transaction, history, ended, report)
                continue
            versions += 1
            same = latest and (row.id, row.type, row.kind) == (latest.id, latest.type, latest.kind)
            in_turn = latest and versions == row.version < latest.version
            if not (same and in_turn and row.type == RecordType.OBSERVATION):
                raise InvalidInput("an earlier version must follow its observation, in order")
            if is_new:
                transaction.put_earlier(row)
            elif twin := transaction.earlier(row.id, row.version):
                _check_same(row, twin)
    raise InvalidInput(f"{name}: the export is cut short, since its last line is missing")


def _admit(
    row: Row,
    place: str,
    transaction: ScopeTransaction,
    history: History,
    ended: set[str],
    report: Imported,
) -> bool:
    """Store a latest row unless the scope has its id, and say whether it was stored."""
    stored, before = transaction.latest(row.id), history.newest
    if stored is None:
        _check_succession(row, transaction, before, ended)
        transaction.put(row)
        commit.update_index(transaction, None, row)
        report.added += 1
    elif transaction.number(row.id) > before:
        raise InvalidInput(f"the export has the id {row.id!r} twice")
    elif row.linked(Role.REJECTED_BY) and not stored.linked(Role.REJECTED_BY):
        # It binds new candidates too, so it matters even if this one is no longer served.
        raise _conflict("no rejection of", row.id)
    elif stored.forgotten:
        report.forgotten.append(row.id)
    else:
        twin = transaction.earlier(row.id, row.version) or stored
        if twin.version == row.version or row.type != RecordType.OBSERVATION:
            _check_same(row, twin)
        if is_ahead(row, stored):
            raise _conflict("an older state of", row.id)
        if row.type == RecordType.OBSERVATION and ends_earlier(row, twin):
            if not may_be_extended_here(row, twin, history):
                raise _conflict("a later end for", row.id)
            # It was extended here, or else updated there, which its successor will show.
            ended.add(row.id)
        if has_more(row, twin, transaction, history):
            warn(report, f"{place}: the export has added to {row.id!r}, which stays as it was here")
        report.already_there += 1
    return stored is None


def _check_same(row: Row, twin: Row) -> None:
    if not twin.forgotten and not row.forgotten and not is_same_version(row, twin):
        raise _conflict("another record as" if row.version == 1 else "another version of", row.id)


def _check_succession(
    row: Row, transaction: ScopeTransaction, before: int, ended: set[str]
) -> None:
    """A new record cannot take over from one that the scope has kept going, or has changed."""
    for link in row.linked(Role.PREDECESSOR):
        old = transaction.latest(link.id)
        if old is None or transaction.number(old.id) > before:
            continue
        if successor(transaction, old.id):
            raise _conflict("another successor of", old.id)
        if old.version > link.version and not old.forgotten:
            raise _conflict("corrected, and the export has updated,", old.id)
        if old.id in ended:
            raise _conflict("an older state of", old.id)


def _conflict(what: str, id: str) -> AlreadyExists:
    return AlreadyExists(
        "import", Invariant.IDENTITY, f"this scope has {what} {id!r}; {_ELSEWHERE}"
    )


def _keep_forgotten(transaction: ScopeTransaction, before: int, now: int, report: Imported) -> None:
    """What repeats a record that was forgotten here comes in as a tombstone."""
    for rows in transaction.walk(before):
        due = [row.id for row in rows if _repeats_forgotten(row, transaction)]
        for id in due:
            draft = decide(ops.Forget(id), transaction, now)
            if violation := checking.first(checking.of_write(draft.steps(), draft)):
                raise Refused("import", violation.invariant, str(violation))
            if draft.written:
                commit.commit(draft, transaction)
            for row in draft.written.values():
                if row.forgotten:
                    report.forgotten.append(row.id)
                    report.added -= 1
                elif row.type == RecordType.RELATION:  # So far it has only lost its note.
                    due.append(row.id)


def _repeats_forgotten(row: Row, transaction: ScopeTransaction) -> bool:
    roles = [Role.END] if row.type == RecordType.RELATION and row.text else CARRIES_TEXT
    return any(target.forgotten for target in existing(transaction, row.ids(*roles)))
