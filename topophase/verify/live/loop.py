"""The event loop on which async callbacks run while a machine is checked.

Its clock jumps to the next timer whenever there is nothing else to do. So nothing waits, and yet
sleeps and timeouts end in the order in which they really would.
"""

import asyncio
import atexit
import math
import selectors
from functools import cache
from typing import Any

_MAX_TIMERS = 100  # That are let fire after one step, since a task may sleep without end.
_sleep = asyncio.sleep


class _Clock(selectors.DefaultSelector):
    now = 0.0
    is_held = False

    def select(self, timeout: float | None = None) -> Any:
        if timeout is not None and not self.is_held:
            # A loop fires a timer only once its clock has gone past it.
            self.now, timeout = math.nextafter(self.now + timeout, math.inf), 0
        return super().select(timeout)


class SimulatedLoop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        self._clock = _Clock()
        self._timers: list[asyncio.TimerHandle] = []
        self._in_pools: set[asyncio.Future[Any]] = set()
        super().__init__(self._clock)

    def time(self) -> float:
        return self._clock.now

    def call_at(self, when: float, *args: Any, **kwargs: Any) -> asyncio.TimerHandle:  # type: ignore[override]
        self._timers.append(timer := super().call_at(when, *args, **kwargs))
        return timer

    def run_in_executor(self, *args: Any) -> "asyncio.Future[Any]":  # type: ignore[override]
        """Work in a thread takes no time, or a timeout around it would always fire first."""
        self._in_pools.add(future := super().run_in_executor(*args))
        self._clock.is_held = True
        future.add_done_callback(self._left_pool)
        return future

    def settle(self) -> bool:
        """Run what a step left behind, and say whether it left anything."""
        has_leftovers = bool(self._waiting() or asyncio.all_tasks(self))
        if has_leftovers:
            self.run_until_complete(self._finish())
        self._timers, self._clock.now = [], 0.0
        return has_leftovers

    def _left_pool(self, future: "asyncio.Future[Any]") -> None:
        self._in_pools.discard(future)
        self._clock.is_held = bool(self._in_pools)

    def _waiting(self) -> list[asyncio.TimerHandle]:
        return [each for each in self._timers if not each.cancelled() and each.when() > self.time()]

    async def _finish(self) -> None:
        for _ in range(_MAX_TIMERS):
            if not self._waiting() and len(asyncio.all_tasks()) == 1:
                return
            if self._in_pools:
                await asyncio.wait(self._in_pools)
            await _sleep(min((each.when() - self.time() for each in self._waiting()), default=0))
        for timer in self._waiting():
            timer.cancel()
        if tasks := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)


@cache
def shared_loop() -> SimulatedLoop:
    """One for the process, since objects such as an `asyncio.Lock` belong to a loop."""
    loop = SimulatedLoop()
    atexit.register(loop.close)
    return loop


async def sleep(delay: float, result: Any = None) -> Any:
    """Stands in for `asyncio.sleep`, since a callback may run a loop of its own."""
    is_simulated = isinstance(asyncio.get_running_loop(), SimulatedLoop)
    return await _sleep(delay if is_simulated else 0, result)
