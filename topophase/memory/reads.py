"""The reading half of `Memory`."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any

from ..models import arguments as check
from ..models.errors import NotFound
from ..models.instants import instant
from ..models.records import (
    AuditEntry,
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
from ..models.states import Invariant
from ..storage.protocol import AuditRow
from ..transfer.exports import export
from .fields import Id, Instant
from .filters import Where, compiled
from .handle import Handle
from .lookup import find
from .reading import context, outdated, search, snapshot, trace, views
from .reading.cache import Noted
from .reading.reader import Discloser, Reader
from .refs import any_id, stored_id
from .view_ids import built_in

MAX_QUERY = 100_000
_PAGE = 200
_SHORTEST_LINE, _MOST_LINES = 80, 1000
_TRACEABLE = (RecordType.OBSERVATION, RecordType.VIEW, RecordType.CANDIDATE)


class Reads(Handle):
    def get(self, id: Id, version: int | None = None, *, as_of: Instant | None = None) -> Any:
        """An `Observation`, `View`, `Candidate` or `Relation`, at its latest version by default."""
        id, version = any_id(id), check.optional_count("version", version)
        revision = self._store.revision() if version is None and as_of is None else None
        if kept := self._hot.find(revision, self._scope, id):
            return Reader(kept, self._now()).record(kept.row)
        view = built_in(id)
        with self._reading(as_of, with_vectors=bool(view)) as (reader, transaction):
            if view:
                if version not in (None, 1):
                    raise NotFound("get", Invariant.IDENTITY, f"{id!r} has no version {version}")
                return views.built_in_view(reader, "get", view)
            noted = Noted(transaction, find(transaction, "get", id, version=version))
            record = Reader(noted, reader.now).record(noted.row, version)
        self._hot.keep(revision, self._scope, noted)
        return record

    def history(self, id: Id) -> list[Any]:
        """Every version, oldest first."""
        id = any_id(id)
        view = built_in(id)
        with self._reading(with_vectors=bool(view)) as (reader, transaction):
            if view:
                return [views.built_in_view(reader, "history", view)]
            return reader.history(find(transaction, "history", id))

    def views(self, id: Id, kind: str | None = None) -> list[View]:
        """The views made directly from any version of this record, oldest first."""
        id, kind = stored_id(id), check.optional_text("kind", kind)
        with self._reading(with_vectors=True) as (reader, transaction):
            return views.views(reader, find(transaction, "views", id), kind)

    def trace(self, id: Id) -> Trace:
        """The observations under a record and against it. A usable trace is audited."""
        id = any_id(id)
        with self._store.writing(self._scope) as transaction:
            no_body = (lambda _: None) if self._embedding else None
            reader, start = Reader(transaction, self._now(), no_body), id
            if view := built_in(id):
                if blocked := views.built_in_view(reader, "trace", view).blocked:
                    return trace.unusable([(id, blocked)])
                start = view.source.id
            found = trace.trace(reader, find(transaction, "trace", start, *_TRACEABLE))
            if found.usable:
                transaction.log(AuditRow("trace", reader.now, (id,)))
            return found

    def connections(self, id: Id) -> Connections:
        """What a record was drawn from, and all that forgetting it would reach."""
        id = stored_id(id)
        with self._reading() as (reader, transaction):
            return trace.connections(reader, find(transaction, "connections", id))

    def search(
        self,
        query: str,
        *,
        limit: int = 10,
        where: Where | None = None,
        as_of: Instant | None = None,
    ) -> list[Hit]:
        """The best matches for some plain text, among what may be retrieved."""
        with self._searching(query, check.count("limit", limit), where, as_of) as (_, hits):
            return hits

    def context(
        self,
        query: str,
        *,
        max_chars: int = 4000,
        where: Where | None = None,
        include: Iterable[context.HasContext] = (),
    ) -> Context:
        """The best matches as text for a prompt, with their sources, doubts and counterevidence."""
        limit = min(10 + check.count("max_chars", max_chars) // _SHORTEST_LINE, _MOST_LINES)
        others = check.items("include", include)
        # They may take all that the hits leave, but the hits can have half.
        room = max(
            max_chars // 2, context.room_after(context.of_others(others, max_chars), max_chars)
        )
        with self._searching(query, limit, where) as (reader, hits):
            found = context.context(reader, hits, room)
        return context.joined(
            context.of_others(others, context.room_after(found, max_chars)), found
        )

    def records(
        self,
        *,
        where: Where | None = None,
        after: Id | None = None,
        limit: int = 100,
        as_of: Instant | None = None,
    ) -> list[Record]:
        """One page of the scope's records by id, blocked ones too. `after` is the last one seen."""
        after = "" if after is None else any_id(after, "after")
        limit, matches = check.count("limit", limit), compiled(where, self._zone)
        found: list[Record] = []
        with self._reading(as_of) as (reader, transaction):
            while len(found) < limit and (
                rows := transaction.page(after, _PAGE if where else limit)
            ):
                passing = (row for row in rows if matches(reader, row))
                found += map(reader.record, islice(passing, limit - len(found)))
                after = rows[-1].id
                transaction.release()
        return found

    def keyed(
        self, key: str, *, prefix: bool = False, after: Id | None = None, limit: int = 100
    ) -> list[Observation]:
        """The observations with this key or, of the readable ones, those whose keys start so."""
        key, prefix, limit = (
            check.text("key", key),
            check.flag("prefix", prefix),
            check.count("limit", limit),
        )
        found: list[Observation] = []
        with self._reading() as (reader, transaction):
            last = (
                0
                if after is None
                else transaction.number(find(transaction, "keyed", any_id(after)).id)
            )
            while rows := transaction.keyed(key, prefix, last, limit - len(found)):
                found += [
                    each for each in map(reader.observation, rows) if not (prefix and each.blocked)
                ]
                last = transaction.number(rows[-1].id)
        return found

    def timeline(
        self,
        *,
        start: Instant | None = None,
        end: Instant | None = None,
        thread: str | None = None,
        group: str | None = None,
        as_of: Instant | None = None,
    ) -> list[Observation]:
        """The readable observations in the order that they occurred. `end` is exclusive."""
        since = None if start is None else instant("start", start, self._zone)
        until = None if end is None else instant("end", end, self._zone)
        named = {"thread": thread, "group": group}
        within = {key: check.text(key, name) for key, name in named.items() if name is not None}
        with self._reading(as_of) as (reader, transaction):
            shown = map(reader.observation, transaction.by_time(since, until, within))
            return [observation for observation in shown if not observation.blocked]

    def outdated(self) -> list[Outdated]:
        """The views and inferences to make again, sources first, with what survives of theirs."""
        with self._reading() as (reader, transaction):
            return outdated.outdated(reader, transaction)

    def audit(self) -> list[AuditEntry]:
        """What was done in this scope and to which ids, oldest first."""
        with self._reading() as (_, transaction):
            return snapshot.audit(transaction)

    def disclose(self) -> list[Record]:
        """Every version whose text is still stored, blocked or not. Audited; never for a model."""
        with self._store.writing(self._scope) as transaction:
            if not transaction.newest():
                return []
            transaction.log(AuditRow("disclose", self._now(), ()))
        with self._reading() as (reader, transaction):
            stored = Discloser(transaction, reader.now).stored
            return [each for rows in transaction.walk() for row in rows for each in stored(row)]

    def export(self) -> list[dict[str, Any]]:
        """The lines of an export: the text that may be shared, and the structure of the rest."""
        with self._reading() as (reader, transaction):
            return list(export(reader, transaction))

    def snapshot(self) -> dict[str, list[dict[str, Any]]]:
        """Everything that this scope's reads can show, as one JSON value."""
        with self._reading(with_vectors=True) as (reader, transaction):
            return dict(snapshot.snapshot(reader, transaction))

    @contextmanager
    def _searching(
        self, query: str, limit: int, where: Where | None, as_of: Instant | None = None
    ) -> Iterator[tuple[Reader, list[Hit]]]:
        query, matches = check.text("query", query, MAX_QUERY), compiled(where, self._zone)
        embedding, nearest = self._embedding, None
        meaning = query
        if embedding and not query.islower():
            with self._reading(as_of) as (reader, transaction):
                meaning = search.without_speakers(reader, transaction, query)
        vector = embedding.query(self._scope, meaning) if embedding else None
        with self._reading(as_of) as (reader, transaction):
            if embedding and vector:
                nearest = partial(embedding.nearest, transaction, self._scope, vector)
            yield reader, search.search(reader, transaction, query, limit, matches, nearest)
