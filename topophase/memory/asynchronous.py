"""`AsyncMemory`: every call runs on a thread, so the loop is never blocked."""

import asyncio
import os
import threading
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, asynccontextmanager
from copy import copy
from functools import partial, wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from ..models import arguments as check
from ..models.errors import StorageError
from .memory import Memory

P = ParamSpec("P")
T = TypeVar("T")
_THREADS = 4


class _Shared:
    """Writers that wait for a batch fill their own pool, and leave the readers' alone."""

    def __init__(self, opener: Callable[[], Memory]) -> None:
        self.readers = ThreadPoolExecutor(_THREADS, "topophase-read")
        self.writers = ThreadPoolExecutor(_THREADS, "topophase-write")
        self.batches: dict[object, ThreadPoolExecutor] = {}  # By task, each with one thread.
        self.is_closed = False
        self._opener = opener
        self._memory: Memory | None = None
        self._opening = threading.Lock()

    def memory(self) -> Memory:
        with self._opening:
            self._memory = self._memory or self._opener()
            return self._memory

    def close(self, owns_memory: bool) -> None:
        self.writers.shutdown()
        self.readers.shutdown()
        if self._memory and owns_memory:
            self._memory.close()


def _awaitable(
    method: Callable[Concatenate[Memory, P], T], writes: bool
) -> Callable[Concatenate["AsyncMemory", P], Coroutine[Any, Any, T]]:
    @wraps(method)
    async def call(self: "AsyncMemory", /, *arguments: P.args, **options: P.kwargs) -> T:
        return await self._call(lambda memory: method(memory, *arguments, **options), writes)

    return call


class AsyncMemory:
    """`Memory`'s operations as coroutines. A cancelled write is whole or absent.

    It takes `Memory`'s arguments and opens the store at its first use, or it takes a `Memory`.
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
        """Another scope of the same store. It is open for as long as this memory is."""
        other = copy(self)
        other._scope = check.label("scope", name)
        return other

    async def run(self, work: Callable[[Memory], T]) -> T:
        """Do anything else with the `Memory`, such as using a `Ledger`, off the loop."""
        return await self._call(work, writes=True)

    @asynccontextmanager
    async def batch(self) -> AsyncIterator[None]:
        """Many writes, one commit. It belongs to this task, and other tasks' writes wait for it."""
        shared, task = self._open(), asyncio.current_task()
        is_outermost = task not in shared.batches
        thread = shared.batches[task] = shared.batches.get(task) or ThreadPoolExecutor(1)
        entered: list[AbstractContextManager[None]] = []

        def enter() -> None:
            batch = shared.memory().batch()
            batch.__enter__()
            entered.append(batch)

        def leave(error: BaseException | None) -> None:
            for batch in entered:
                batch.__exit__(type(error) if error else None, error, None)

        failure = None
        try:
            await asyncio.wrap_future(thread.submit(enter))
            yield
        except BaseException as error:
            failure = error
            raise
        finally:
            # Queued behind whatever is still running, and not to be cancelled with the task.
            leaving = asyncio.wrap_future(thread.submit(leave, failure and _UndoError()))
            if is_outermost:
                shared.batches.pop(task).shutdown(wait=False)
            await asyncio.shield(leaving)

    async def close(self) -> None:
        """Waits for the calls that have begun. On one that came from `scope()`, it does nothing."""
        if asyncio.current_task() in self._shared.batches:
            raise StorageError("leave the batch before closing the memory")
        if self._scope is None:
            self._shared.is_closed = True
            await asyncio.shield(asyncio.to_thread(self._shared.close, self._owns_memory))

    async def __aenter__(self) -> Self:
        await self._call(id, writes=False)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _open(self) -> _Shared:
        if self._shared.is_closed:
            raise StorageError("this memory has been closed")
        return self._shared

    async def _call(self, work: Callable[[Memory], T], writes: bool) -> T:
        shared = self._open()

        def on_thread() -> T:
            memory = shared.memory()
            return work(memory if self._scope is None else memory.scope(self._scope))

        pool = shared.batches.get(asyncio.current_task()) or (
            shared.writers if writes else shared.readers
        )
        return await asyncio.wrap_future(pool.submit(on_thread))

    observe = _awaitable(Memory.observe, writes=True)
    observe_group = _awaitable(Memory.observe_group, writes=True)
    correct = _awaitable(Memory.correct, writes=True)
    update = _awaitable(Memory.update, writes=True)
    extend = _awaitable(Memory.extend, writes=True)
    withdraw = _awaitable(Memory.withdraw, writes=True)
    forget = _awaitable(Memory.forget, writes=True)
    forget_scope = _awaitable(Memory.forget_scope, writes=True)
    derive = _awaitable(Memory.derive, writes=True)
    relate = _awaitable(Memory.relate, writes=True)
    assemble = _awaitable(Memory.assemble, writes=True)
    gather = _awaitable(Memory.gather, writes=True)
    crystallize = _awaitable(Memory.crystallize, writes=True)
    reopen = _awaitable(Memory.reopen, writes=True)
    disperse = _awaitable(Memory.disperse, writes=True)
    reject = _awaitable(Memory.reject, writes=True)
    move = _awaitable(Memory.move, writes=True)
    restore = _awaitable(Memory.restore, writes=True)
    rebalance = _awaitable(Memory.rebalance, writes=True)
    reindex = _awaitable(Memory.reindex, writes=True)
    trace = _awaitable(Memory.trace, writes=True)
    disclose = _awaitable(Memory.disclose, writes=True)
    get = _awaitable(Memory.get, writes=False)
    history = _awaitable(Memory.history, writes=False)
    views = _awaitable(Memory.views, writes=False)
    connections = _awaitable(Memory.connections, writes=False)
    search = _awaitable(Memory.search, writes=False)
    context = _awaitable(Memory.context, writes=False)
    keyed = _awaitable(Memory.keyed, writes=False)
    records = _awaitable(Memory.records, writes=False)
    timeline = _awaitable(Memory.timeline, writes=False)
    outdated = _awaitable(Memory.outdated, writes=False)
    audit = _awaitable(Memory.audit, writes=False)
    export = _awaitable(Memory.export, writes=False)
    snapshot = _awaitable(Memory.snapshot, writes=False)
    scopes = _awaitable(Memory.scopes, writes=False)
    backlog = _awaitable(Memory.backlog, writes=False)
    backup = _awaitable(Memory.backup, writes=False)
    now = _awaitable(Memory.now, writes=False)


class _UndoError(Exception):
    pass
