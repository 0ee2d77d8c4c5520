"""What a child may do if it was forked from inside an `AsyncMemory` batch.

The store sees a fork from inside a batch by the thread that forks. But this batch is on a worker
thread, so the store would take it for someone else's, and the child would wait out its timeout for
a parent that may be waiting for the child. So the batch is also noted in its task's context, which
passes on to whatever that task starts, such as another task or `asyncio.to_thread`.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from ..concurrency import forks
from ..storage.batches import WritingTransaction, forked_inside_batch, held_by_parent


class _Batch(NamedTuple):
    owner: object
    transaction: WritingTransaction
    process: int


_around: ContextVar[tuple[_Batch, ...]] = ContextVar("topophase_batches", default=())


@contextmanager
def inside(owner: object, transaction: WritingTransaction | None) -> Iterator[None]:
    """Note that the block is inside this batch of `owner`, which stands for an `AsyncMemory`."""
    outer = _around.get()
    if transaction:
        _around.set((*outer, _Batch(owner, transaction, os.getpid())))
    try:
        yield
    finally:
        _around.set(outer)


def require_not_inherited(owner: object) -> None:
    """Refuse a child that was forked inside a batch of `owner`."""
    for batch in _inherited():
        if batch.owner is owner:
            raise forked_inside_batch(batch.transaction.name)


def _inherited() -> list[_Batch]:
    # A task that was started inside a batch keeps the note after the batch is over.
    still_open = [batch for batch in _around.get() if not batch.transaction.is_over]
    return [batch for batch in still_open if batch.process != os.getpid()]


def _note_parents_locks() -> None:
    """For a child that opens the store itself."""
    for batch in _inherited():
        if batch.transaction.is_inherited:
            held_by_parent.update(batch.transaction.locks())


forks.in_child(_note_parents_locks)
