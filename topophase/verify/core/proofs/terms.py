"""Rows, links, operations and stores as Z3 terms, and plain statements about their fields.

An id, a text and a row are of uninterpreted sorts, and a store is a function from ids to rows, so
nothing here has a size. The statements name every status and role again, on purpose: they must not
share a helper or a constant with the code that they are about.
"""

from collections.abc import Iterable
from enum import Enum
from functools import cache
from typing import Any, get_args

import z3
from attrs import fields_dict

from ....models import operations as ops
from ....models.rows import Link, RecordType, Role, Row
from ....models.states import Blocked, Form, Phase, Status, Tier, Use
from .claim import Formula

OPERATIONS: tuple[type, ...] = get_args(ops.Operation)
NAME, ROW, LINKS = map(z3.DeclareSort, ("Name", "Row", "Links"))
VALUES: dict[Any, list[Any]] = {
    **{enum: list(enum) for enum in (RecordType, Role, Status, Phase, Tier, Use, Form, Blocked)},
    ops.Operation: list(OPERATIONS),
}
SORTS: dict[Any, Any] = {
    int: z3.IntSort(),
    bool: z3.BoolSort(),
    str: NAME,
    frozenset[Use]: z3.BitVecSort(len(Use)),
    tuple[Link, ...]: LINKS,
}
CONSTANTS: dict[Any, dict[Any, Formula]] = {}
for _kind, _values in VALUES.items():
    _names = [each.name if isinstance(each, Enum) else each.__name__ for each in _values]
    SORTS[_kind], _made = z3.EnumSort(f"{_names[0]} or another", _names)
    CONSTANTS[_kind] = dict(zip(_values, _made, strict=True))

_OPTIONAL = {kind | None: kind for kind in (int, str, Form)}
for _optional, _kind in _OPTIONAL.items():
    _sort = z3.Datatype(f"optional {_kind.__name__}")
    _sort.declare("none")
    _sort.declare("some", ("value", SORTS[_kind]))
    SORTS[_optional] = _sort.create()

_link = z3.Datatype("Link")
_link.declare("link", ("role", SORTS[Role]), ("id", NAME), ("version", z3.IntSort()))
LINK = _link.create()
FIELDS: dict[str, Any] = {name: field.type for name, field in fields_dict(Row).items()}
_FIELD_OF = {name: z3.Function(name, ROW, SORTS[kind]) for name, kind in FIELDS.items()}
has_link = z3.Function("has link", LINKS, LINK, z3.BoolSort())

NOW = z3.Int("now")
BEFORE_ALL_TIME = -(2**62)
DEPENDS = (Role.SOURCE, Role.MEMBER, Role.BASIS)
REPEATS = (*DEPENDS, Role.QUOTE)
MAY_HOLD_TEXT = (*REPEATS, Role.COUNTEREVIDENCE, Role.ECHO)


class RowTerm:
    """Each field is an attribute. One that is `fixed` has that term or value instead."""

    def __init__(self, term: Formula, **fixed: Any) -> None:
        self.term = term
        vars(self).update(fixed)

    def __getattr__(self, name: str) -> Formula:
        vars(self)[name] = _FIELD_OF[name](self.term)
        return vars(self)[name]


class LinkTerm:
    def __init__(self, term: Formula) -> None:
        self.term = term
        self.role, self.id, self.version = LINK.role(term), LINK.id(term), LINK.version(term)


def any_row(name: str, **fixed: Any) -> RowTerm:
    return RowTerm(z3.Const(name, ROW), **fixed)


def any_link(name: str = "link") -> LinkTerm:
    return LinkTerm(z3.Const(name, LINK))


def any_id(name: str) -> Formula:
    return z3.Const(name, NAME)


class Store:
    """Latest rows by id, and earlier ones by id and version. With `under`, changes to that."""

    def __init__(self, name: str, under: "Store | None" = None) -> None:
        self._under = under
        self.has_own = z3.Function(f"{name} has", NAME, z3.BoolSort())
        self._own = z3.Function(name, NAME, ROW)
        self.has_own_earlier = z3.Function(f"{name} has version", NAME, SORTS[int], z3.BoolSort())
        self._own_earlier = z3.Function(f"{name} version", NAME, SORTS[int], ROW)

    def has(self, id: Formula) -> Formula:
        return z3.Or(self.has_own(id), self._under.has(id)) if self._under else self.has_own(id)

    def own(self, id: Formula) -> RowTerm:
        return RowTerm(self._own(id), id=id)

    def row(self, id: Formula) -> RowTerm:
        if not self._under:
            return self.own(id)
        return RowTerm(z3.If(self.has_own(id), self._own(id), self._under.row(id).term), id=id)

    def has_earlier(self, id: Formula, version: Formula) -> Formula:
        own = self.has_own_earlier(id, version)
        return z3.Or(own, self._under.has_earlier(id, version)) if self._under else own

    def own_earlier(self, id: Formula, version: Formula) -> RowTerm:
        return RowTerm(self._own_earlier(id, version), id=id, version=version)

    def earlier(self, id: Formula, version: Formula) -> RowTerm:
        term = self._own_earlier(id, version)
        if self._under:
            under = self._under.earlier(id, version).term
            term = z3.If(self.has_own_earlier(id, version), term, under)
        return RowTerm(term, id=id, version=version)

    def holds(self, id: Formula, link: LinkTerm) -> Formula:
        """This record exists, and has this link."""
        return z3.And(self.has(id), has_link(self.row(id).links, link.term))


