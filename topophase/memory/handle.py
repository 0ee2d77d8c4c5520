"""What a `Memory` is made of: a store, a scope in it, and a clock."""

import copy
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta, tzinfo
from typing import Self

from ..models import arguments as check
from ..models.instants import duration, instant, moment, time_zone
from ..models.records import Backlog
from ..models.rows import Row
from ..storage.opening import file_path, open_store
from ..storage.protocol import ScopeTransaction
from .reading.cache import HotCache
from .reading.reader import Reader
from .vectors.arithmetic import decoded
from .vectors.embedding import Embedder, Embedding


class Handle:
    def __init__(
        self,
        target: str | os.PathLike[str] | None = None,
        *,
        scope: str = "default",
        clock: Callable[[], datetime] | None = None,
        embedder: Embedder | None = None,
        timezone: str | tzinfo | None = None,
        timeout: timedelta | float = 30,
        create: bool = True,
    ) -> None:
        """Open the store at `target`, creating it if need be; with no target it lives in RAM.

        `clock` returns the present as an aware datetime. `embedder` turns a list of texts into
        vectors, for search by meaning. `timezone` is given to times that come
        without an offset, which are otherwise refused. A write waits `timeout` seconds for its
        turn. Without `create`, a file that is not there is an error.
        """
        for name, given in {"clock": clock, "embedder": embedder}.items():
            if given is not None and not callable(given):
                raise check.wrong_type(name, "a function", given)
        self._scope = check.label("scope", scope)
        self._clock = clock
        self._zone = time_zone(timezone)
        seconds = min(duration("timeout", timeout) / 1e6, threading.TIMEOUT_MAX)
        self._store = open_store(target, seconds, check.flag("create", create))
        self._hot = HotCache()
        self._embedding = None if embedder is None else Embedding(embedder, self._store)
        self._owns_store = True

    def scope(self, name: str) -> Self:
        """Another scope of the same store. It is open for as long as this memory is."""
        other = copy.copy(self)
        other._scope, other._owns_store = check.label("scope", name), False
        return other

    def scopes(self) -> list[str]:
        """The names of the scopes that hold anything, sorted."""
        return self._store.scopes()

    @contextmanager
    def batch(self) -> Iterator[None]:
        """Many writes, one commit. An exception that escapes the block undoes them all."""
        with self._store.batch():
            yield
        self._catch_up()

    def now(self) -> datetime:
        """The present, by this memory's clock."""
        return moment(self._now())

    def backlog(self) -> Backlog:
        """How many of this scope's records search cannot yet find by meaning."""
        return self._embedding.backlog(self._scope) if self._embedding else Backlog()

    def reindex(self) -> Backlog:
        """Embed the backlog, and return what is left of it. A batch puts this off to its end."""
        if self._embedding:
            self._embedding.meet_again()
        self._note_for_embedding(None)
        self._catch_up()
        return self.backlog()

    def backup(self, path: str | os.PathLike[str]) -> None:
        """Copy the whole store, with every scope, to a new file. A later `forget` misses it."""
        self._store.backup(file_path("the backup's path", path))

    def close(self) -> None:
        """Close the store. On a memory that came from `scope()`, this does nothing."""
        if self._owns_store:
            self._store.close()
            self._drop_caches()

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

    def _drop_caches(self) -> None:
        self._hot.clear()
        if self._embedding:
            self._embedding.cache.clear()

    def _note_for_embedding(self, rows: Iterable[Row] | None) -> None:
        if self._embedding:
            self._embedding.note(self._scope, rows)

    def _catch_up(self) -> None:
        if self._embedding:
            self._embedding.catch_up()

    @contextmanager
    def _reading(
        self, as_of: datetime | str | None = None, with_vectors: bool = False
    ) -> Iterator[tuple[Reader, ScopeTransaction]]:
        then = None if as_of is None else instant("as_of", as_of, self._zone)
        embedding = self._embedding if with_vectors else None
        space = embedding and embedding.space(self._scope)

        def vector_of(id: str) -> list[float] | None:
            vector = transaction.vector(id, space) if space else None
            return list(decoded(vector)) if vector else None

        with self._store.reading(self._scope) as transaction:
            now = self._now() if then is None else then
            yield Reader(transaction, now, vector_of if embedding else None), transaction
