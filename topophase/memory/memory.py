"""`Memory`, and its writes of observations, views, relations and tiers."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Any, Unpack

from ..invariants.neighbours import existing
from ..models import arguments as check
from ..models import operations as ops
from ..models.errors import InvalidInput, refused_as
from ..models.instants import duration, instant
from ..models.records import Hit, Observation, Receipt, Relation, View
from ..models.states import RelationType, Tier
from . import commit
from .decide import decide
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
from .insights import Insights
from .reading.reader import Reader
from .refs import pointer, pointers, stored_id
from .writer import new_or_given


class Memory(Insights):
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
            observation(new_or_given(id, "obs"), content, tier, fields, self._zone)
        )
        return record

    def observe_group(
        self, items: Iterable[Mapping[str, Any]], *, id: str | None = None
    ) -> list[Observation]:
        """Record what happened together, as separate observations: all of them or none."""
        operations = group(new_or_given(id, "group"), items, self._now(), self._zone)
        with refused_as("observe_group"), self._writing() as transaction:
            drafts = [self._commit(operation, transaction)[0] for operation in operations]
            reader = Reader(transaction, drafts[-1].now)
            ids = [each.id for each in operations if isinstance(each, ops.Observe)]
            return [*map(reader.observation, existing(transaction, ids))]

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
        new = observation(new_or_given(new_id, "obs"), content, tier, fields, self._zone)
        when = None if at is None else instant("at", at, self._zone)
        version = check.optional_count("version", _version_read(id, version))
        record: Observation = self._record(
            succession(stored_id(id), new, when, version, fields), new.id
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
        return self._receipt(correction(stored_id(id), content, version, fields, self._zone))

    def extend(self, id: Id, until: Instant | None, *, version: int | None = None) -> Observation:
        """Put off the end of its window, with no new version. Its dependents keep theirs."""
        end = None if until is None else instant("until", until, self._zone)
        version = check.optional_count("version", _version_read(id, version))
        record: Observation = self._record(ops.Extend(stored_id(id), end, version))
        return record

    def withdraw(self, id: Id, uses: Uses) -> Receipt:
        """Take these uses away for good, and end whatever was made from the observation."""
        return self._receipt(ops.Withdraw(stored_id(id), check.uses("uses", uses)))

    def forget(self, id: Id, *, dry_run: bool = False) -> Receipt:
        """Erase the text of every version, and of everything that may repeat it."""
        operation = ops.Forget(stored_id(id))
        if check.flag("dry_run", dry_run):
            with self._reading() as (reader, transaction):
                return Receipt(
                    changed=commit.changed(decide(operation, transaction, reader.now).steps())
                )
        changed = self._receipt(operation).changed
        self._drop_caches()
        return Receipt(changed=changed, erasure=self._store.finish_erasure())

    def forget_scope(self) -> Receipt:
        """Erase this whole scope, with its tombstones, its audit and its name."""
        with self._store.writing(self._scope) as transaction:
            transaction.drop()
            transaction.mark_erasure_pending()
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
        pinned = pointers("sources", sources, needed=True)
        old = None if replaces is None else stored_id(replaces, "replaces")
        record: View = self._record(
            ops.Derive(new_or_given(id, "view"), check.label("kind", kind), text, pinned, old)
        )
        return record

    def relate(
        self, type: str, a: RefLike, b: RefLike, *, note: str | None = None, id: str | None = None
    ) -> Relation:
        """Tie two observations together."""
        record: Relation = self._record(
            ops.Relate(
                new_or_given(id, "rel"),
                check.choice("type", type, RelationType),
                pointer("a", a),
                pointer("b", b),
                check.optional_text("note", note),
            )
        )
        return record

    def move(self, id: Id, tier: str) -> Receipt:
        """Keep an observation or candidate in another tier. Leaving cold is a restore."""
        return self._receipt(ops.Move(stored_id(id), check.choice("tier", tier, Tier)))

    def restore(self, id: Id, *, version: int | None = None, tier: str = "hot") -> Receipt:
        """Bring the latest version back from cold. Naming an older one is refused."""
        target = check.choice("tier", tier, Tier)
        if target == Tier.COLD:
            raise InvalidInput("a restore goes to hot or warm; use move for cold")
        version = check.optional_count("version", _version_read(id, version))
        return self._receipt(ops.Restore(stored_id(id), target, version))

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
        with self._store.writing(self._scope) as transaction:
            reader = Reader(transaction, self._now())
            for rows in transaction.walk():
                among = tuple(row.id for row in rows if matches(reader, row))
                moved += commit.commit(
                    self._decide(ops.Rebalance(warm, cold, among), transaction), transaction
                )
        moved.sort()
        return Receipt(changed=tuple(moved))


def _version_read(id: Id, version: int | None) -> int | None:
    """A record, unlike an id, says which version the caller saw."""
    return id.version if version is None and isinstance(id, Observation | Hit) else version
