"""A thread that erases expired items at an interval."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress

_log = logging.getLogger("topophase")


class Sweeper:
    """It starts when it is made. `future` is done once it has stopped, and cancelling stops it."""

    def __init__(self, sweep: Callable[[], object], seconds: float) -> None:
        self._stopping = threading.Event()
        self.future: Future[None] = Future()
        self.future.add_done_callback(lambda _: self._stopping.set())
        self._thread = threading.Thread(
            target=self._run, args=(sweep, seconds), name="topophase-ttl-sweeper", daemon=True
        )
        self._thread.start()

    def will_sweep_again(self) -> bool:
        return self._thread.is_alive() and not self._stopping.is_set()

    def stop(self, timeout: float | None) -> bool:
        """Whether it stopped in time. A sweep that has begun is finished first."""
        self._stopping.set()
        self._thread.join(timeout)
        return not self._thread.is_alive()

    def _run(self, sweep: Callable[[], object], seconds: float) -> None:
        while not self._stopping.wait(seconds):
            try:
                sweep()
            except Exception:
                # A busy store must not end the sweeping, or expired text would stay for good.
                _log.exception("expired items could not be swept, and will be tried again")
        with suppress(InvalidStateError):  # It was cancelled.
            self.future.set_result(None)
