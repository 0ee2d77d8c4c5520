"""A lock that is a queue: whoever is at the front has it.

With `threading.Lock`, a thread that is interrupted around `acquire` cannot tell whether it has the
lock. Here a place in the queue is both the lock and the record of who has it, so leaving can be
repeated safely, and a waiter can remove a holder that no longer exists.
"""

import math
import os
import threading
import time
from contextlib import suppress

from .blocks import Block, Hold, holding
from .callers import caller

_BETWEEN_CHECKS = 0.05  # Seconds. A waiter is woken sooner, unless the holder no longer exists.


class Lock:
    """First come, first served. It is not re-entrant.

    `room` is how many may hold it at once. One that has held it for `lease` seconds no longer
    counts among them.
    """

    def __init__(self, room: int = 1, lease: float = math.inf) -> None:
        self.room = room
        self.lease = lease
        self.queue: list[Turn] = []

    def held(self, timeout: float = math.inf) -> Block["Turn"]:
        """Wait for the lock. With a timeout, ask the turn's `has_come` whether it was had."""
        return holding(Turn(self, timeout))

    def turn_of_this_thread(self) -> "Turn | None":
        """The place that this thread already has in the queue, for any of its tasks."""
        for turn in self.queue.copy():
            if turn.caller.thread is threading.current_thread() and not turn.is_over:
                return turn
        return None


class Turn(Hold):
    """One caller's place in a lock's queue."""

    def __init__(self, lock: Lock, timeout: float) -> None:
        self.caller = caller()
        self.has_come = False
        self.bell = threading.Lock()  # Released to wake this caller.
        self._lock = lock
        self._timeout = timeout
        self._process = os.getpid()
        self._ends_at = math.inf

    def acquire(self) -> None:
        lock, deadline = self._lock, time.monotonic() + self._timeout
        lock.queue.append(self)
        while self not in (front := lock.queue[: lock.room]):
            if gone := [turn for turn in front if turn.is_gone()]:
                gone[0].leave_queue()
            elif (left := deadline - time.monotonic()) > 0:
                self.bell.acquire(timeout=min(left, _BETWEEN_CHECKS))
            else:
                return
        self._ends_at = time.monotonic() + lock.lease
        self.has_come = True

    def release(self) -> None:
        self.leave_queue()

    def leave_queue(self) -> None:
        queue = self._lock.queue
        try:
            queue.remove(self)
        except ValueError:
            return
        for turn in queue[: self._lock.room]:
            with suppress(RuntimeError):  # Its bell is already ringing.
                turn.bell.release()

    def is_gone(self) -> bool:
        """Whether others should stop waiting for this caller."""
        if self.is_over or time.monotonic() > self._ends_at:
            return True
        # Only the thread that forked lives on in a child, as its main thread.
        return self._process != os.getpid() and self.caller.thread is not threading.main_thread()
