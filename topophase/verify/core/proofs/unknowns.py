"""Stand-ins that shipped code takes for real values. Each holds a term of `terms.py`.

Comparing one asks `decide`, and gives a real boolean. Whatever a stand-in cannot imitate exactly
raises, so that the claim is unknown. Ids and texts are opaque: the code may compare them, keep them
in sets and put them in messages, but nothing is known of what is in them.
"""

import operator
from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from functools import cache
from types import MethodType
from typing import Any, NoReturn

import z3

from ....models import operations as ops
from ....models.rows import Link, Role, Row
from ....models.states import Use
from . import terms
from .claim import Formula, NotFollowedError
from .terms import LinkTerm, RowTerm, Store
from .tracing import built, decide, members_left, require_for_each_mode

_is_empty = z3.Function("is empty", terms.NAME, z3.BoolSort())
_has_no_links = z3.Function("has no links", terms.LINKS, z3.BoolSort())
_sorts_before = z3.Function("sorts before", terms.NAME, terms.NAME, z3.BoolSort())
_contains = z3.Function("contains", terms.NAME, terms.NAME, z3.BoolSort())
_number = cache(z3.IntVal)
_name = cache(lambda text: terms.any_id(f"the text {text!r}"))


def unknown(term: Formula, kind: Any) -> Any:
    """A value of this type. Booleans, and whether there is a value at all, are decided at once."""
    if kind is bool:
        return decide(term)
    if inner := terms.required(kind):
        is_set = decide(built(terms.is_set, term))
        return unknown(built(terms.value, term), inner) if is_set else None
    if kind in terms.VALUES:
        return Choice(term, kind)
    return {int: Number, str: Name, frozenset[Use]: Uses}[kind](term)


def ask(compare: Callable[..., Formula], *parts: Any) -> bool:
    return decide(built(compare, *parts))


class Unknown:
    """On its own, a value that the code may only pass on."""

    def __init__(self, term: Any = None) -> None:
        self.term = term

    def refuse(self, *_: Any) -> NoReturn:
        raise NotFollowedError(f"the code does more with a {type(self).__name__} than is traced")

    __getattr__: Any = refuse
    __bool__: Any = refuse
    __eq__: Any = refuse
    __hash__: Any = refuse
    __str__: Any = refuse
    __class__: Any = property(refuse)

    def __repr__(self) -> str:
        return "<unknown>"

    def __format__(self, _: str) -> str:
        return repr(self)


def _comparison(compare: Callable[[Any, Any], Formula]) -> Callable[[Any, Any], bool]:
    return lambda self, other: ask(compare, self.term, self.term_of(other))


class Number(Unknown):
    def term_of(self, other: Any) -> Formula:
        if type(other) in (int, bool):
            return _number(int(other))
        return other.term if issubclass(type(other), Number) else self.refuse()

    def __eq__(self, other: Any) -> bool:
        return other is not None and ask(operator.eq, self.term, self.term_of(other))

    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)

    def __bool__(self) -> bool:
        return self != 0

    def __add__(self, other: Any) -> "Number":
        return Number(built(operator.add, self.term, self.term_of(other)))

    def __sub__(self, other: Any) -> "Number":
        return Number(built(operator.sub, self.term, self.term_of(other)))


class Version(Number):
    """A number that may be part of a key. All hash alike, so that a lookup compares them."""

    def __hash__(self) -> int:
        return 0


class Name(Unknown):
    """An id or a text."""

    def term_of(self, other: Any) -> Formula:
        if issubclass(type(other), str):
            return _name(str(other))
        return other.term if type(other) is Name else self.refuse()

    def __eq__(self, other: Any) -> bool:
        if other is None:
            return False
        term = self.term_of(other)
        return term is self.term or ask(operator.eq, *sorted([self.term, term], key=id))

    def __hash__(self) -> int:
        return 0

    def __bool__(self) -> bool:
        return not ask(_is_empty, self.term)

    __lt__, __contains__ = _comparison(_sorts_before), _comparison(_contains)


class Choice(Unknown):
    """A member of an enum. It is narrowed only as far as the code asks."""

    def __init__(self, term: Formula, kind: Any) -> None:
        self.term, self._kind = term, kind

    def __eq__(self, other: Any) -> bool:
        if type(other) is Choice:
            is_alike = other._kind is self._kind
            return ask(operator.eq, self.term, other.term) if is_alike else self.member() == other
        if issubclass(type(other), Unknown):
            self.refuse()
        left = members_left(self.term, terms.VALUES[self._kind])
        if other not in left:
            return False
        if len(left) > 1 and not ask(operator.eq, self.term, terms.CONSTANTS[self._kind][other]):
            left.remove(other)
            return False
        left[:] = [left[left.index(other)]]
        return True

    def member(self) -> Any:
        return next(each for each in terms.VALUES[self._kind] if self == each)

    def __hash__(self) -> int:
        return hash(self.member())

    def __bool__(self) -> bool:
        return True

    def __str__(self) -> str:
        return str(self.member())

    def __format__(self, spec: str) -> str:
        return format(self.member(), spec)


