"""The lock on the writing connection."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ...models.errors import StorageError
from ..callers import Caller, caller, would_block_the_loop


class WriterLock:
    """A lock that belongs to a thread or, inside an event loop, to one task on it."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._lock = threading.Lock()
        self._holder: Caller | None = None

    def is_mine(self) -> bool:
        """Whether the caller holds the lock."""
        return self._holder is not None and self._holder == caller()

    @contextmanager
    def if_free(self) -> Iterator[bool]:
        """Take the lock only if that needs no waiting, and say whether it was taken."""
        is_free = self._lock.acquire(blocking=False)
        try:
            yield is_free
        finally:
            if is_free:
                self._lock.release()

    def __enter__(self) -> None:
        holder, me = self._holder, caller()
        if holder is not None and holder.thread == me.thread:
            raise would_block_the_loop()
        if not self._lock.acquire(timeout=self._timeout):
            raise StorageError(f"another thread was still writing after {self._timeout:g} s")
        self._holder = me

    def __exit__(self, *_: object) -> None:
        self._holder = None
        self._lock.release()
