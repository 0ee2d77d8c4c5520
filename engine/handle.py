"""What a `Memory` is made of: a store, a scope in it, and a clock."""

import copy
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime, timedelta, tzinfo
from typing import Self

from ..storage.opening import file_path, open_store
from ..storage.protocol import Shelf
from . import arguments as check
from .instants import duration, instant, time_zone
from .reading.cache import HotCache
from .reading.reader import Reader


class Handle:
    def __init__(
        self,
        target: str | os.PathLike[str] | None = None,
        *,
        scope: str = "default",
        clock: Callable[[], datetime] | None = None,
        timezone: str | tzinfo | None = None,
        timeout: timedelta | float = 30,
        create: bool = True,
    ) -> None:
        """Open the store at `target`, creating it if need be; with no target it lives in RAM.

        `clock` returns the present as an aware datetime. `timezone` is given to times that come
        without an offset, which are otherwise refused. A write waits `timeout` seconds for its
        turn. Without `create`, a file that is not there is an error.
        """
        if clock is not None and not callable(clock):
            raise check.wrong_type("clock", "a function", clock)
        self._scope = check.label("scope", scope)
        self._clock = clock
        self._zone = time_zone(timezone)
        seconds = min(duration("timeout", timeout) / 1e6, threading.TIMEOUT_MAX)
        self._store = open_store(target, seconds, check.flag("create", create))
        self._hot = HotCache()
        self._owns_store = True

    def scope(self, name: str) -> Self:
        """Another scope of the same store. It is open for as long as this memory is."""
        other = copy.copy(self)
        other._scope, other._owns_store = check.label("scope", name), False
        return other

    def scopes(self) -> list[str]:
        """The names of the scopes that hold anything, sorted."""
        return self._store.scopes()

    def batch(self) -> AbstractContextManager[object]:
        """Many writes, one commit. An exception that escapes the block undoes them all."""
        return self._store.batch()

    def backup(self, path: str | os.PathLike[str]) -> None:
        """Copy the whole store, with every scope, to a new file. A later `forget` misses it."""
        self._store.backup(file_path("the backup's path", path))

    def close(self) -> None:
        """Close the store. On a memory that came from `scope()`, this does nothing."""
        if self._owns_store:
            self._store.close()
            self._hot.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} scope={self._scope!r}>"

    def _now(self) -> int:
        if self._clock is None:
            return time.time_ns() // 1000
        return instant("the clock's time", self._clock())

    @contextmanager
    def _reading(self) -> Iterator[tuple[Reader, Shelf]]:
        with self._store.reading(self._scope) as shelf:
            yield Reader(shelf, self._now()), shelf
