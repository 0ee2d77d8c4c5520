"""Who a batch belongs to: a thread or, inside an event loop, one task on it."""

import sys
import threading
from typing import NamedTuple

from ..models.errors import StorageError


class Caller(NamedTuple):
    """A thread's identifier, and the asyncio task that is running on it or else `None`."""

    thread: int
    task: object


def caller() -> Caller:
    """The thread and task that are running now."""
    task = None
    # No task can be running unless someone else has already paid for importing asyncio.
    if current_task := getattr(sys.modules.get("asyncio"), "current_task", None):
        try:
            task = current_task()
        except RuntimeError:
            task = None
    return Caller(threading.get_ident(), task)


def would_block_the_loop() -> StorageError:
    """The error for a task that would wait on another task of its own thread, which cannot run."""
    return StorageError(
        "another task on this thread has a batch open, and waiting for it would block the "
        "loop; do not await inside a batch"
    )
