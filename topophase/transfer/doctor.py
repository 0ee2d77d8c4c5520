"""Checks a whole store against the catalogue and its indexes, and rebuilds the indexes."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import msgspec

from ..invariants import checking
from ..memory.commit import search_entry, update_index
from ..memory.policy import Indexing, indexing
from ..models.errors import InvalidInput, StorageError
from ..models.rows import RecordType, Row
from ..storage.protocol import Entry, ScopeTransaction, Store
from .shapes import check_shape

Progress = Callable[[int], object]


def _unwatched(count: int) -> None:
    pass


class Problem(NamedTuple):
    """`check` is an invariant's id, `index`, `row` or `file`. No problem quotes stored text."""

    check: str
    detail: str
    scope: str | None = None
    id: str | None = None


def size(store: Store, scopes: list[str]) -> int:
    """How many records these scopes have."""
    total = 0
    for scope in scopes:
        with store.reading(scope) as transaction:
            total += transaction.count()
    return total


def examine(store: Store, scopes: list[str], progress: Progress = _unwatched) -> Iterator[Problem]:
    """Changes nothing. `progress` is told how many more records have been checked."""
    for flaw in store.flaws():
        yield Problem("file", flaw)
    for scope in scopes:
        try:
            with store.reading(scope) as transaction:
                for rows in transaction.walk(skip_damaged=True):
                    for row in rows:
                        for check, detail in _of_record(row, transaction):
                            yield Problem(check, detail, scope, row.id)
                    progress(len(rows))
        except StorageError as error:
            yield Problem("file", f"the rest of this scope was not checked: {error}", scope)


def rebuild(store: Store, progress: Progress = _unwatched) -> None:
    """The indexes are all that is stored of the built-in views. No record is changed."""
    with store.rebuilding():
        for scope in store.scopes():
            with store.writing(scope) as transaction:
                for rows in transaction.walk(skip_damaged=True):
                    for row in rows:
                        if _misshapen(row) is None:
                            update_index(transaction, None, row)
                    progress(len(rows))


def _of_record(row: Row, transaction: ScopeTransaction) -> Iterator[tuple[str, str]]:
    try:
        for version in _stored_versions(row, transaction):
            if fault := _misshapen(version):
                yield "row", fault
                return
        for violation in dict.fromkeys(checking.of_record(row, transaction)):
            yield violation.invariant, f"breaks {violation.predicate.__name__}: {violation.words}"
        found, wanted = transaction.entry(row.id), _entry(row)
        if found != wanted:
            yield "index", f"its search entry is {_how_it_differs(found, wanted)}"
    except (StorageError, msgspec.DecodeError, AttributeError):
        yield "row", "it cannot be checked, since it depends on a damaged row"


def _stored_versions(row: Row, transaction: ScopeTransaction) -> Iterator[Row]:
    """The latest, and then the earlier ones up to any gap, which the catalogue reports."""
    yield row
    if row.type == RecordType.OBSERVATION:
        for version in range(1, row.version):
            earlier = transaction.earlier(row.id, version)
            if earlier is None:
                return
            yield earlier


def _how_it_differs(found: Entry | None, wanted: Entry | None) -> str:
    if found is None:
        return "missing"
    return "left behind" if wanted is None else "wrong"


def _misshapen(row: Row) -> str | None:
    try:
        check_shape(row)
    except InvalidInput as error:
        return str(error)
    except msgspec.DecodeError:
        return "its text is not JSON"
    return None


def _entry(row: Row) -> Entry | None:
    how = indexing(row)
    return None if how == Indexing.NOT_AT_ALL else search_entry(row, how)
