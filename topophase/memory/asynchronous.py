"""`AsyncMemory`: every call runs on a thread, so the loop is never blocked."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, asynccontextmanager
from copy import copy
from functools import partial
from typing import Any, Self, TypeVar

from ..concurrency.locks import Lock
from ..concurrency.per_process import PerProcess
from ..models import arguments as check
from ..models.errors import StorageError
from ..storage.batches import WritingTransaction
from . import async_forks
from .async_calls import AsyncCalls
from .memory import Memory, engine_of
from .vectors.awaiting import on_thread

T = TypeVar("T")
_THREADS = 4


class _Shared:
    """Writers that wait for a batch fill their own pool, and leave the readers' alone."""

    def __init__(self, opener: Callable[[], Memory]) -> None:
        self.readers = PerProcess(partial(ThreadPoolExecutor, _THREADS, "topophase-read"))
        self.writers = PerProcess(partial(ThreadPoolExecutor, _THREADS, "topophase-write"))
        self.batches: dict[object, ThreadPoolExecutor] = {}  # By task, each with one thread.
        self.is_closed = False
        self._opener = opener
        self._memory: Memory | None = None
        self._opening = Lock()

    def memory(self) -> Memory:
        with self._opening.held():
            self._memory = self._memory or self._opener()
            return self._memory

    def close(self, owns_memory: bool) -> None:
        self.writers.get().shutdown()
        self.readers.get().shutdown()
        if self._memory and owns_memory:
            self._memory.close()


class AsyncMemory(AsyncCalls):
    """`Memory`'s operations as coroutines. A cancelled write is whole or absent.

    Args:
        target: What `Memory` takes, to be opened at the first use and closed by `close`; or an
            open `Memory`, which stays the caller's to close.
        **options: `Memory`'s other arguments. There can be none with an open `Memory`.
            The `embedder` may be async, and is then awaited on the caller's loop.
    """

    def __init__(
        self, target: str | os.PathLike[str] | Memory | None = None, **options: Any
    ) -> None:
        if isinstance(target, Memory) and options:
            raise check.wrong_type("the target, when there are options,", "a path", target)
        opener = (
            (lambda: target) if isinstance(target, Memory) else partial(Memory, target, **options)
        )
        self._shared = _Shared(opener)
        self._owns_memory = not isinstance(target, Memory)
        self._scope: str | None = None

    def scope(self, name: str) -> Self:
        """Another scope of the same store. It is open for as long as this memory is.

        Args:
            name: The user or tenant.
        """
        other = copy(self)
        other._scope = check.label("scope", name)  # noqa: SLF001
        return other

    async def run(self, work: Callable[[Memory], T]) -> T:
        """Do anything else with the `Memory`, such as using a `Ledger`, off the loop.

        Args:
            work: Called on a thread with the `Memory`. Its result is returned.
        """
        return await self._call(work, writes=True)

    @asynccontextmanager
    async def batch(self) -> AsyncIterator[None]:
        """Many writes, one commit. It belongs to this task, and other tasks' writes wait for it."""
        shared, task = self._open(), asyncio.current_task()
        # A batch belongs to its thread, so all of this task's calls go to one until it ends.
        is_outermost = task not in shared.batches
        thread = shared.batches[task] = shared.batches.get(task) or ThreadPoolExecutor(1)
        entered: list[AbstractContextManager[None]] = []

        def enter() -> WritingTransaction | None:
            batch = shared.memory().batch()
            batch.__enter__()
            entered.append(batch)
            return WritingTransaction.of_this_thread(engine_of(shared.memory()).store)

        def leave(error: BaseException | None) -> None:
            for batch in entered:
                batch.__exit__(type(error) if error else None, error, None)

        failure, process = None, os.getpid()
        try:
            with async_forks.inside(shared, await on_thread(thread, enter)):
                yield
                async_forks.require_not_inherited(shared)
        except BaseException as error:
            failure = error
            raise
        finally:
            if process == os.getpid():  # A forked child has neither the thread nor the batch.
                # Queued behind whatever is still running, and not to be cancelled with the task.
                undo = None if failure is None else _UndoError()
                leaving = on_thread(thread, partial(leave, undo))
                if is_outermost:
                    shared.batches.pop(task).shutdown(wait=False)
                await asyncio.shield(leaving)

    async def close(self) -> None:
        """Waits for the calls that have begun. On one that came from `scope()`, it does nothing."""
        if not _has_loop():
            return
        if asyncio.current_task() in self._shared.batches:
            raise StorageError("leave the batch before closing the memory")
        if self._scope is None:
            self._shared.is_closed = True
            # Not on the loop's own pool, which the embedder of a call that has begun may need.
            thread = ThreadPoolExecutor(1)
            closing = on_thread(thread, partial(self._shared.close, self._owns_memory))
            thread.shutdown(wait=False)
            await asyncio.shield(closing)

    async def __aenter__(self) -> Self:
        await self._call(lambda memory: None, writes=False)  # So that a bad store fails here.
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _open(self) -> _Shared:
        if self._shared.is_closed:
            raise StorageError("this memory has been closed")
        async_forks.require_not_inherited(self._shared)
        return self._shared

    async def _call(self, work: Callable[[Memory], T], writes: bool) -> T:
        shared = self._open()

        def in_scope() -> T:
            memory = shared.memory()
            return work(memory if self._scope is None else memory.scope(self._scope))

        usual = shared.writers if writes else shared.readers
        pool = shared.batches.get(asyncio.current_task(), usual.get())
        return await on_thread(pool, in_scope)


def _has_loop() -> bool:
    """False in a child that was forked from a task, and is now leaving that task's blocks."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


class _UndoError(Exception):
    """Given to a batch on its own thread, to undo it, in place of what the task raised."""
