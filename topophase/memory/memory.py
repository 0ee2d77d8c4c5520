"""`Memory`: the public calls and their documentation. Its parts do the work."""

import copy
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta, tzinfo
from typing import Any, Self, TypeVar, Unpack, cast, overload

from attrs import evolve

from ..concurrency.blocks import block
from ..models import arguments as check
from ..models.errors import InvalidInput, StorageError, refused_as
from ..models.instants import duration, moment, time_zone
from ..models.records import (
    AuditEntry,
    Backlog,
    Candidate,
    Connections,
    Context,
    Gathering,
    Hit,
    Observation,
    Outdated,
    Proposal,
    Receipt,
    Record,
    Relation,
    Trace,
    View,
)
from ..models.states import RelationTypeLike, TierLike
from ..storage.opening import file_path, open_store
from .clock import checked_clock, system_clock
from .engine import Engine
from .fields import Content, Instant, ObservationFields, Uses, VersionFields
from .filters import Where, compiled
from .parsing import Parser
from .reading.context import HasContext
from .reads import Reads
from .refs import Id, RefLike, new_or_given, pointer
from .searching import MAX_QUERY
from .text.records import plain
from .upgrade import finish_upgrade
from .vectors.embedding import Embedder, Embedding
from .writer import Writer

M = TypeVar("M", bound="Memory")
R = TypeVar("R", Observation, View, Candidate, Relation)


