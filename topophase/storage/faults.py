"""A store that fails on request, for showing that a failed write leaves nothing behind."""

from collections.abc import Iterator
from typing import Any, cast

from ..concurrency.blocks import block
from ..models.errors import StorageError
from .protocol import WRITE_METHODS, ScopeTransaction, Store


class InjectedFault(StorageError):
    """The failure that `failing` causes."""

    def __init__(self) -> None:
        super().__init__("storage failed, as was asked for")


def failing(store: Store, after: int) -> Store:
    """Each transaction fails after its `after`th write, or after its last if it makes fewer."""
    return cast(Store, _FailingStore(store, after))


class _FailingStore:
    """Passes everything on to a real store, but lets no transaction commit that has written."""

    def __init__(self, store: Store, after: int) -> None:
        self._store = store
        self._after = after

    def __getattr__(self, name: str) -> Any:
        return getattr(self._store, name)

    @block
    def writing(self, scope: str, must_last: bool = True) -> Iterator["_FailingTransaction"]:
        with self._store.writing(scope, must_last) as real:
            transaction = _FailingTransaction(real, self._after)
            yield transaction
            if transaction.writes:
                raise InjectedFault


class _FailingTransaction:
    """Counts the calls of `WRITE_METHODS`, and raises once the `after`th has been made."""

    def __init__(self, transaction: ScopeTransaction, after: int) -> None:
        self._transaction = transaction
        self._after = after
        self.writes = 0

    def __getattr__(self, name: str) -> Any:
        method = getattr(self._transaction, name)
        if name not in WRITE_METHODS:
            return method

        def write(*arguments: Any) -> Any:
            result = method(*arguments)
            self._transaction.flush()  # So that the failure has something to undo.
            self.writes += 1
            if self.writes >= self._after:
                raise InjectedFault
            return result

        return write
