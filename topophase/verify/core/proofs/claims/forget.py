"""What the predicates on forgetting come to, in a store of any size."""

from collections.abc import Iterator
from typing import Any

import z3

from .....invariants import of_records, of_steps
from .....models.rows import RecordType, Role
from .....models.states import Invariant
from .. import terms
from ..claim import Formula, Goal, claim
from ..terms import AFTER, BEFORE, is_forgotten, is_set, one_of
from ..tracing import when
from ..unknowns import AnyRow, Choice, Name, Unknown, ask
from .chains import START, STORE, along_chains
from .commit import HOLDER, LINK, VERSION
from .writes import is_earlier_version, of_link, of_row, of_step, of_version


@claim(Invariant.FORGET, "writes", explains=[of_steps.forgotten_is_final])
def forgetting_is_for_good() -> Iterator[Goal]:
    """A forget that is not refused leaves its targets forgotten, and no write undoes that."""
    given = [BEFORE.has(HOLDER), of_step(HOLDER, of_steps.forgotten_is_final)]
    ends_forgotten = is_forgotten(AFTER.row(HOLDER))
    yield Goal("a forget", [*given, terms.is_to_be_forgotten(HOLDER)], ends_forgotten)
    yield Goal("any later write", [*given, is_forgotten(BEFORE.row(HOLDER))], ends_forgotten)


@claim(Invariant.FORGET, "chains", explains=[of_records.forgetting_follows_text])
def forgetting_reaches_every_holder() -> Iterator[Goal]:
    """Whatever may repeat a forgotten record, through any number of others, is forgotten too."""
    follows = of_records.forgetting_follows_text
    yield from along_chains(
        is_forgotten(START),
        terms.MAY_HOLD_TEXT,
        [follows],
        lambda hop: is_forgotten(hop.row),
        towards_holders=True,
    )
    is_end = [one_of(LINK.role, Role.END), is_forgotten(STORE.row(LINK.id))]
    has_note = is_set(STORE.row(HOLDER).text)
    yield Goal("a note", [*is_end, of_link(STORE, HOLDER, LINK, follows)], z3.Not(has_note))


@claim(
    Invariant.FORGET,
    "rows",
    explains=[of_records.forgotten_has_no_text, of_records.versions_are_forgotten_together],
)
def forgotten_text_is_gone() -> Iterator[Goal]:
    """No version of a forgotten record has text that a read could show."""
    row, earlier = STORE.row(HOLDER), STORE.earlier(HOLDER, VERSION)
    given = [is_forgotten(row), of_row(row, of_records.forgotten_has_no_text)]
    yield Goal("the latest", given, z3.Not(is_set(row.text)))
    together = of_version(earlier, row, of_records.versions_are_forgotten_together)
    is_gone = z3.Or(z3.Not(is_set(earlier.text)), earlier.withheld)
    is_hidden = z3.Not(z3.And(is_set(earlier.text), terms.may_show(earlier, row)))
    given = [is_forgotten(row), is_earlier_version(STORE, HOLDER), together]
    yield Goal("an earlier one", given, z3.And(is_forgotten(earlier), is_gone, is_hidden))


def _leads_to(links: Formula, id: Formula, *roles: Role) -> Formula:
    link = terms.any_link("some link")
    is_so = z3.And(terms.has_link(links, link.term), link.id == id, one_of(link.role, *roles))
    return z3.Exists([link.term], is_so)


def _all_lead_on(links: Formula, roles: Any, others: Formula, other_roles: Any) -> Formula:
    id = terms.any_id("some id")
    leads_on = z3.Implies(_leads_to(links, id, *roles), _leads_to(others, id, *other_roles))
    return z3.ForAll([id], leads_on)


class _Ids(Unknown):
    """The result of `Row.ids`, as `ids_are_those_linked` shows it to be."""

    def __init__(self, row: AnyRow, *roles: Role) -> None:
        self.term, self.roles = row.term.links, roles

    def __le__(self, other: "_Ids") -> bool:
        return ask(_all_lead_on, self.term, self.roles, other.term, other.roles)


@claim(Invariant.FORGET, "writes", explains=[of_steps.trails_are_kept])
def no_write_cuts_a_trail() -> Iterator[Goal]:
    """An observation or view goes on linking to all whose text it could ever have repeated."""
    before, after = BEFORE.row(HOLDER), AFTER.row(HOLDER)
    given = [
        BEFORE.holds(HOLDER, LINK),
        one_of(LINK.role, *terms.MAY_HOLD_TEXT),
        z3.Not(one_of(after.type, RecordType.CANDIDATE)),
        before.links != after.links,
        of_step(HOLDER, of_steps.trails_are_kept, ids=property(_ids_of)),
    ]
    yield Goal("any link", given, _leads_to(after.links, LINK.id, *terms.MAY_HOLD_TEXT))


def _ids_of(row: AnyRow) -> Any:
    return lambda *roles: _Ids(row, *roles)


@claim(Invariant.FORGET, "rows")
def ids_are_those_linked() -> Iterator[Goal]:
    """`Row.ids` has the id of each link in one of the roles asked for, and of no other."""
    links, row = [terms.any_link("another"), LINK], terms.any_row("row")
    roles = [z3.Const(name, terms.SORTS[Role]) for name in ("one role", "another role")]
    asked, id = [Choice(role, Role) for role in roles], Name(HOLDER)
    is_found = when(lambda: id in AnyRow(row, links).ids(*asked), for_each=True)
    is_linked = [
        z3.And(terms.has_link(row.links, link.term), link.id == HOLDER, link.role == role)
        for link in links
        for role in roles
    ]
    yield Goal("any id", [], is_found == z3.Or(is_linked))