class Memory:
    """One scope of a store. Safe to share between threads.

    A write either happens whole or raises, having changed nothing: `InvalidInput` for a malformed
    argument, `Refused` if a rule forbids it, `StorageError` if the store fails.

    Where a call takes an id it also takes a record. A ref is a record, an `(id, version)` pair or
    an id. A time is a datetime or ISO 8601 text.

    Args:
        target: A file, or a `postgresql://` URL. With none, the store lives in RAM.
        scope: The user or tenant. Nothing crosses between scopes.
        clock: Returns the present as an aware datetime. By default, the system's clock.
        embedder: Turns a list of texts into their vectors, for search by meaning. It may be
            async.
        timezone: Given to times that come without an offset, which are otherwise refused.
        timeout: How long a write waits for other writers: a timedelta, or seconds.
        create: Whether to make the store if it is not there. If false, that is an error.
    """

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
        for name, given in {"clock": clock, "embedder": embedder}.items():
            if given is not None and not callable(given):
                raise check.wrong_type(name, "a function", given)
        scope = check.label("scope", scope)
        zone = time_zone(timezone)
        seconds = min(duration("timeout", timeout) / 1e6, threading.TIMEOUT_MAX)
        store = open_store(target, seconds, check.flag("create", create))
        try:
            finish_upgrade(store)
        except BaseException:
            store.close()
            raise
        engine = Engine(
            store=store,
            scope=scope,
            clock=system_clock if clock is None else checked_clock(clock),
            zone=zone,
            embedding=None if embedder is None else Embedding(embedder, store),
        )
        self._set_parts(engine, owns_store=True)

    def _set_parts(self, engine: Engine, owns_store: bool) -> None:
        self._engine = engine
        self._parser = Parser(engine.zone)
        self._writer = Writer(engine)
        self._reads = Reads(engine)
        self._owns_store = owns_store

    # Observations, views and relations

    def observe(
        self,
        content: Content,
        *,
        id: str | None = None,
        tier: TierLike = "hot",
        **fields: Unpack[ObservationFields],
    ) -> Observation:
        """Record something seen, said or inferred, with where it came from.

        Args:
            content: Text, or a JSON object.
            id: One that this scope has never used. By default, one is generated.
            tier: `hot`, `warm` or `cold`.
            **fields: Give at least one of `speaker`, `observer`, `source` and `material`.
                The others are `kind`, `form`, `confidence`, `uncertainty`, `alternatives`,
                `occurred_at`, `ended_at`, `valid_from`, `valid_to`, `consent`, `derived_from`,
                `quotes`, `thread`, `metadata`, `searchable`, `key` and `label`, which
                `Observation` explains; and `replaces`, the inference that this one is drawn in
                place of.
        """
        return self._writer.observe(self._parser.observe(content, id=id, tier=tier, **fields))

    def observe_all(self, items: Iterable[Mapping[str, Any]]) -> list[str]:
        """Record many separate observations quickly, all or none, and return their ids.

        Args:
            items: For each observation, the arguments of `observe` by name. They are taken a few
                hundred at a time, so a generator can give any number. One may quote an earlier one.
        """
        return self._writer.observe_all(self._parser.observations(items))

    def observe_group(
        self, items: Iterable[Mapping[str, Any]], *, id: str | None = None
    ) -> list[Observation]:
        """Record what happened together, as separate observations: all of them or none.

        Args:
            items: For each observation, the arguments of `observe` by name.
            id: The group's name. An item with no id of its own gets this and its position.
        """
        members, ties = self._parser.group(new_or_given(id, "group"), items)
        return self._writer.group(members, ties)

    def update(
        self,
        id: Id,
        content: Content,
        *,
        at: Instant | None = None,
        new_id: str | None = None,
        version: int | None = None,
        tier: TierLike = "hot",
        **fields: Unpack[ObservationFields],
    ) -> Observation:
        """It was right, and no longer is: end it at `at`, and return what takes over from then.

        Args:
            id: The observation that ends.
            content: What is true from then on.
            at: When the change happened, inside the old window. By default, now.
            new_id: The successor's id. By default, one is generated.
            version: The version that you read. If it is not the latest, the call is refused.
            tier: The successor's tier.
            **fields: The successor's, as for `observe`, but for `valid_from` and `replaces`. Its
                `kind`, `speaker`, `observer`, `source`, `confidence`, `thread` and `searchable`
                carry over unless given. So do `metadata` and `uncertainty`, if the old record was
                drawn from no other and quotes none. Its consent is at most the old record's.
        """
        operation = self._parser.update(
            id, content, at=at, new_id=new_id, version=version, tier=tier, **fields
        )
        return cast(Observation, self._writer.record(operation, operation.successor.id))

    def correct(
        self,
        id: Id,
        content: Content,
        *,
        version: int | None = None,
        **fields: Unpack[VersionFields],
    ) -> Receipt:
        """It was wrong: write the next version, and end whatever was made from this one.

        Args:
            id: The observation.
            content: What it should have said.
            version: The version that you read. If it is not the latest, the call is refused.
            **fields: Those of `observe` that change too. The rest carry over, except
                `alternatives`, and `None` clears one. `kind`, `form`, `consent`, `derived_from`,
                `replaces`, `key` and `label` cannot be corrected.
        """
        return self._writer.receipt(self._parser.correct(id, content, version=version, **fields))

    def end(self, id: Id, at: Instant | None = None, *, version: int | None = None) -> Observation:
        """It was right, no longer is, and nothing takes over. Its dependents end with it.

        Args:
            id: The observation that ends.
            at: When it stopped being true, inside its window. By default, now.
            version: The version that you read. If it is not the latest, the call is refused.
        """
        return cast(Observation, self._writer.record(self._parser.end(id, at, version=version)))

    def extend(self, id: Id, until: Instant | None, *, version: int | None = None) -> Observation:
        """Put off the end of its window, with no new version. Its dependents keep theirs.

        Args:
            id: An observation that has not expired.
            until: The new end, or `None` for no end. An earlier end changes nothing.
            version: The version that you read. If it is not the latest, the call is refused.
        """
        operation = self._parser.extend(id, until, version=version)
        return cast(Observation, self._writer.record(operation))

    def withdraw(self, id: Id, uses: Uses) -> Receipt:
        """Take these uses away for good, and end whatever was made from the observation.

        Whatever quotes it loses `retrieve`, `present` and `share` with it.

        Args:
            id: The observation.
            uses: Some of `retrieve`, `present`, `share`, `derive` and `assemble`; or `"all"`.
        """
        return self._writer.receipt(self._parser.withdraw(id, uses))

    def forget(self, id: Id, *, dry_run: bool = False) -> Receipt:
        """Erase the text of every version, and of everything that may repeat it.

        Args:
            id: Any record.
            dry_run: Only say what would change.
        """
        return self._writer.forget(self._parser.forget(id), check.flag("dry_run", dry_run))

    def forget_all(self, refs: Iterable[RefLike], dry_run: bool = False) -> Receipt:
        """Forget many records in one transaction, with one erasure. An unknown id stops it all.

        Args:
            refs: Any records, such as those from `mentions`. Every version of each is erased.
            dry_run: Only say what would change.
        """
        return self._writer.forget(self._parser.forget_all(refs), check.flag("dry_run", dry_run))

    def forget_scope(self) -> Receipt:
        """Erase this whole scope, with its tombstones, its audit and its name."""
        return self._writer.forget_scope()

    def derive(
        self,
        kind: str,
        body: Content | Sequence[Any],
        *,
        sources: Iterable[RefLike],
        loss: str,
        id: str | None = None,
        thread: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        replaces: Id | None = None,
    ) -> View:
        """Store a view, such as a summary, that goes stale when a source changes.

        Args:
            kind: Your own name for this sort of view. It outlives forgetting.
            body: Text, a JSON object or a list.
            sources: Refs to the versions that you read: observations, views or insights.
            loss: What the view leaves out.
            id: One that this scope has never used. By default, one is generated.
            thread: The conversation that it belongs to.
            metadata: Any JSON object of your own.
            replaces: The view that this one is made in place of, which then leaves search.
        """
        operation = self._parser.derive(
            kind,
            body,
            sources=sources,
            loss=loss,
            id=id,
            thread=thread,
            metadata=metadata,
            replaces=replaces,
        )
        return cast(View, self._writer.record(operation))

    def relate(
        self,
        type: RelationTypeLike,
        a: RefLike,
        b: RefLike,
        *,
        note: str | None = None,
        id: str | None = None,
    ) -> Relation:
        """Tie two observations together.

        Args:
            type: `cue`, `contradiction`, `potential_falsifier`, `simultaneity` or `branch`.
            a: A ref to one observation.
            b: A ref to another.
            note: Text about the tie. It is dropped when either end is corrected or forgotten.
            id: One that this scope has never used. By default, one is generated.
        """
        operation = self._parser.relate(type, a, b, note=note, id=id)
        return cast(Relation, self._writer.record(operation))

    # Phases

    def assemble(
        self, members: Iterable[RefLike], *, id: Id | None = None, cue: str | None = None
    ) -> Candidate:
        """Gather observations into a new candidate or, given its id, an existing one.

        Args:
            members: Refs to observations that consent to `assemble`.
            id: The candidate, new or existing. By default, one is generated.
            cue: Text that says what brought them together.
        """
        return cast(Candidate, self._writer.record(self._parser.assemble(members, id=id, cue=cue)))

    def gather(
        self,
        cue: RefLike,
        *,
        id: Id | None = None,
        at_least: int = 2,
        at_most: int | None = None,
        propose: int = 0,
    ) -> Gathering:
        """Assemble what `cue` relations tie to this observation, and what contradicts that.

        Args:
            cue: A ref to the observation that brings the others together.
            id: The candidate, new or existing. By default, one is generated.
            at_least: With fewer tied observations than this, nothing is written.
            at_most: Take no more of them than this, oldest first. Contradictions do not count.
            propose: How many untied observations to suggest, by search. They are not assembled.
        """
        start, id = pointer("cue", cue), new_or_given(id, "cand")
        at_least = check.count("at_least", at_least)
        at_most = check.optional_count("at_most", at_most)
        if at_least < 1 or (at_most is not None and at_most < at_least):
            raise InvalidInput("at_least must be 1 or more, and at_most no less than it")
        with refused_as("gather"):
            proposals = self._proposals(start.id, check.count("propose", propose))
            return evolve(self._writer.gather(start, id, at_least, at_most), proposals=proposals)

    def _proposals(self, cue: str, count: int) -> tuple[Proposal, ...]:
        """Observations like the cue that are not tied to it, by a subclass's own `search` too."""
        content = getattr(self.get(cue), "content", None) if count else None
        if content is None:
            return ()
        known = {cue, *self._reads.tied_to_cue(cue)}
        query = plain(content)[:MAX_QUERY]
        hits = self.search(query, limit=count + len(known), where={"record": "observation"})
        return tuple(Proposal(hit.id, hit.score) for hit in hits if hit.id not in known)[:count]

    def crystallize(
        self,
        id: Id,
        statement: str,
        *,
        uncertainty: str,
        falsifiers: Iterable[str],
        evidence: Iterable[RefLike] | None = None,
        counterevidence: Iterable[RefLike] = (),
        measurements: Mapping[str, Any] | None = None,
    ) -> Candidate:
        """State a candidate's insight, with its evidence, its doubt and what would disprove it.

        Args:
            id: A candidate that is assembling.
            statement: What its members suggest.
            uncertainty: How unsure that is, in words.
            falsifiers: At least one thing that would show it wrong.
            evidence: Refs to the members that support it. By default, all of them.
            counterevidence: Refs to observations that speak against it. Whatever a relation says
                contradicts or may falsify the evidence is added.
            measurements: Any JSON object to keep with it.
        """
        operation = self._parser.crystallize(
            id,
            statement,
            uncertainty=uncertainty,
            falsifiers=falsifiers,
            evidence=evidence,
            counterevidence=counterevidence,
            measurements=measurements,
        )
        return cast(Candidate, self._writer.record(operation))

    def reopen(self, id: Id) -> Candidate:
        """Take back the statement and keep the members.

        Args:
            id: A crystallized candidate.
        """
        return cast(Candidate, self._writer.record(self._parser.reopen(id)))

    def disperse(self, id: Id) -> Candidate:
        """Take back the statement and let the members go.

        Args:
            id: A candidate that is assembling or crystallized.
        """
        return cast(Candidate, self._writer.record(self._parser.disperse(id)))

    def reject(self, id: Id, *, by: RefLike) -> Candidate:
        """The user says that it is not so, in the self-report `by`. It cannot be made again.

        Args:
            id: The candidate.
            by: A ref to an observation of kind `user_self_report`.
        """
        return cast(Candidate, self._writer.record(self._parser.reject(id, by=by)))

    # Tiers

    def move(self, id: Id, tier: TierLike) -> Receipt:
        """Keep an observation or candidate in another tier. Leaving cold is a restore.

        Args:
            id: The observation or candidate.
            tier: `hot`, `warm` or `cold`.
        """
        return self._writer.receipt(self._parser.move(id, tier))

    def restore(self, id: Id, *, version: int | None = None, tier: TierLike = "hot") -> Receipt:
        """Bring the latest version back from cold. Naming an older one is refused.

        Args:
            id: The observation or candidate.
            version: The version that you expect to get back.
            tier: `hot` or `warm`.
        """
        return self._writer.receipt(self._parser.restore(id, version=version, tier=tier))

    def rebalance(
        self,
        *,
        warm_after: timedelta | float | None = None,
        cold_after: timedelta | float | None = None,
        where: Where | None = None,
        keep_used: bool = False,
        limit: int | None = None,
    ) -> Receipt:
        """Move idle records down. Nothing is deleted, and contradicted ones stay out of cold.

        Args:
            warm_after: How long a record is idle before it goes warm: a timedelta, or seconds.
            cold_after: How long it is idle before it goes cold. Reading it is no activity.
            where: A filter. Only the records that match it are moved.
            keep_used: Count it as activity when a record is quoted, or something is made from it.
            limit: The most records to move, oldest first. Call again until none moves.
        """
        operation = self._parser.rebalance(
            warm_after=warm_after, cold_after=cold_after, keep_used=keep_used, limit=limit
        )
        return self._writer.rebalance(operation, compiled(where, self._engine.zone))

    # Reads

    @overload
    def get(self, id: R, version: int | None = None, *, as_of: Instant | None = None) -> R: ...

    @overload
    def get(
        self, id: Id, version: int | None = None, *, as_of: Instant | None = None
    ) -> Record: ...

    def get(self, id: Id, version: int | None = None, *, as_of: Instant | None = None) -> Record:
        """An `Observation`, `View`, `Candidate` or `Relation`, at its latest version by default.

        Args:
            id: Any record, or a built-in view such as `tea@1#summary`.
            version: The version to get, counted from 1.
            as_of: Judge validity windows at this time. All else holds as of now.
        """
        return self._reads.get(id, version, as_of)

    def history(self, id: Id) -> list[Record]:
        """Every version, oldest first.

        Args:
            id: Any record.
        """
        return self._reads.history(id)

    def views(self, id: Id, kind: str | None = None) -> list[View]:
        """The views made directly from any version of this record, oldest first.

        Args:
            id: The source.
            kind: List only the views of this kind.
        """
        return self._reads.views(id, kind)

    def trace(self, id: Id) -> Trace:
        """The observations under a record and against it. A usable trace is audited.

        Args:
            id: An observation, a view or a candidate.
        """
        return self._reads.trace(id)

    def connections(self, id: Id) -> Connections:
        """What a record was drawn from, and all that forgetting it would reach.

        Args:
            id: Any stored record.
        """
        return self._reads.connections(id)

    def search(
        self,
        query: str,
        *,
        limit: int = 10,
        where: Where | None = None,
        as_of: Instant | None = None,
        include_cold: bool = False,
        min_similarity: float | None = None,
    ) -> list[Hit]:
        """The best matches for some plain text, among what may be retrieved.

        Args:
            query: Plain text, with no syntax.
            limit: The most hits to return.
            where: A filter, which applies before the limit.
            as_of: Judge validity windows at this time. All else holds as of now.
            include_cold: Also give cold matches, with no text, so that they can be restored. They
                match by words only, and every cold record is read.
            min_similarity: With an embedder, the lowest cosine that counts as a match by meaning,
                from 0 to 1. A match by words is a match whatever its cosine.
        """
        return self._reads.search(query, limit, where, as_of, include_cold, min_similarity)

    def context(
        self,
        query: str,
        *,
        max_chars: int = 4000,
        where: Where | None = None,
        include: Iterable[HasContext] = (),
        min_similarity: float | None = None,
    ) -> Context:
        """The best matches as text for a prompt, with their sources, doubts and counterevidence.

        Args:
            query: Plain text, as for `search`.
            max_chars: The most characters that the text may have.
            where: A filter on the matches.
            include: Ledgers whose tables come first. The matches can always have half the room.
            min_similarity: As for `search`.
        """
        return self._reads.context(query, max_chars, where, include, min_similarity)

    def records(
        self,
        *,
        where: Where | None = None,
        after: Id | None = None,
        limit: int = 100,
        as_of: Instant | None = None,
    ) -> list[Record]:
        """One page of the scope's records by id, blocked ones too. `after` is the last one seen.

        Args:
            where: A filter, which applies before the limit.
            after: The last record of the page before.
            limit: The most records to return.
            as_of: Judge validity windows at this time. All else holds as of now.
        """
        return self._reads.records(where, after, limit, as_of)

    def keyed(
        self, key: str, *, prefix: bool = False, after: Id | None = None, limit: int = 100
    ) -> list[Observation]:
        """The observations with this key or, of the readable ones, those whose keys start so.

        Args:
            key: What was given to `observe` as `key`.
            prefix: Match the keys that start with `key`.
            after: The last observation of the page before. They come oldest first.
            limit: The most observations to return.
        """
        return self._reads.keyed(key, prefix, after, limit)

    def timeline(
        self,
        *,
        start: Instant | None = None,
        end: Instant | None = None,
        thread: str | None = None,
        group: str | None = None,
        as_of: Instant | None = None,
        limit: int | None = None,
        latest: bool = False,
    ) -> list[Observation]:
        """The readable observations in the order that they occurred. `end` is exclusive.

        Args:
            start: Leave out what occurred before this time.
            end: Leave out what occurred at this time or later.
            thread: List only this conversation.
            group: List only this group, from `observe_group`.
            as_of: Judge validity windows at this time. All else holds as of now.
            limit: The most observations to return. By default, all.
            latest: Make those the last ones, and not the first. The order stays the same.
        """
        return self._reads.timeline(start, end, thread, group, as_of, limit, latest)

    def outdated(self, id: Id | None = None) -> list[Outdated]:
        """The views and inferences to make again, sources first, with what survives of theirs.

        Args:
            id: List only this record, if it is outdated, without looking at the rest.
        """
        return self._reads.outdated(id)

    def audit(self) -> list[AuditEntry]:
        """What was done in this scope and to which ids, oldest first."""
        return self._reads.audit()

    def disclose(self) -> list[Record]:
        """Every version whose text is still stored, blocked or not. Audited; never for a model."""
        return self._reads.disclose()

    def mentions(self, query: str) -> list[Record]:
        """Every stored version with all these words, blocked or not. Audited; never for a model.

        Args:
            query: Plain text. Its words may be in any field of a record's text, in any order.
        """
        return self._reads.mentions(query)

    def export(self) -> list[dict[str, Any]]:
        """The lines of an export: the text that may be shared, and the structure of the rest."""
        return self._reads.export()

    def snapshot(self) -> dict[str, list[dict[str, Any]]]:
        """Everything that this scope's reads can show, as one JSON value."""
        return self._reads.snapshot()

    # Vectors

    def backlog(self) -> Backlog:
        """How many of this scope's records search cannot yet find by meaning."""
        return self._reads.backlog()

    def reindex(self) -> Backlog:
        """Embed the backlog, and return what is left of it. A batch puts this off to its end."""
        self._writer.reindex()
        return self.backlog()

    # The store

    def scope(self, name: str) -> Self:
        """Another scope of the same store. It is open for as long as this memory is.

        Args:
            name: The user or tenant.
        """
        return with_engine(self, evolve(self._engine, scope=check.label("scope", name)))

    def scopes(self) -> list[str]:
        """The names of the scopes that hold anything, sorted."""
        return self._engine.store.scopes()

    @block
    def batch(self) -> Iterator[None]:
        """Many writes, one commit. An exception that escapes the block undoes them all."""
        with self._engine.store.batch():
            yield
        self._engine.embed_queued()

    def now(self) -> datetime:
        """The present in this scope: the clock's time, unless a write is a little ahead of it."""
        try:
            with self._engine.reading() as (reader, _):
                return moment(reader.now)
        except StorageError:  # A closed memory still has its clock.
            return moment(self._engine.clock())

    def backup(self, path: str | os.PathLike[str]) -> None:
        """Copy the whole store, with every scope, to a new file. A later `forget` misses it.

        Args:
            path: A file that does not exist yet.
        """
        self._engine.store.backup(file_path("the backup's path", path))

    def close(self) -> None:
        """Close the store. On a memory that came from `scope()`, this does nothing."""
        if self._owns_store:
            self._engine.store.close()
            self._engine.drop_caches()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} scope={self._engine.scope!r}>"


# The two functions below are how the rest of TopoPhase gets beneath the public calls. They are not
# methods, so that they are no part of what `Memory` promises to its users.


def engine_of(memory: Memory) -> Engine:
    return memory._engine  # noqa: SLF001


def with_engine(memory: M, engine: Engine) -> M:
    """A copy on this engine, as for another scope or clock. It does not own the store."""
    other = copy.copy(memory)
    other._set_parts(engine, owns_store=False)  # noqa: SLF001
    return other
