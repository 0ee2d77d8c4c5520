"""LangGraph's operations, as calls on a `Memory`."""

import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from datetime import datetime, timedelta
from functools import partial
from itertools import islice
from typing import cast

from langgraph.store import base

from ...concurrency.locks import Lock
from ...concurrency.per_process import PerProcess
from ...memory.memory import Memory, engine_of
from ...memory.vectors.awaiting import on_thread
from ...memory.writer import Writer
from ...models.errors import InvalidInput, NotFound, Refused
from ...models.instants import moment
from ...models.records import Observation
from ...models.states import Blocked, Status, Tier, Use
from .filters import matches_pattern, passes_filter
from .index import embedding_with, embeddings_of, fields_of
from .items import as_observation, item_fields, key_prefix, record_key, value_of
from .ranking import best_items
from .sweeper import Sweeper

_LABEL = {"store": "langgraph"}
_PAGE = 200
_SWEEP_MINUTES = 5  # LangGraph's default.


class TopoPhaseStore(base.BaseStore):
    """A LangGraph store. Each item is an observation of its value.

    Args:
        memory: The scope to keep the items in. It is a `Memory` also under asyncio.
        index: LangGraph's settings for search. `fields` are the paths in a value whose text is
            searched; by default, all of it. `embed` is a LangChain `Embeddings`, a function, an
            async function or a provider's name; by default, the memory's embedder, if any.
        ttl: LangGraph's settings for expiry, such as `default_ttl` in minutes. What has expired
            is hidden at once, and erased by `sweep_ttl` or `start_ttl_sweeper`.
    """

    supports_ttl = True

    def __init__(
        self,
        memory: Memory,
        *,
        index: base.IndexConfig | None = None,
        ttl: base.TTLConfig | None = None,
    ) -> None:
        if not isinstance(memory, Memory):
            raise InvalidInput("the store takes a Memory, also under asyncio")
        settings = index or {}
        self.memory = memory
        self.index_config = index
        self.ttl_config = ttl
        self.embeddings = embeddings_of(settings)
        self._fields = fields_of(settings)
        self._memory = memory  # The same scope, with the index's embedder if it has one.
        if self.embeddings is not None:
            self._memory = embedding_with(memory, settings["embed"], self.embeddings)
        self._threads = PerProcess(partial(ThreadPoolExecutor, None, "topophase-langgraph"))
        self._sweeper: Sweeper | None = None
        self._starting = Lock()

    def batch(self, ops: Iterable[base.Op]) -> list[base.Result]:
        """As in LangGraph's own stores, reads come first and the last put to a key wins.

        Args:
            ops: LangGraph's operations. There is a result for each, in the same order, and the
                puts among them are one transaction.
        """
        every = list(ops)
        if self._sweeper and self._sweeper.was_left_in_parent():
            self._start_sweeper(self._sweeper.seconds)
        for op in every:
            base.validate_op_namespace(op)
        results = [None if isinstance(op, base.PutOp) else self._read(op) for op in every]
        last_puts: dict[str, base.PutOp] = {}
        deleted = set()  # A delete erases the old versions, even if a later put wins.
        for op in every:
            if isinstance(op, base.PutOp):
                key = record_key(op.namespace, op.key)
                last_puts[key] = op
                if op.value is None:
                    deleted.add(key)
        if last_puts:
            with self._memory.batch():
                for key, put in last_puts.items():
                    self._put(key, put, erase=key in deleted)
        return results

    async def abatch(self, ops: Iterable[base.Op]) -> list[base.Result]:
        """Runs `batch` in a worker thread. The embedder's async methods run on the caller's loop.

        Args:
            ops: LangGraph's operations, as for `batch`.
        """
        work = partial(copy_context().run, self.batch, list(ops))
        return await on_thread(self._threads.get(), work)

    def record(self, namespace: tuple[str, ...], key: str) -> Observation | None:
        """The observation behind an item, to derive from or to quote.

        Args:
            namespace: The item's namespace.
            key: Its key in that namespace.
        """
        found = self._memory.keyed(record_key(namespace, key))
        return found[-1] if found else None

    def sweep_ttl(self) -> int:
        """Erase the items that have expired, which reads already hide. Returns how many."""
        memory, now = self._memory, self._now()
        ended = {"label": _LABEL, "status": "current", "valid_to": {"$lte": now}}
        # Finding them reads the whole scope, so writers are not kept waiting for that.
        expired = memory.records(where=ended, limit=2**62)
        if not expired:
            return 0
        erased = 0
        with memory.batch():
            for each in expired:
                with suppress(NotFound):  # The scope has been forgotten since.
                    record = cast(Observation, memory.get(each.id))
                    if record.status == Status.CURRENT and Blocked.EXPIRED in record.blocked:
                        Writer(engine_of(memory)).forget_unseen(record.id)
                        erased += 1
        return erased

    def start_ttl_sweeper(self, sweep_interval_minutes: float | None = None) -> Future[None]:
        """Call `sweep_ttl` at an interval, on a thread. Cancelling the returned future stops it.

        If a sweeper is running, it is left as it is. As in LangGraph, none starts on a store
        without `ttl` settings, unless an interval is given. A forked child gets a sweeper of its
        own when it first uses the store. Stop it before closing the memory.

        Args:
            sweep_interval_minutes: By default, the one in the `ttl` settings, or else 5.
        """
        if not (self.ttl_config or sweep_interval_minutes):
            finished: Future[None] = Future()
            finished.set_result(None)
            return finished
        configured = (self.ttl_config or {}).get("sweep_interval_minutes")
        minutes = sweep_interval_minutes or configured or _SWEEP_MINUTES
        if not (isinstance(minutes, int | float) and minutes > 0):
            raise InvalidInput("sweep_interval_minutes must be a number above 0")
        return self._start_sweeper(min(minutes * 60, threading.TIMEOUT_MAX))

    def stop_ttl_sweeper(self, timeout: float | None = None) -> bool:
        """Stop the sweeper, if there is one. Returns false if it is still finishing a sweep.

        Args:
            timeout: How many seconds to wait for that. By default, as long as it takes.
        """
        return self._sweeper is None or self._sweeper.stop(timeout)

    def _start_sweeper(self, seconds: float) -> Future[None]:
        with self._starting.held():
            if not (self._sweeper and self._sweeper.will_sweep_again()):
                self._sweeper = Sweeper(self.sweep_ttl, seconds)
            return self._sweeper.future

    def _read(self, op: base.Op) -> base.Result:
        if isinstance(op, base.GetOp):
            return self._get(op)
        if isinstance(op, base.SearchOp):
            return self._search(op)
        if isinstance(op, base.ListNamespacesOp):
            return self._namespaces(op)
        raise InvalidInput(f"{type(op).__name__} is no operation of a LangGraph store")

    def _get(self, op: base.GetOp) -> base.Item | None:
        record = self.record(op.namespace, op.key)
        if record is None or record.blocked:
            return None
        if op.refresh_ttl:
            self._refresh([record])
        return base.Item(**item_fields(record))

    def _search(self, op: base.SearchOp) -> list[base.SearchItem]:
        def accepts(record: Observation) -> bool:
            return not op.filter or passes_filter(value_of(record), op.filter)

        end = op.offset + op.limit
        found: Iterable[tuple[Observation, float | None]]
        if op.query:
            prefix = key_prefix(op.namespace_prefix)
            found = best_items(engine_of(self._memory), prefix, op.query, accepts, end)
        else:
            found = ((each, None) for each in self._under(op.namespace_prefix) if accepts(each))
        page = list(islice(found, op.offset, end))
        if op.refresh_ttl:
            self._refresh([record for record, _ in page])
        return [base.SearchItem(**item_fields(record), score=score) for record, score in page]

    def _under(self, namespace: tuple[str, ...]) -> Iterator[Observation]:
        """The records of the items in this namespace and those below it, oldest first."""
        after = None
        while page := self._memory.keyed(
            key_prefix(namespace), prefix=True, after=after, limit=_PAGE
        ):
            yield from (record for record in page if Use.RETRIEVE in record.consent)
            after = page[-1]

    def _namespaces(self, op: base.ListNamespacesOp) -> list[tuple[str, ...]]:
        found = {item_fields(record)["namespace"] for record in self._under(())}
        for how, path in op.match_conditions or ():
            if not path:
                continue
            if how == "prefix":
                found = {each for each in found if matches_pattern(each[: len(path)], path)}
            else:
                found = {each for each in found if matches_pattern(each[-len(path) :], path)}
        namespaces = sorted({each[: op.max_depth] for each in found})
        return namespaces[op.offset : op.offset + op.limit]

    def _put(self, key: str, op: base.PutOp, erase: bool) -> None:
        """Store, correct or delete one item. With `erase`, its old versions are forgotten first."""
        memory = self._memory
        old = self.record(op.namespace, op.key)
        # An item that is hidden for any reason but being cold is gone, so it starts afresh.
        if old and (erase or set(old.blocked) - {Blocked.COLD}):
            Writer(engine_of(memory)).forget_unseen(old.id)
            old = None
        if op.value is None:
            return
        if op.index is False:
            paths = []
        elif op.index is None:
            paths = self._fields
        else:
            paths = op.index
        content, fields = as_observation(op, paths)
        fields["valid_to"] = None if op.ttl is None else self._expiry(op.ttl)
        if old is None:
            memory.observe(content, key=key, label=_LABEL, source="LangGraph", **fields)
            return
        memory.correct(old, content, **fields)
        if old.tier == Tier.COLD:
            with suppress(Refused):  # It may have expired at once, or not consent.
                memory.restore(old.id)

    def _now(self) -> datetime:
        """The scope's time, by which reads judge expiry. This host's clock may be behind it."""
        engine = engine_of(self._memory)
        with engine.reading() as (_, transaction):
            return moment(engine.now(transaction))

    def _expiry(self, minutes: float) -> datetime:
        with suppress(TypeError, ValueError, OverflowError):
            return self._now() + timedelta(minutes=minutes)
        raise InvalidInput("ttl must be a number of minutes that ends before the year 10000")

    def _refresh(self, records: list[Observation]) -> None:
        """Start the time to live again, for those of these items that have one."""
        expiring = []
        for record in records:
            ttl = (record.metadata or {})["ttl"]
            if ttl:
                expiring.append((record, ttl))
        if not expiring:
            return
        with self._memory.batch():
            for record, ttl in expiring:
                with suppress(Refused):  # It has been changed, or has expired, since the read.
                    self._memory.extend(record, self._expiry(ttl))
