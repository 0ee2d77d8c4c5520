"""Who a lock or a batch belongs to: a thread or, inside an event loop, one task on it."""

import sys
import threading
from typing import NamedTuple


class Caller(NamedTuple):
    """A thread, and the asyncio task that is running on it or else `None`."""

    thread: threading.Thread  # Not its number, which a new thread can inherit from a dead one.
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
    return Caller(threading.current_thread(), task)
