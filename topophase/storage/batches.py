"""A writing transaction and the savepoints inside it, as both back ends have them.

A transaction belongs to the thread or task that opened it. If it is a batch, that caller's later
writes join it, each as a savepoint. The worst that could happen here is that a write joins a
transaction that nobody will commit, since it would return and then be lost. So a transaction is
not joined once its block is over, nor in a forked child, nor unless it is a batch.
"""

import os
import threading
from abc import abstractmethod
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, Self

from ..concurrency import forks
from ..concurrency.blocks import Hold, block, holding
from ..concurrency.callers import Caller, caller
from ..models.errors import StorageError
from .protocol import BatchToken
from .transaction import SqlTransaction

# The locks of a batch that this process was forked inside, until it has seen them free. The parent
# may be waiting for this child, so a write here waits for one of them only briefly.
held_by_parent: set[Hashable] = set()
WAIT_FOR_PARENT = 1.0

_open: dict[tuple[object, threading.Thread], "WritingTransaction"] = {}  # By store and thread.


class WritingTransaction(Hold):
    """What a back end fills in is abstract. Each failure must be a `StorageError`."""

    survives_fork = False

    def __init__(self, store: object, name: str) -> None:
        self.name = name
        self.token = BatchToken()
        self.savepoints: list[_Savepoint] = []
        self.caller = caller()
        self.takes_writes = False
        self.scopes_with_new_documents: set[str] = set()  # In a batch. Some may have been undone.
        self._key = store, self.caller.thread
        self._process = os.getpid()

    @classmethod
    def of_this_thread(cls, store: object) -> Self | None:
        """The transaction that any task of this thread has open on the store."""
        found = _open.get((store, threading.current_thread())) if _open else None
        if not isinstance(found, cls) or found.is_over:
            return None
        return found

    @classmethod
    def own(cls, store: object) -> Self | None:
        """The caller's own transaction, ready for the next statement."""
        found = cls.of_this_thread(store)
        if found is None:
            return None
        found.require_own_process()
        if found.caller != caller():
            return None
        found.clear_savepoints()
        return found

    @property
    def is_inherited(self) -> bool:
        return self._process != os.getpid() and not self.survives_fork

    def require_own_process(self) -> None:
        if self.is_inherited:
            raise forked_inside_batch(self.name)

    @block
    def whole(self, is_batch: bool) -> Iterator[Self]:
        """Begin, and commit at the end of the block unless an exception ends it."""
        with holding(self):
            self.takes_writes = is_batch
            yield self
            self.takes_writes = False
            self.prepare_to_keep()
            self.commit()
            self.token.is_committed = True

    @block
    def part(self, scope: str | None) -> Iterator[Self]:
        """A write to this scope, or with `None` a batch. If it fails, only it is undone."""
        self.require_room(scope)
        with holding(_Savepoint(self, scope)) as savepoint:
            yield self
            self.prepare_to_keep()
            savepoint.keep()

    def require_room(self, scope: str | None) -> None:
        """Raise unless such a part can begin now."""
        # A write numbers its rows as it goes, so no other in its scope can come in the middle.
        is_inside_write = scope is not None and any(each.scope == scope for each in self.savepoints)
        if is_inside_write or not self.takes_writes:
            raise already_in_use(self.name, self.caller)
        self.require_open()

    def finish_write(self, scope: str, transaction: SqlTransaction) -> None:
        """In a batch, the new documents wait for the commit, to be posted together."""
        if not transaction.finish():
            return
        if self.takes_writes:
            self.scopes_with_new_documents.add(scope)
        else:
            transaction.post_if_due()

    def acquire(self) -> None:
        _open[self._key] = self
        self.begin()

    def release(self) -> None:
        self.takes_writes = False
        if not (self.token.is_committed or self.is_inherited):
            self.roll_back()
        if _open.get(self._key) is self:
            del _open[self._key]

    def clear_savepoints(self) -> None:
        """Finish those whose blocks are over."""
        while self.savepoints and self.savepoints[-1].is_over:
            self.savepoints[-1].release()

    def prepare_to_keep(self) -> None:
        self.require_own_process()
        self.clear_savepoints()
        self.require_open()

    def require_open(self) -> None:
        # After some failures the database undoes everything by itself, and COMMIT would not say so.
        if not self.is_open():
            raise StorageError(f"an earlier failure undid this whole batch on {self.name}")

    @abstractmethod
    def begin(self) -> None: ...

    @abstractmethod
    def commit(self) -> None: ...

    @abstractmethod
    def roll_back(self) -> None:
        """Must be right whether or not it has begun, committed or been rolled back."""

    @abstractmethod
    def is_open(self) -> bool:
        """Whether the database still has this transaction, and takes statements in it."""

    @abstractmethod
    def control(self, statement: str) -> None:
        """Run a statement about a savepoint."""

    @abstractmethod
    def undo_savepoint(self, name: str) -> bool:
        """Roll back to it. False if the whole transaction is lost instead."""

    @abstractmethod
    def changes(self) -> int:
        """A count that rises with each change to the database."""

    @abstractmethod
    def mark(self) -> Any:
        """Note how what waits in memory for the commit stands, as a savepoint begins."""

    @abstractmethod
    def undo_to(self, mark: Any) -> None:
        """Put it back as it stood. Must be repeatable."""

    @abstractmethod
    def locks(self) -> Iterable[Hashable]:
        """What another process would have to wait for, as `held_by_parent` names it."""