def _is_within(uses: Formula, others: Formula) -> Formula:
    return uses & ~others == 0


class Uses(Unknown):
    def term_of(self, other: Any) -> Formula:
        if type(other) is frozenset:
            return terms.bits(other)
        return other.term if type(other) is Uses else self.refuse()

    def __contains__(self, use: Use) -> bool:
        return ask(terms.consents, self.term, Use(use))

    __eq__, __le__ = _comparison(operator.eq), _comparison(_is_within)

    def __and__(self, other: Any) -> "Uses":
        return Uses(built(operator.and_, self.term, self.term_of(other)))


class AnyLink(Unknown):
    def __init__(self, link: LinkTerm) -> None:
        self.term = link.term
        self.role, self.id = Choice(link.role, Role), Name(link.id)
        self.version = Number(link.version)


class Links(Unknown):
    """Any number of links. A loop meets those of `among` that are there, in place of them all."""

    def __init__(self, term: Formula, among: Sequence[LinkTerm]) -> None:
        self.term, self._among = term, among

    def __eq__(self, other: Any) -> bool:
        return ask(operator.eq, self.term, other.term) if type(other) is Links else self.refuse()

    def __iter__(self) -> Iterator[AnyLink]:
        require_for_each_mode()
        return iter([AnyLink(link) for link in self._met()])

    def __bool__(self) -> bool:
        return bool(self._met()) or not ask(_has_no_links, self.term)

    def _met(self) -> list[LinkTerm]:
        return [link for link in self._among if ask(terms.has_link, self.term, link.term)]


class AnyRow(Unknown):
    """It has the shipped properties and methods of `Row`. `fixed` replaces fields, or methods."""

    def __init__(self, term: RowTerm, among: Sequence[LinkTerm] = (), **fixed: Any) -> None:
        self.term, self.among, self.fixed = term, among, fixed

    def __getattr__(self, name: str) -> Any:
        if name in self.fixed:
            fixed = self.fixed[name]
            return fixed.__get__(self) if type(fixed) is property else fixed
        if name in terms.FIELDS:
            term, kind = getattr(self.term, name), terms.FIELDS[name]
            return Links(term, self.among) if kind == tuple[Link, ...] else unknown(term, kind)
        shipped = getattr(Row, name)
        return shipped.__get__(self) if type(shipped) is property else MethodType(shipped, self)

    def __bool__(self) -> bool:
        return True


def evolved(row: AnyRow, **changes: Any) -> AnyRow:
    """For `attrs.evolve`, which would read every field, and so fork on each."""
    return AnyRow(row.term, row.among, **(row.fixed | changes))


class AnyRows(Unknown):
    """A scope that reads like `Rows`. Of those that link to a record, `holder` stands for all."""

    def __init__(
        self, store: Store, among: Sequence[LinkTerm] = (), holder: Formula = None, **fixed: Any
    ) -> None:
        self.term, self._among, self._holder, self._fixed = store, among, holder, fixed

    def latest(self, id: Name) -> AnyRow | None:
        if not ask(Store.has, self.term, id.term):
            return None
        return AnyRow(built(Store.row, self.term, id.term), self._among, **self._fixed)

    def earlier(self, id: Name, version: Number) -> AnyRow | None:
        if not ask(Store.has_earlier, self.term, id.term, version.term):
            return None
        return AnyRow(built(Store.earlier, self.term, id.term, version.term), **self._fixed)

    def referrers(self, id: Name, roles: Sequence[Enum]) -> list[Name]:
        require_for_each_mode()
        holder = self.latest(Name(self._holder))
        for link in holder.links if holder else ():
            if link.id == id and ask(terms.one_of, link.role.term, *roles):
                return [Name(self._holder)]
        return []


class _Listed(Unknown):
    """The ids of a `forget_all`. In a loop, the one that this holds stands for all."""

    def __contains__(self, id: Name) -> bool:
        return ask(terms.is_listed, id.term)

    def __iter__(self) -> Iterator[Name]:
        require_for_each_mode()
        return iter([id for id in [Name(self.term)] if id in self])


class AnyOperation(Unknown):
    """Any of the operations. Its class is decided when the code first asks for it."""

    def __init__(self, listed: Formula = terms.TARGET) -> None:
        self.name, self.ids = Name(_name("the operation's name")), _Listed(listed)
        self.successor = ops.Observe(unknown(terms.SUCCESSOR, str), {})

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return Choice(terms.KIND, ops.Operation).member()

    @property
    def id(self) -> Name | None:
        return None if self.__class__.id is None else Name(terms.TARGET)

    @property
    def version(self) -> Any:
        return unknown(terms.NAMED_VERSION, int | None)
