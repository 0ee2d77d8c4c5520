"""Who a batch belongs to: a thread or, inside an event loop, one task on it."""

import sys
import threading
from typing import NamedTuple

from ..models.errors import StorageError


class Caller(NamedTuple):
    thread: int
    task: object


def caller() -> Caller:
    task = None
    # No task can be running unless someone else has already paid for importing asyncio.
    if current_task := getattr(sys.modules.get("asyncio"), "current_task", None):
        try:
            task = current_task()
        except RuntimeError:
            task = None
    return Caller(threading.get_ident(), task)


def would_block_the_loop() -> StorageError:
    return StorageError(
        "another task on this thread has a batch open, and waiting for it would block the "
        "loop; do not await inside a batch"
    )