class _Savepoint(Hold):
    """An interrupt may leave one in the database. That does no harm, since each depth has a name
    of its own, and a name stands for the latest savepoint that has it.
    """

    def __init__(self, transaction: WritingTransaction, scope: str | None) -> None:
        self.scope = scope
        self._transaction = transaction
        self._depth = len(transaction.savepoints)
        self._name = f"part{self._depth}"
        self._mark = transaction.mark()
        self._changes = transaction.changes()
        self._must_undo = False

    def acquire(self) -> None:
        self._transaction.savepoints.append(self)
        self._transaction.control(f"SAVEPOINT {self._name}")
        self._must_undo = True

    def keep(self) -> None:
        # From here an interrupt leaves the write whole, since it may be too late to undo it.
        self._must_undo = False
        try:
            self._transaction.control(f"RELEASE {self._name}")
        except StorageError:
            self._must_undo = True
            raise

    def release(self) -> None:
        transaction = self._transaction
        if self not in transaction.savepoints or transaction.is_inherited:
            return
        if self._must_undo:
            if transaction.changes() != self._changes:
                transaction.token = BatchToken()  # What was read under the old one is undone.
            transaction.undo_to(self._mark)
            is_undone = transaction.undo_savepoint(self._name)
            self._must_undo = False
            if is_undone:
                transaction.control(f"RELEASE {self._name}")
        del transaction.savepoints[self._depth :]


def already_in_use(name: str, holder: Caller) -> StorageError:
    """The error for a caller that would wait for its own thread, which cannot run meanwhile."""
    if holder != caller():
        return StorageError(
            "another task on this thread has a batch open, and waiting for it would block the "
            "loop; do not await inside a batch"
        )
    return StorageError(
        f"cannot write to {name} in the middle of another call to it, as from a signal handler; "
        "write once that call has ended"
    )


def forked_inside_batch(name: str) -> StorageError:
    return StorageError(
        f"cannot use {name}: this process was forked inside a batch, which only its parent can "
        "finish; start the process before the batch or after it"
    )


def _note_parents_locks() -> None:
    for transaction in list(_open.values()):
        is_inside = transaction.caller.thread is threading.current_thread()
        if is_inside and transaction.is_inherited and not transaction.is_over:
            held_by_parent.update(transaction.locks())


forks.in_child(_note_parents_locks)
