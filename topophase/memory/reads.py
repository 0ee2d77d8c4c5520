"""Each read: check its arguments, open a transaction, and have `reading/` build the answer."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from ..invariants.neighbours import tied
from ..models import arguments as check
from ..models.errors import InvalidInput, NotFound
from ..models.instants import optional_instant
from ..models.records import (
    AuditEntry,
    Backlog,
    Connections,
    Context,
    Hit,
    Observation,
    Outdated,
    Record,
    Trace,
    View,
)
from ..models.rows import RecordType
from ..models.states import Invariant, RelationType
from ..storage.protocol import AuditRow
from .clock import scope_time
from .engine import Engine
from .fields import Instant
from .filters import Where, compiled
from .lookup import find
from .reading import context, listing, mentions, outdated, snapshot, timeline, trace, views
from .reading.cache import CachedRows
from .reading.context import HasContext
from .reading.export import export_lines
from .reading.reader import Discloser, Reader
from .refs import Id, any_id, stored_id
from .searching import MAX_QUERY, searching
from .text.terms import required_terms
from .view_ids import built_in

_TRACEABLE = (RecordType.OBSERVATION, RecordType.VIEW, RecordType.CANDIDATE)


class Reads:
    """The reads of one scope. Each takes the arguments that `Memory`'s method documents."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def get(self, id: Id, version: int | None, as_of: Instant | None) -> Record:
        engine = self._engine
        id, version = any_id(id), check.optional_count("version", version)
        # Only the latest version as of now is cached.
        revision = engine.store.revision() if version is None and as_of is None else None
        if cached := engine.cache.find(revision, engine.scope, id):
            return Reader(cached, scope_time(engine.clock, cached.last_audited)).record(cached.row)
        view = built_in(id)
        with engine.reading(as_of, with_vectors=bool(view)) as (reader, transaction):
            if view:
                if version not in (None, 1):
                    raise NotFound("get", Invariant.IDENTITY, f"{id!r} has no version {version}")
                return views.built_in_view(reader, "get", view)
            cached = CachedRows(transaction, find(transaction, "get", id, version=version))
            record = Reader(cached, reader.now).record(cached.row, version)
        engine.cache.keep(revision, engine.scope, cached)
        return record

    def history(self, id: Id) -> list[Record]:
        id = any_id(id)
        view = built_in(id)
        with self._engine.reading(with_vectors=bool(view)) as (reader, transaction):
            if view:
                return [views.built_in_view(reader, "history", view)]
            return reader.history(find(transaction, "history", id))

    def views(self, id: Id, kind: str | None) -> list[View]:
        id, kind = stored_id(id), check.optional_text("kind", kind)
        with self._engine.reading(with_vectors=True) as (reader, transaction):
            return views.views(reader, find(transaction, "views", id), kind)

    def trace(self, id: Id) -> Trace:
        engine, id = self._engine, any_id(id)
        # A usable trace is audited, so this read takes the write lock.
        with engine.store.writing(engine.scope) as transaction:
            # A vector view exists if there is an embedder, but a trace has no use for its body.
            no_vector = (lambda _: None) if engine.embedding else None
            reader = Reader(transaction, engine.now(transaction), no_vector)
            start = id
            if view := built_in(id):
                if blocked := views.built_in_view(reader, "trace", view).blocked:
                    return trace.unusable([(id, blocked)])
                start = view.source.id
            found = trace.trace(reader, find(transaction, "trace", start, *_TRACEABLE))
            if found.usable:
                transaction.log(AuditRow("trace", reader.now, (id,)))
            return found

    def connections(self, id: Id) -> Connections:
        id = stored_id(id)
        with self._engine.reading() as (reader, transaction):
            return trace.connections(reader, find(transaction, "connections", id))

    def search(
        self,
        query: str,
        limit: int,
        where: Where | None,
        as_of: Instant | None,
        include_cold: bool,
        min_similarity: float | None,
    ) -> list[Hit]:
        limit, include_cold = check.count("limit", limit), check.flag("include_cold", include_cold)
        matches = compiled(where, self._engine.zone)
        with searching(self._engine, query, min_similarity, as_of) as searcher:
            return searcher.hits(limit, matches, include_cold)

    def tied_to_cue(self, cue: str) -> set[str]:
        """The ids that `cue` relations tie to this one."""
        with self._engine.reading() as (_, transaction):
            return tied(transaction, cue, [RelationType.CUE])

    def context(
        self,
        query: str,
        max_chars: int,
        where: Where | None,
        include: Iterable[HasContext],
        min_similarity: float | None,
    ) -> Context:
        max_chars, others = check.count("max_chars", max_chars), check.items("include", include)
        matches = compiled(where, self._engine.zone)
        # What is included may take all that the hits leave, but the hits can always have half.
        left_by_others = context.room_after(context.of_others(others, max_chars), max_chars)
        room = max(max_chars // 2, left_by_others)
        with searching(self._engine, query, min_similarity) as searcher:
            page = context.Page(searcher.reader, self._engine.zone)
            for entry in searcher.entries(room, matches):
                page.add_match(entry, room)
            found = page.context()
        included = context.of_others(others, context.room_after(found, max_chars))
        return context.joined(included, found)

    def records(
        self,
        where: Where | None,
        after: Id | None,
        limit: int,
        as_of: Instant | None,
    ) -> list[Record]:
        after = "" if after is None else any_id(after, "after")
        limit, matches = check.count("limit", limit), compiled(where, self._engine.zone)
        with self._engine.reading(as_of) as (reader, transaction):
            rows = listing.passing(
                reader, transaction, matches, after, listing.PAGE if where else limit
            )
            return list(map(reader.record, islice(rows, limit)))

    def keyed(self, key: str, prefix: bool, after: Id | None, limit: int) -> list[Observation]:
        key = check.text("key", key)
        prefix = check.flag("prefix", prefix)
        limit = check.count("limit", limit)
        found: list[Observation] = []
        with self._engine.reading() as (reader, transaction):
            last = 0
            if after is not None:
                last = transaction.number(find(transaction, "keyed", any_id(after)).id)
            while rows := transaction.keyed(key, prefix, last, limit - len(found)):
                # A key is text. To match a blocked one by its start would tell something of it.
                found += [
                    each for each in map(reader.observation, rows) if not (prefix and each.blocked)
                ]
                last = transaction.number(rows[-1].id)
        return found

    def timeline(
        self,
        start: Instant | None,
        end: Instant | None,
        thread: str | None,
        group: str | None,
        as_of: Instant | None,
        limit: int | None,
        latest: bool,
    ) -> list[Observation]:
        limit, latest = check.optional_count("limit", limit), check.flag("latest", latest)
        since = optional_instant("start", start, self._engine.zone)
        until = optional_instant("end", end, self._engine.zone)
        named = {"thread": thread, "group": group}
        within = {key: check.text(key, name) for key, name in named.items() if name is not None}
        with self._engine.reading(as_of) as (reader, transaction):
            rows = timeline.readable(reader, transaction, since, until, within, limit, latest)
            return [reader.observation(row) for row in rows]

    def outdated(self, id: Id | None) -> list[Outdated]:
        id = None if id is None else stored_id(id)
        with self._engine.reading() as (reader, transaction):
            if id is None:
                return list(outdated.outdated(reader, transaction.ended(reader.now)).values())
            found = outdated.outdated(reader, [find(transaction, "outdated", id)])
            return [found[id]] if id in found else []

    def audit(self) -> list[AuditEntry]:
        with self._engine.reading() as (_, transaction):
            return snapshot.audit(transaction)

    def disclose(self) -> list[Record]:
        if not self._audit_going_past_the_policy("disclose"):
            return []
        with self._engine.reading() as (reader, transaction):
            stored = Discloser(transaction, reader.now).stored
            return [each for rows in transaction.walk() for row in rows for each in stored(row)]

    def mentions(self, query: str) -> list[Record]:
        asked = required_terms(check.text("query", query, MAX_QUERY))
        if not asked:
            raise InvalidInput("query must have a word in it; `disclose` lists everything")
        if not self._audit_going_past_the_policy("mentions"):
            return []
        with self._engine.reading() as (reader, transaction):
            return mentions.mentions(Discloser(transaction, reader.now), transaction, asked)

    def export(self) -> list[dict[str, Any]]:
        with self._engine.reading() as (reader, transaction):
            return list(export_lines(reader, transaction))

    def snapshot(self) -> dict[str, list[dict[str, Any]]]:
        with self._engine.reading(with_vectors=True) as (reader, transaction):
            return snapshot.snapshot(reader, transaction)

    def backlog(self) -> Backlog:
        embedding = self._engine.embedding
        return embedding.backlog(self._engine.scope) if embedding else Backlog()

    def _audit_going_past_the_policy(self, call: str) -> bool:
        """False, with no entry, if the scope is empty: the entry would bring it into being."""
        with self._engine.store.writing(self._engine.scope) as transaction:
            if not transaction.newest():
                return False
            transaction.log(AuditRow(call, self._engine.now(transaction), ()))
        return True
