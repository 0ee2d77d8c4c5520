"""Copies whole scopes from one store to another, as they are: no policy, and no new audit entry."""

from collections.abc import Callable

from ..memory.commit import update_index
from ..models.errors import StorageError
from ..storage.protocol import ScopeTransaction, Store


def copy_store(source: Store, destination: Store, progress: Callable[[int], object]) -> int:
    """All or nothing. Returns the number of scopes."""
    scopes = source.scopes()
    with destination.batch():
        for scope in scopes:
            with source.reading(scope) as old, destination.writing(scope) as new:
                if new.newest():
                    raise StorageError(
                        f"the destination already has scope {scope!r}; nothing was copied"
                    )
                _copy_scope(old, new, progress)
    return len(scopes)


def _copy_scope(
    old: ScopeTransaction, new: ScopeTransaction, progress: Callable[[int], object]
) -> None:
    known = {(name, probe): key for key, name, probe in new.spaces()}
    spaces = {
        key: known.get((name, probe)) or new.add_space(name, probe)
        for key, name, probe in old.spaces()
        if old.vector_summary(key).size
    }
    for rows in old.walk():
        new.release()
        for row in rows:
            new.put(row)
            for version in range(1, row.version):
                if earlier := old.earlier(row.id, version):
                    new.put_earlier(earlier)
            update_index(new, None, row)
            for was, now in spaces.items():
                if vector := old.vector(row.id, was):
                    new.put_vector(row.id, now, vector)
        progress(len(rows))
    for entry in old.audit(0):
        new.log(entry)