# One write: the scope before it, the scope after it, and the operation.
BEFORE = Store("before")
AFTER = Store("written", under=BEFORE)
KIND = z3.Const("operation", SORTS[ops.Operation])
TARGET, SUCCESSOR = any_id("target"), any_id("successor")
is_listed = z3.Function("is listed", NAME, z3.BoolSort())  # Among the ids of a `forget_all`.
NAMED_VERSION = z3.Const("named version", SORTS[int | None])


def operation_is(*kinds: type) -> Formula:
    return z3.Or([CONSTANTS[ops.Operation][kind] == KIND for kind in kinds])


def is_tier_operation() -> Formula:
    return operation_is(ops.Move, ops.Restore, ops.Rebalance)


def is_to_be_forgotten(id: Formula) -> Formula:
    return z3.If(
        operation_is(ops.ForgetAll), is_listed(id), z3.And(operation_is(ops.Forget), id == TARGET)
    )


def constant(member: Enum) -> Formula:
    return CONSTANTS[type(member)][member]


def one_of(term: Formula, *members: Enum) -> Formula:
    return z3.Or([term == constant(member) for member in members])


def required(kind: Any) -> Any:
    """The type that an optional type holds, or `None` if it is not optional."""
    return _OPTIONAL.get(kind)


def is_set(optional: Formula) -> Formula:
    return optional.sort().recognizer(1)(optional)  # The second constructor is `some`.


def value(optional: Formula) -> Formula:
    return optional.sort().accessor(1, 0)(optional)


def reached(optional: Formula, instant: Formula) -> Formula:
    """It is given, and is no later than this instant."""
    return z3.And(is_set(optional), value(optional) <= instant)


def names_latest(optional: Formula, row: RowTerm) -> Formula:
    return z3.Or(z3.Not(is_set(optional)), value(optional) == row.version)


def same(one: RowTerm, other: RowTerm, names: Iterable[str]) -> Formula:
    return z3.And([getattr(one, name) == getattr(other, name) for name in names])


@cache
def bits(uses: frozenset[Use]) -> Formula:
    return z3.BitVecVal(sum(1 << n for n, use in enumerate(Use) if use in uses), len(Use))


def consents(consent: Formula, use: Use) -> Formula:
    return consent & bits(frozenset([use])) != 0


def is_forgotten(row: RowTerm) -> Formula:
    return z3.Or(row.erased, one_of(row.status, Status.FORGOTTEN))


def is_usable(row: RowTerm) -> Formula:
    return one_of(row.status, Status.CURRENT, Status.LIVE, Status.FRESH)


def is_observation(row: RowTerm) -> Formula:
    return one_of(row.type, RecordType.OBSERVATION)


def is_unstated(row: RowTerm) -> Formula:
    is_crystallized = one_of(row.phase, Phase.CRYSTALLIZED)
    return z3.And(one_of(row.type, RecordType.CANDIDATE), z3.Not(is_crystallized))


def is_replaced(row: RowTerm) -> Formula:
    return z3.And(one_of(row.type, RecordType.VIEW), row.has_successor)


def is_valid(row: RowTerm) -> Formula:
    has_begun = z3.Or(z3.Not(is_set(row.valid_from)), reached(row.valid_from, NOW))
    return z3.And(has_begun, z3.Not(reached(row.valid_to, NOW)))


def _stands(row: RowTerm, latest: RowTerm) -> Formula:
    """Nothing but its tier or its consent keeps this version's text back."""
    ended = (Status.FORGOTTEN, Status.INVALIDATED, Status.REJECTED, Status.STALE)
    has_ended = z3.If(is_usable(latest), one_of(row.status, *ended), one_of(latest.status, *ended))
    return z3.And(z3.Not(has_ended), is_valid(row))


def may_show(row: RowTerm, latest: RowTerm) -> Formula:
    is_out = z3.Or(one_of(latest.tier, Tier.COLD), row.withheld)
    return z3.And(_stands(row, latest), z3.Not(is_out), consents(latest.consent, Use.PRESENT))


def may_find(row: RowTerm, latest: RowTerm) -> Formula:
    is_out = z3.Or(one_of(latest.tier, Tier.COLD), row.withheld)
    is_current = z3.And(is_usable(row), is_usable(latest), is_valid(row))
    return z3.And(is_current, z3.Not(is_out), consents(latest.consent, Use.RETRIEVE))


def is_only_cold(row: RowTerm, latest: RowTerm) -> Formula:
    is_cold = one_of(latest.tier, Tier.COLD)
    return z3.And(_stands(row, latest), is_cold, consents(latest.consent, Use.PRESENT))
