"""Runs the catalogue: over what one write touches, or over a whole scope.

That a write is checked in full is proved of this code. The proof needs every loop to treat each
item alike, so a `break`, a slice or a counter here costs the verdict `proved`.
"""

import inspect
from collections.abc import Iterable, Iterator, Sequence

from attrs import frozen

from ..models.errors import Refused
from ..models.rows import RecordType, Role, Row, Rows
from ..models.states import Invariant
from .catalogue import BY_SUBJECT, RANK, Predicate
from .neighbours import existing, referring
from .subjects import Linked, Replaced, Step, Stored

_ALL_ROLES = frozenset(Role)


@frozen
class Violation:
    invariant: Invariant
    predicate: Predicate
    id: str

    @property
    def words(self) -> str:
        return inspect.getdoc(self.predicate) or ""

    def __str__(self) -> str:
        return f"{self.id!r} breaks {self.predicate.__name__}: {self.words}"


def violations(subject: object, id: str) -> list[Violation]:
    """The catalogue's objections to one subject, which is about the record or scope `id`."""
    return [
        Violation(invariant, predicate, id)
        for invariant, predicate in BY_SUBJECT[type(subject)]
        if not predicate(subject)
    ]


def first(found: Iterable[Violation]) -> Violation | None:
    """The one to report: that of the invariant which comes first in the catalogue."""
    return min(found, key=lambda violation: RANK[violation.invariant], default=None)


def refuse(operation: str, found: Iterable[Violation]) -> None:
    """The last line of defence: refuse what the guards passed, but an invariant fails."""
    if violation := first(found):
        reason = f"{violation} No guard caught this, which is a bug in TopoPhase."
        raise Refused(operation, violation.invariant, reason)


def of_write(steps: Sequence[Step], rows: Rows, stored: Rows | None = None) -> Iterator[Violation]:
    """Check the records that a write changed, and the links from and to them.

    Given `stored`, the scope before the write, it finds the links to them there, and so does not
    depend on the bookkeeping by which the write itself found them.
    """
    altered = set()  # Records that changed in a way that a link to them can notice.
    for step in steps:
        before, row = step.before, step.after
        yield from violations(step, row.id)
        yield from violations(Stored(row, rows), row.id)
        yield from _of_links(row, rows)
        if before is not None and _standing(before) != _standing(row):
            altered.add(row.id)
            # A correction touches one earlier version; only forgetting touches them all.
            yield from _of_versions(row, rows, since=1 if row.forgotten else before.version)
    if altered:
        changed = {step.after.id for step in steps}
        for holder in referring(rows if stored is None else stored, altered, _ALL_ROLES):
            if holder.id not in changed:
                yield from _of_links(holder, rows, only=altered)


def of_earlier(rewritten: Iterable[Row], rows: Rows) -> Iterator[Violation]:
    """Check the earlier versions that a write made or changed."""
    for earlier in rewritten:
        yield from violations(Replaced(earlier, rows.latest(earlier.id) or earlier), earlier.id)


def of_scope(rows: Rows) -> Iterator[Violation]:
    """Check everything that a scope holds."""
    for row in existing(rows, rows.ids()):
        yield from of_record(row, rows)


def of_record(row: Row, rows: Rows) -> Iterator[Violation]:
    """Check one record, its links and its earlier versions."""
    yield from violations(Stored(row, rows), row.id)
    yield from _of_links(row, rows)
    if row.type == RecordType.OBSERVATION:
        for version in range(1, row.version):
            earlier = rows.earlier(row.id, version)
            yield from _of_version(earlier, row)
            if earlier is None:
                return  # A damaged or imported row may claim any number of versions.


def _standing(row: Row) -> tuple[object, ...]:
    """All that a link predicate reads of its target and that can change."""
    return (
        *(row.status, row.erased, row.version, row.phase, row.stated, row.consent),
        *(row.valid_from, row.valid_to, row.overtaken_at, row.has_successor),
    )


def _of_links(holder: Row, rows: Rows, only: set[str] | None = None) -> Iterator[Violation]:
    for link in holder.links:
        if (only is None or link.id in only) and (target := rows.latest(link.id)):
            yield from violations(Linked(holder, link, target), holder.id)


def _of_versions(row: Row, rows: Rows, since: int) -> Iterator[Violation]:
    if row.type == RecordType.OBSERVATION:
        for version in range(since, row.version):
            yield from _of_version(rows.earlier(row.id, version), row)


def _of_version(earlier: Row | None, latest: Row) -> list[Violation]:
    """A missing version is offered as the latest, which the predicates refuse."""
    return violations(Replaced(earlier or latest, latest), latest.id)
