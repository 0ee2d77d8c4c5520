"""Induction over the length of a chain of links, in a store where every link is good."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import z3

from .....invariants.catalogue import Predicate
from .....models.rows import Role
from .. import terms
from ..claim import Formula, Goal
from ..terms import LinkTerm, RowTerm
from .writes import of_link

STORE = terms.Store("any store")
_record = z3.Function("record", z3.IntSort(), terms.NAME)
_link = z3.Function("link to or from", z3.IntSort(), terms.LINK)
START = STORE.row(_record(0))


class Hop(NamedTuple):
    """A record that the chain has come to, and the link by which it came."""

    row: RowTerm
    link: LinkTerm


def along_chains(
    start: Formula,
    roles: Sequence[Role],
    predicates: Sequence[Predicate],
    statement: Callable[[Hop], Formula],
    towards_holders: bool,
) -> Iterator[Goal]:
    """Given `start`, the statement is true after one link, and after one more wherever it is."""

    def hop(n: Formula) -> Hop:
        return Hop(STORE.row(_record(n)), LinkTerm(_link(n)))

    def joined(n: Formula) -> list[Formula]:
        old, new, link = _record(n - 1), _record(n), hop(n).link
        holder, target = (new, old) if towards_holders else (old, new)
        is_link = [STORE.holds(holder, link), link.id == target, terms.one_of(link.role, *roles)]
        return [*is_link, of_link(STORE, holder, link, *predicates)]

    one, n = z3.IntVal(1), z3.Int("length")
    yield Goal("one link", [start, *joined(one)], statement(hop(one)))
    given = [start, n >= 1, statement(hop(n)), *joined(n + 1)]
    yield Goal("one more link", given, statement(hop(n + 1)))
