"""Whose turn it is to use the writing connection."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ...models.errors import StorageError


class Turn:
    """A lock that belongs to a thread or, inside an event loop, to one task on it."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._lock = threading.Lock()
        self._holder: tuple[int, object] | None = None

    def is_mine(self) -> bool:
        return self._holder is not None and self._holder == _caller()

    @contextmanager
    def if_free(self) -> Iterator[bool]:
        """Take the turn only if that needs no waiting, and say whether it was taken."""
        is_free = self._lock.acquire(blocking=False)
        try:
            yield is_free
        finally:
            if is_free:
                self._lock.release()

    def __enter__(self) -> None:
        holder, caller = self._holder, _caller()
        if holder is not None and holder[0] == caller[0]:
            raise StorageError(
                "another task on this thread has a batch open, and waiting for it would block the "
                "loop; do not await inside a batch"
            )
        if not self._lock.acquire(timeout=self._timeout):
            raise StorageError(f"another thread was still writing after {self._timeout:g} s")
        self._holder = caller

    def __exit__(self, *_: object) -> None:
        self._holder = None
        self._lock.release()


def _caller() -> tuple[int, object]:
    task = None
    # No task can be running unless someone else has already paid for importing asyncio.
    if current_task := getattr(sys.modules.get("asyncio"), "current_task", None):
        try:
            task = current_task()
        except RuntimeError:
            task = None
    return threading.get_ident(), task
