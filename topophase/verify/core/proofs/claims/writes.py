"""Induction over writes: what held of every link, row and version still holds after a commit.

An empty scope has none of them, so that is the whole induction. Each formula here is traced from a
predicate in the catalogue. The holder and the link are arbitrary, so the size of the store is too.
"""

import pkgutil
from collections.abc import Callable, Iterator
from importlib import import_module
from types import FunctionType
from typing import Any

import z3

from ..... import memory
from .....invariants import of_records, of_steps
from .....invariants.catalogue import Predicate
from .....invariants.subjects import Linked, Replaced, Step, Stored
from .....memory import commit
from .. import terms
from ..claim import Formula, Goal, Method, claim, predicates_on
from ..syntax import words_in
from ..terms import AFTER, BEFORE, NOW, LinkTerm, RowTerm, Store
from ..tracing import when
from ..unknowns import AnyLink, AnyOperation, AnyRow, AnyRows, Name, Number, Unknown
from .commit import (
    HOLDER,
    LINK,
    VERSION,
    WRITES,
    link_is_due,
    offered_version,
    step_is_due,
    version_is_due,
)

# The predicates on a stored row that look at no other row, so that no other write can break them.
_LOCAL = (of_records.forgotten_has_no_text, of_records.stale_view_has_no_text)


def holds(
    subject: Any, parts: Callable[[], Any], *predicates: Predicate, for_each: bool = False
) -> Formula:
    """When all these hold. One that is not in the catalogue is never asked, and so says nothing."""

    def of(predicate: Predicate) -> Formula:
        return when(lambda: predicate(subject(*parts())), for_each)

    return z3.And([of(each) for each in predicates if each in predicates_on(subject)])


def of_link(store: Store, holder: Formula, link: LinkTerm, *predicates: Predicate) -> Formula:
    parts = AnyRow(store.row(holder)), AnyLink(link), AnyRow(store.row(link.id))
    return holds(Linked, lambda: parts, *predicates)


def of_row(row: RowTerm, *predicates: Predicate) -> Formula:
    return holds(Stored, lambda: (AnyRow(row), Unknown()), *predicates)


def of_version(earlier: RowTerm, latest: RowTerm, *predicates: Predicate) -> Formula:
    return holds(Replaced, lambda: (AnyRow(earlier), AnyRow(latest)), *predicates)


def of_step(id: Formula, *predicates: Predicate, **fixed: Any) -> Formula:
    """What these tell of a record after a write that was not refused."""
    after = AnyRow(AFTER.row(id), **fixed)

    def parts() -> tuple[Any, ...]:
        before = AnyRows(BEFORE, **fixed).latest(Name(id))
        return AnyOperation(), Number(NOW), before, after, Unknown(), Unknown()

    return z3.Implies(step_is_due(id), holds(Step, parts, *predicates))


@claim(WRITES, "commit", Method.READING)
def only_the_commit_stores_rows() -> Iterator[str]:
    """Nothing in the engine puts a row into storage but the commit, and an upgrade."""
    for found in pkgutil.walk_packages(memory.__path__, f"{memory.__name__}."):
        # What the rules put goes into a draft.
        if found.name.removeprefix(memory.__name__).startswith((".decide.", ".upgrade")):
            continue
        values = list(vars(import_module(found.name)).values())
        classes = [each for each in values if isinstance(each, type)]
        for each in [*values, *(member for kind in classes for member in vars(kind).values())]:
            is_own = isinstance(each, FunctionType) and each.__module__ == found.name
            if is_own and each is not commit.commit and words_in(each) & {"put", "put_earlier"}:
                yield each.__qualname__


@claim(WRITES, "writes")
def links_keep_their_targets() -> Iterator[Goal]:
    """After any write, every link still leads to a record."""
    # With a second link, a predicate that is content with any one of them would show.
    parts = AnyRow(AFTER.row(HOLDER), [terms.any_link("another"), LINK]), AnyRows(AFTER)
    resolves = holds(Stored, lambda: parts, of_records.links_resolve, for_each=True)
    given = [
        z3.Implies(BEFORE.holds(HOLDER, LINK), BEFORE.has(LINK.id)),
        z3.Implies(AFTER.has_own(HOLDER), resolves),
        AFTER.holds(HOLDER, LINK),
    ]
    yield Goal("any link", given, AFTER.has(LINK.id))


@claim(WRITES, "writes", keeps=predicates_on(Linked))
def links_stay_good() -> Iterator[Goal]:
    """A link that the commit does not ask about again cannot have changed its answers."""
    predicates = predicates_on(Linked)
    given = [
        *(BEFORE.holds(HOLDER, LINK), BEFORE.has(LINK.id), AFTER.holds(HOLDER, LINK)),
        of_link(BEFORE, HOLDER, LINK, *predicates),
        of_step(LINK.id, of_steps.id_is_not_reused),
        z3.Not(link_is_due()),
        AFTER.has_own(LINK.id),  # Otherwise both rows are as they were.
    ]
    yield Goal("any link", given, of_link(AFTER, HOLDER, LINK, *predicates))


@claim(WRITES, "writes", keeps=_LOCAL)
def rows_stay_good() -> Iterator[Goal]:
    """That a forgotten record or stale view has no text depends on its own row alone."""
    given = [
        z3.Implies(BEFORE.has(HOLDER), of_row(BEFORE.row(HOLDER), *_LOCAL)),
        z3.Implies(AFTER.has_own(HOLDER), of_row(AFTER.row(HOLDER), *_LOCAL)),
        AFTER.has(HOLDER),
    ]
    is_listed = set(_LOCAL) <= set(predicates_on(Stored))
    yield Goal("any row", given, z3.And(is_listed, of_row(AFTER.row(HOLDER), *_LOCAL)))


def is_earlier_version(store: Store, id: Formula) -> Formula:
    row = store.row(id)
    return z3.And(store.has(id), terms.is_observation(row), VERSION >= 1, row.version > VERSION)


@claim(WRITES, "writes", keeps=predicates_on(Replaced))
def versions_stay_good() -> Iterator[Goal]:
    """After any write, every earlier version is there, and agrees with the latest."""
    predicates = predicates_on(Replaced)

    def is_good(store: Store) -> Formula:
        agrees = of_version(store.earlier(HOLDER, VERSION), store.row(HOLDER), *predicates)
        return z3.And(store.has_earlier(HOLDER, VERSION), agrees)

    steps = (of_steps.id_is_not_reused, of_steps.forgotten_is_final, of_steps.versions_count_up)
    given = [
        z3.Implies(is_earlier_version(BEFORE, HOLDER), is_good(BEFORE)),
        z3.Implies(version_is_due(), of_version(offered_version(), AFTER.row(HOLDER), *predicates)),
        of_step(HOLDER, *steps),
        is_earlier_version(AFTER, HOLDER),
    ]
    yield Goal("any version", given, is_good(AFTER))
