"""A coroutine for each call in the table, for `AsyncMemory` to inherit.

Type checkers cannot follow the loop below, so `make spec` writes `async_calls.pyi` for them from
the same table.
"""

from collections.abc import Callable
from functools import wraps
from operator import methodcaller
from typing import Any

from .calls import CALLS, Effect
from .memory import Memory


class AsyncCalls:
    """A subclass has `_call(work, writes)`, which runs `work(memory)` on a thread."""


def _awaitable(method: Callable[..., Any], writes: bool) -> Callable[..., Any]:
    @wraps(method)
    async def call(self: Any, /, *arguments: Any, **options: Any) -> Any:
        # By name, since the memory may be of a subclass that overrides the method.
        return await self._call(methodcaller(method.__name__, *arguments, **options), writes)

    return call


for _each in CALLS:
    _method = getattr(Memory, _each.name)
    setattr(AsyncCalls, _each.name, _awaitable(_method, writes=_each.effect != Effect.READ))
