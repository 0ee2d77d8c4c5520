"""`Memory`. Each write goes one way: arguments, operation, decide, check, commit."""

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Any, Unpack

from ..models import operations as ops
from ..models.errors import InvalidInput
from ..models.records import Candidate, Hit, Observation, Receipt, Relation, View
from ..models.rows import Rows
from ..models.states import RelationType, Tier
from . import arguments as check
from . import commit
from .decide import Draft, decide
from .fields import (
    Content,
    Id,
    ObservationFields,
    RefLike,
    Uses,
    VersionFields,
    correction,
    observation,
    text_fields,
)
from .instants import duration
from .reading.reader import Reader
from .reads import Reads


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
        self._hot.clear()
        return Receipt(changed=changed, erasure=self._store.finish_erasure())

    def forget_scope(self) -> Receipt:
        """Erase this whole scope, with its tombstones, its audit and its name."""
        with self._store.writing(self._scope) as shelf:
            shelf.drop()
            shelf.owe_erasure()
        self._hot.clear()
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
        record: View = self._record(
            ops.Derive(_new_id(id, "view"), check.label("kind", kind), text, pinned)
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

    def crystallize(
        self,
        id: Id,
        statement: str,
        *,
        uncertainty: str,
        falsifiers: Iterable[str],
        evidence: Iterable[RefLike] | None = None,
        counterevidence: Iterable[RefLike] = (),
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
    ) -> Receipt:
        """Move idle records down. Nothing is deleted, and contradicted ones stay out of cold."""
        warm = None if warm_after is None else duration("warm_after", warm_after)
        cold = None if cold_after is None else duration("cold_after", cold_after)
        moved: list[str] = []
        with self._store.writing(self._scope) as shelf:
            for rows in shelf.walk():
                among = tuple(row.id for row in rows)
                moved += commit.commit(self._decide(ops.Rebalance(warm, cold, among), shelf), shelf)
        moved.sort()
        return Receipt(changed=tuple(moved))

    def _decide(self, operation: ops.Operation, rows: Rows) -> Draft:
        return decide(operation, rows, self._now())

    def _receipt(self, operation: ops.Operation) -> Receipt:
        with self._store.writing(self._scope) as shelf:
            draft = self._decide(operation, shelf)
            changed = commit.commit(draft, shelf)
        if isinstance(operation, ops.Correct):
            return Receipt(version=draft.written[operation.id].version, changed=changed)
        return Receipt(changed=changed)

    def _record(self, operation: ops.Operation) -> Any:
        with self._store.writing(self._scope) as shelf:
            draft = self._decide(operation, shelf)
            commit.commit(draft, shelf)
            return Reader(shelf, draft.now).record(draft.find(str(operation.id)))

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
