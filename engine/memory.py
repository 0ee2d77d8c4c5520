"""`Memory`. Each write goes one way: arguments, operation, decide, check, commit."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, Unpack

from ..invariants.neighbours import existing, tied
from ..models import operations as ops
from ..models.errors import InvalidInput, refused_as
from ..models.records import (
    Candidate,
    Gathering,
    Hit,
    Observation,
    Proposal,
    Receipt,
    Relation,
    View,
)
from ..models.rows import Rows
from ..models.states import RelationType, Tier
from ..storage.protocol import Shelf
from . import arguments as check
from . import commit
from .decide import Draft, decide
from .fields import (
    Content,
    Id,
    Instant,
    ObservationFields,
    RefLike,
    Uses,
    VersionFields,
    correction,
    group,
    observation,
    succession,
    text_fields,
)
from .filters import Where, compiled
from .formation.gathering import CUED, choose
from .instants import duration, instant
from .reading.reader import Reader
from .reads import MAX_QUERY, Reads
from .words import plain


class Memory(Reads):
    """One scope of a store. Safe to share between threads.

    A write either happens whole or raises, having changed nothing: `InvalidInput` for a malformed
    argument, `Refused` if a rule forbids it, `StorageError` if the store fails.
    """

    def observe(
        self,
        content: Content,
        *,
        id: str | None = None,
        tier: str = "hot",
        **fields: Unpack[ObservationFields],
    ) -> Observation:
        """Record something seen, said or inferred, with where it came from."""
        record: Observation = self._record(
            observation(_new_id(id, "obs"), content, tier, fields, self._zone)
        )
        return record

    def observe_group(
        self, items: Iterable[Mapping[str, Any]], *, id: str | None = None
    ) -> list[Observation]:
        """Record what happened together, as separate observations: all of them or none."""
        operations = group(_new_id(id, "group"), items, self._now(), self._zone)
        with refused_as("observe_group"), self._writing() as shelf:
            drafts = [self._commit(operation, shelf)[0] for operation in operations]
            reader = Reader(shelf, drafts[-1].now)
            ids = [each.id for each in operations if isinstance(each, ops.Observe)]
            return [*map(reader.observation, existing(shelf, ids))]

    def update(
        self,
        id: Id,
        content: Content,
        *,
        at: Instant | None = None,
        new_id: str | None = None,
        version: int | None = None,
        tier: str = "hot",
        **fields: Unpack[ObservationFields],
    ) -> Observation:
        """It was right, and no longer is: end it at `at`, and return what takes over from then."""
        new = observation(_new_id(new_id, "obs"), content, tier, fields, self._zone)
        when = None if at is None else instant("at", at, self._zone)
        version = check.optional_count("version", _version_read(id, version))
        record: Observation = self._record(
            succession(check.stored_id(id), new, when, version, fields), new.id
        )
        return record

    def correct(
        self,
        id: Id,
        content: Content,
        *,
        version: int | None = None,
        **fields: Unpack[VersionFields],
    ) -> Receipt:
        """It was wrong: write the next version, and end whatever was made from this one."""
        version = _version_read(id, version)
        return self._receipt(correction(check.stored_id(id), content, version, fields, self._zone))

    def withdraw(self, id: Id, uses: Uses) -> Receipt:
        """Take these uses away for good, and end whatever was made from the observation."""
        return self._receipt(ops.Withdraw(check.stored_id(id), check.uses("uses", uses)))

    def forget(self, id: Id, *, dry_run: bool = False) -> Receipt:
        """Erase the text of every version, and of everything that may repeat it."""
        operation = ops.Forget(check.stored_id(id))
        if check.flag("dry_run", dry_run):
            with self._reading() as (reader, shelf):
                return Receipt(changed=commit.changed(decide(operation, shelf, reader.now).steps()))
        changed = self._receipt(operation).changed
        self._drop_caches()
        return Receipt(changed=changed, erasure=self._store.finish_erasure())

    def forget_scope(self) -> Receipt:
        """Erase this whole scope, with its tombstones, its audit and its name."""
        with self._store.writing(self._scope) as shelf:
            shelf.drop()
            shelf.owe_erasure()
        self._drop_caches()
        return Receipt(erasure=self._store.finish_erasure())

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
        """Store a view, such as a summary, that goes stale when a source changes."""
        if not isinstance(body, str | Mapping | list | tuple):
            raise check.wrong_type("body", "text, a JSON object or a list", body)
        text = {
            "body": check.json_value("body", body),
            "loss": check.optional_text("loss", loss),
            **text_fields({"thread": thread, "metadata": metadata}),
        }
        pinned = check.pointers("sources", sources, needed=True)
        old = None if replaces is None else check.stored_id(replaces, "replaces")
        record: View = self._record(
            ops.Derive(_new_id(id, "view"), check.label("kind", kind), text, pinned, old)
        )
        return record

    def relate(
        self, type: str, a: RefLike, b: RefLike, *, note: str | None = None, id: str | None = None
    ) -> Relation:
        """Tie two observations together."""
        record: Relation = self._record(
            ops.Relate(
                _new_id(id, "rel"),
                check.choice("type", type, RelationType),
                check.pointer("a", a),
                check.pointer("b", b),
                check.optional_text("note", note),
            )
        )
        return record

    def assemble(
        self, members: Iterable[RefLike], *, id: Id | None = None, cue: str | None = None
    ) -> Candidate:
        """Gather observations into a new candidate or, given its id, an existing one."""
        pinned = check.pointers("members", members, needed=True)
        cue = check.optional_text("cue", cue)
        return self._candidate(ops.Assemble(_new_id(id, "cand"), pinned, cue))

    def gather(
        self,
        cue: RefLike,
        *,
        id: Id | None = None,
        at_least: int = 2,
        at_most: int | None = None,
        propose: int = 0,
    ) -> Gathering:
        """Assemble what `cue` relations tie to this observation, and what contradicts that."""
        pointer, id = check.pointer("cue", cue), _new_id(id, "cand")
        at_least, at_most = (
            check.count("at_least", at_least),
            check.optional_count("at_most", at_most),
        )
        if at_least < 1 or (at_most is not None and at_most < at_least):
            raise InvalidInput("at_least must be 1 or more, and at_most no less than it")
        with refused_as("gather"):
            proposals = self._proposals(pointer.id, check.count("propose", propose))
            with self._writing() as shelf:
                chosen, left_out = choose(shelf, pointer, at_most, self._now())
                candidate = None
                if sum(choice.reason == CUED for choice in chosen) >= at_least:
                    members = tuple(ops.Pointer(choice.id) for choice in chosen)
                    # The cue's id, since a copy of its text would be out of `forget`'s reach.
                    draft, _ = self._commit(ops.Assemble(id, members, pointer.id), shelf)
                    row = draft.find(id)
                    candidate = Reader(shelf, draft.now).candidate(row, row.version)
        return Gathering(
            candidate=candidate, chosen=tuple(chosen), left_out=tuple(left_out), proposals=proposals
        )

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
        """State a candidate's insight, with its evidence, its doubt and what would disprove it."""
        statement = check.text("statement", statement)
        if not statement.strip():
            raise InvalidInput("statement must not be blank")
        listed = [check.text("a falsifier", each) for each in check.items("falsifiers", falsifiers)]
        return self._candidate(
            ops.Crystallize(
                check.stored_id(id),
                statement,
                check.optional_text("uncertainty", uncertainty),
                tuple(check.json_value("falsifiers", listed)),
                None if evidence is None else check.pointers("evidence", evidence),
                check.pointers("counterevidence", counterevidence),
                None if measurements is None else check.json_object("measurements", measurements),
            )
        )

    def reopen(self, id: Id) -> Candidate:
        """Take back the statement and keep the members."""
        return self._candidate(ops.Reopen(check.stored_id(id)))

    def disperse(self, id: Id) -> Candidate:
        """Take back the statement and let the members go."""
        return self._candidate(ops.Disperse(check.stored_id(id)))

    def reject(self, id: Id, *, by: RefLike) -> Candidate:
        """The user says that it is not so, in the self-report `by`. It cannot be made again."""
        return self._candidate(ops.Reject(check.stored_id(id), check.pointer("by", by)))

    def move(self, id: Id, tier: str) -> Receipt:
        """Keep an observation or candidate in another tier. Leaving cold is a restore."""
        return self._receipt(ops.Move(check.stored_id(id), check.choice("tier", tier, Tier)))

    def restore(self, id: Id, *, version: int | None = None, tier: str = "hot") -> Receipt:
        """Bring the latest version back from cold. Naming an older one is refused."""
        target = check.choice("tier", tier, Tier)
        if target == Tier.COLD:
            raise InvalidInput("a restore goes to hot or warm; use move for cold")
        version = check.optional_count("version", _version_read(id, version))
        return self._receipt(ops.Restore(check.stored_id(id), target, version))

    def rebalance(
        self,
        *,
        warm_after: timedelta | float | None = None,
        cold_after: timedelta | float | None = None,
        where: Where | None = None,
    ) -> Receipt:
        """Move idle records down. Nothing is deleted, and contradicted ones stay out of cold."""
        warm = None if warm_after is None else duration("warm_after", warm_after)
        cold = None if cold_after is None else duration("cold_after", cold_after)
        matches = compiled(where, self._zone)
        moved: list[str] = []
        with self._store.writing(self._scope) as shelf:
            reader = Reader(shelf, self._now())
            for rows in shelf.walk():
                among = tuple(row.id for row in rows if matches(reader, row))
                moved += commit.commit(self._decide(ops.Rebalance(warm, cold, among), shelf), shelf)
        moved.sort()
        return Receipt(changed=tuple(moved))

    def _decide(self, operation: ops.Operation, rows: Rows) -> Draft:
        return decide(operation, rows, self._now())

    def _proposals(self, cue: str, count: int) -> tuple[Proposal, ...]:
        if not count or (content := getattr(self.get(cue), "content", None)) is None:
            return ()
        with self._reading() as (_, shelf):
            known = {cue, *tied(shelf, cue, [RelationType.CUE])}
        query, where = plain(content)[:MAX_QUERY], {"record": "observation"}
        hits = self.search(query, limit=count + len(known), where=where)
        return tuple(Proposal(hit.id, hit.score) for hit in hits if hit.id not in known)[:count]

    @contextmanager
    def _writing(self) -> Iterator[Shelf]:
        with self._store.writing(self._scope) as shelf:
            yield shelf
        self._catch_up()

    def _commit(self, operation: ops.Operation, shelf: Shelf) -> tuple[Draft, tuple[str, ...]]:
        draft = self._decide(operation, shelf)
        changed = commit.commit(draft, shelf)
        self._note_for_embedding(draft.written.values())
        return draft, changed

    def _receipt(self, operation: ops.Operation) -> Receipt:
        with self._writing() as shelf:
            draft, changed = self._commit(operation, shelf)
        if isinstance(operation, ops.Correct):
            return Receipt(version=draft.written[operation.id].version, changed=changed)
        return Receipt(changed=changed)

    def _record(self, operation: ops.Operation, id: str | None = None) -> Any:
        with self._writing() as shelf:
            draft, _ = self._commit(operation, shelf)
            return Reader(shelf, draft.now).record(draft.find(id or str(operation.id)))

    def _candidate(self, operation: ops.Operation) -> Candidate:
        record: Candidate = self._record(operation)
        return record


def _version_read(id: Id, version: int | None) -> int | None:
    """A record, unlike an id, says which version the caller saw."""
    return id.version if version is None and isinstance(id, Observation | Hit) else version


def _new_id(given: object, prefix: str) -> str:
    if given is not None:
        return check.stored_id(given)
    # Time first, so that ids sort by age and new rows land together in the index.
    return f"{prefix}_{time.time_ns() // 1000:013x}{os.urandom(4).hex()}"
