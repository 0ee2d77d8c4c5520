"""The rest of a write: open a transaction, decide, check, commit, and say what came of it."""

from collections.abc import Iterable
from typing import Any

import msgspec
from attrs import evolve

from ..invariants.neighbours import existing
from ..models import operations as ops
from ..models.errors import at, refused_as
from ..models.records import Gathering, Observation, Receipt
from ..storage.protocol import ScopeTransaction
from . import commit, gathering
from .calls import decide
from .chunks import Chunk
from .decide.draft import Draft
from .engine import Engine
from .filters import Filter
from .reading.reader import Reader
from .reading.remaining import remaining


class Writer:
    """Applies operations to one scope. Each method but `apply` is one transaction."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def observe(self, operation: ops.Observe) -> Observation:
        """`record`, which would read the new row again to embed it."""
        engine = self._engine
        with engine.store.writing(engine.scope) as transaction:
            draft = self._decide(operation, transaction)
            commit.commit(draft, transaction)
            row = draft.find(operation.id)
            observation = Reader(transaction, draft.now).observation(row)
        if engine.embedding:
            engine.embedding.embed_new(engine.scope, row)
        return observation

    def record(self, operation: ops.Operation, id: str | None = None) -> Any:
        """Apply it, and return the record that it is about, or else the one with this id."""
        with self._engine.writing() as transaction:
            draft, _ = self.apply(operation, transaction)
            return Reader(transaction, draft.now).record(draft.find(id or str(operation.id)))

    def receipt(self, operation: ops.Operation) -> Receipt:
        """Apply it, and say what else it changed."""
        with self._engine.writing() as transaction:
            draft, changed = self.apply(operation, transaction)
        if isinstance(operation, ops.Correct):
            return Receipt(version=draft.written[operation.id].version, changed=changed)
        return Receipt(changed=changed)

    def forget(self, operation: ops.Forgetting, dry_run: bool) -> Receipt:
        """Erase, or only say what that would change; and say what it leaves."""
        if dry_run:
            with self._engine.reading() as (reader, transaction):
                draft = decide(operation, transaction, reader.now)
                ids, unsearched = remaining(draft, transaction)
                changed = commit.changed(draft.steps())
            return Receipt(changed=changed, remaining=ids, unsearched=unsearched)
        with self._engine.writing() as transaction:
            draft = self._decide(operation, transaction)
            ids, unsearched = remaining(draft, transaction)
            changed = commit.commit(draft, transaction)
        return self._erased(Receipt(changed=changed, remaining=ids, unsearched=unsearched))

    def forget_unseen(self, id: str) -> None:
        """Erase without looking for what is left, for a caller that has no use for a receipt."""
        self._erased(self.receipt(ops.Forget(id)))

    def forget_scope(self) -> Receipt:
        with self._engine.store.writing(self._engine.scope) as transaction:
            transaction.drop()
            transaction.mark_erasure_pending()
        return self._erased(Receipt())

    def group(self, members: list[ops.Observe], ties: list[ops.Relate]) -> list[Observation]:
        with refused_as("observe_group"), self._engine.writing() as transaction:
            # If no item says when it occurred, they all do so at one instant.
            now = {"occurred_at": self._engine.now(transaction)}
            timed = [evolve(member, times={**now, **member.times}) for member in members]
            operations: list[ops.Operation] = [*timed, *ties]
            for operation in operations:
                draft, _ = self.apply(operation, transaction)
            reader = Reader(transaction, draft.now)
            rows = existing(transaction, [member.id for member in members])
            return [reader.observation(row) for row in rows]

    def observe_all(self, operations: Iterable[ops.Observe]) -> list[str]:
        ids: list[str] = []
        chunk = Chunk[ops.Observe]()
        with self._engine.store.batch():
            for operation in operations:
                chunk.add(operation, f"items[{len(ids)}]", len(msgspec.json.encode(operation.text)))
                ids.append(operation.id)
                if chunk.is_full:
                    self._observe_chunk(chunk)
            self._observe_chunk(chunk)
        self._engine.embed_queued()
        return ids

    def _observe_chunk(self, chunk: Chunk[ops.Observe]) -> None:
        """Apply these, and empty the chunk. Each is decided and checked just as one alone is.

        They share one savepoint, one look for their ids and one insert for each table.
        """
        if not (taken := chunk.take()):
            return
        with self._engine.writing() as transaction:
            transaction.load([operation.id for operation, _ in taken])
            for operation, place in taken:
                with at(place):
                    self.apply(operation, transaction)

    def gather(self, cue: ops.Pointer, id: str, at_least: int, at_most: int | None) -> Gathering:
        with self._engine.writing() as transaction:
            now = self._engine.now(transaction)
            chosen, left_out = gathering.choose(transaction, cue, at_most, now)
            candidate = None
            if sum(choice.reason == gathering.CUED for choice in chosen) >= at_least:
                members = tuple(ops.Pointer(choice.id) for choice in chosen)
                # The cue's id, since a copy of its text would be out of `forget`'s reach.
                draft, _ = self.apply(ops.Assemble(id, members, cue.id), transaction)
                row = draft.find(id)
                candidate = Reader(transaction, draft.now).candidate(row, row.version)
        return Gathering(candidate=candidate, chosen=tuple(chosen), left_out=tuple(left_out))

    def rebalance(self, operation: ops.Rebalance, matches: Filter) -> Receipt:
        """A page of records at a time, so that a large scope need not fit in memory."""
        moved: list[str] = []
        thresholds = [
            each for each in (operation.warm_after, operation.cold_after) if each is not None
        ]
        with self._engine.store.writing(self._engine.scope) as transaction:
            reader = Reader(transaction, self._engine.now(transaction))
            for rows in transaction.idle(reader.now - min(thresholds, default=0)):
                among = tuple(row.id for row in rows if matches(reader, row))
                left = None if operation.limit is None else operation.limit - len(moved)
                draft = self._decide(evolve(operation, among=among, limit=left), transaction)
                moved += commit.commit(draft, transaction)
                if len(moved) == operation.limit:
                    break
        moved.sort()
        return Receipt(changed=tuple(moved))

    def reindex(self) -> None:
        if self._engine.embedding:
            self._engine.embedding.probe_again()
        self._engine.queue_for_embedding(None)
        self._engine.embed_queued()

    def apply(
        self, operation: ops.Operation, transaction: ScopeTransaction
    ) -> tuple[Draft, tuple[str, ...]]:
        """The committed draft, and the ids that a receipt lists as changed."""
        draft = self._decide(operation, transaction)
        changed = commit.commit(draft, transaction)
        self._engine.queue_for_embedding(draft.written.values())
        return draft, changed

    def _decide(self, operation: ops.Operation, transaction: ScopeTransaction) -> Draft:
        draft = decide(operation, transaction, self._engine.now(transaction))
        if self._engine.on_draft:
            self._engine.on_draft(draft)
        return draft

    def _erased(self, receipt: Receipt) -> Receipt:
        """After the commit, take forgotten text out of the caches and the store's log."""
        self._engine.drop_caches()
        return evolve(receipt, erasure=self._engine.store.finish_erasure())
