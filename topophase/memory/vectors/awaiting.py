"""Lets a worker thread use an async embedder, on the event loop of the task that it works for.

An async client belongs to the loop that it was first used on. So a loop of our own serves only
calls that come from no task, as those of a plain `Memory` do.
"""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, wait
from contextvars import copy_context
from typing import Any, TypeVar

from ...concurrency import forks
from ...concurrency.per_process import PerProcess

T = TypeVar("T")
_LOOP_CHECK_SECONDS = 0.2


class _Caller:
    """A task that is waiting for a thread. It is made on that task's loop."""

    def __init__(self) -> None:
        self.gone: Future[None] = Future()  # Done once the task has stopped waiting.
        self._loop = asyncio.get_running_loop()
        self._context = copy_context()

    def wait_for(self, awaitable: Awaitable[T]) -> T:
        """On the thread. Raises `CancelledError` if the task, or its loop, stops first."""
        if not self._is_waiting():
            _discard(awaitable)
            raise CancelledError
        coroutine = awaitable if inspect.iscoroutine(awaitable) else _as_coroutine(awaitable)
        # In the task's context, so that its tracing and callbacks reach the embedder.
        future = self._context.run(asyncio.run_coroutine_threadsafe, coroutine, self._loop)
        either: list[Future[Any]] = [future, self.gone]
        while not future.done() and self._is_waiting():
            wait(either, _LOOP_CHECK_SECONDS, FIRST_COMPLETED)
        future.cancel()  # This does nothing if it has finished.
        return future.result()

    def _is_waiting(self) -> bool:
        return not self.gone.done() and self._loop.is_running()


class _Working(threading.local):
    caller: _Caller | None = None


_working = _Working()


def _start_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="topophase-embedder", daemon=True).start()
    return loop


_own_loop = PerProcess(_start_loop)


def _forget_caller() -> None:
    """The task and its loop stay in the parent, so a child would wait for them for ever."""
    _working.caller = None


forks.in_child(_forget_caller)


def on_thread(pool: Executor, work: Callable[[], T]) -> "asyncio.Future[T]":
    """Start `work` on a thread, from which an embedder is awaited on the running loop.

    The pool must not be the loop's default one. An embedder may need that, and would wait for ever
    if it were full of threads that wait for embedders.
    """
    caller = _Caller()

    def for_caller() -> T:
        _working.caller = caller
        try:
            return work()
        finally:
            _working.caller = None

    future = asyncio.wrap_future(pool.submit(for_caller))
    future.add_done_callback(lambda _: caller.gone.set_result(None))
    return future


def can_await() -> bool:
    """Whether this thread is working for a task, through `on_thread`."""
    return _working.caller is not None


def is_abandoned() -> bool:
    """Whether the task that this thread works for has been cancelled."""
    return _working.caller is not None and _working.caller.gone.done()


def resolved(result: Any) -> Any:
    """What an embedder returned or, if that is awaitable, what it comes to."""
    if not inspect.isawaitable(result):
        return result
    if _working.caller is None:
        return asyncio.run_coroutine_threadsafe(_as_coroutine(result), _own_loop.get()).result()
    return _working.caller.wait_for(result)


def _discard(awaitable: Awaitable[Any]) -> None:
    """Close a coroutine, or Python warns that it was never awaited."""
    if inspect.iscoroutine(awaitable):
        awaitable.close()


async def _as_coroutine(awaitable: Awaitable[T]) -> T:
    return await awaitable
