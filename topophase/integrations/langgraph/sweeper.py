"""A thread that erases expired items at an interval."""

import logging
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress

_log = logging.getLogger("topophase")


class Sweeper:
    """It starts when it is made. `future` is done once it has stopped, and cancelling stops it."""

    def __init__(self, sweep: Callable[[], object], seconds: float) -> None:
        self.seconds = seconds
        self._process = os.getpid()
        self._is_wanted = True
        self._stopping = threading.Event()
        self.future: Future[None] = Future()
        self.future.add_done_callback(lambda _: self._ask_to_stop())
        self._thread = threading.Thread(
            target=self._run, args=(sweep,), name="topophase-ttl-sweeper", daemon=True
        )
        self._thread.start()

    def will_sweep_again(self) -> bool:
        return self._is_wanted and self._is_running()

    def was_left_in_parent(self) -> bool:
        """Whether this is a forked child, which has not stopped what its parent had started."""
        return self._is_wanted and self._process != os.getpid()

    def stop(self, timeout: float | None) -> bool:
        """Whether it stopped in time. A sweep that has begun is finished first."""
        self._ask_to_stop()
        if self._is_running():
            self._thread.join(timeout)
        return not self._is_running()

    def _is_running(self) -> bool:
        return self._process == os.getpid() and self._thread.is_alive()

    def _ask_to_stop(self) -> None:
        self._is_wanted = False
        if self._is_running():  # A fork may have copied the event with its lock held.
            self._stopping.set()

    def _run(self, sweep: Callable[[], object]) -> None:
        while not self._stopping.wait(self.seconds):
            try:
                sweep()
            except Exception:
                # A busy store must not end the sweeping, or expired text would stay for good.
                _log.exception("expired items could not be swept, and will be tried again")
        with suppress(InvalidStateError):  # It was cancelled.
            self.future.set_result(None)
