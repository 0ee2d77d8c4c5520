"""What the indexes can say of a filter: some records, among which are all that it matches.

A lookup only saves reading. Each record that it gives is still put to the filter itself.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

from ..models.arguments import MAX_NAME
from ..storage.protocol import ScopeTransaction, Span
from .text.records import TAGGED_FIELDS, tag

_FEW = 2000  # Records. If one part of a conjunction gives no more, the larger ones are not listed.
_LAST_ID = "\U0010ffff" * MAX_NAME
_WIDEST: dict[str, tuple[Any, Any]] = {
    "id": ("", _LAST_ID),
    "occurred_at": (-(2**62), 2**62),
    "recorded_at": (-(2**62), 2**62),
}


class Ids(NamedTuple):
    ids: list[str]


class Tags(NamedTuple):
    """The records that have any of these."""

    tags: list[str]


class AllOf(NamedTuple):
    parts: list["Lookup"]


class AnyOf(NamedTuple):
    parts: list["Lookup"]


Lookup: TypeAlias = Ids | Tags | Span | AllOf | AnyOf


def on_field(name: str, operands: Mapping[str, Any]) -> Lookup | None:
    """For a field's conditions, given as checked operands by operator."""
    if "$eq" in operands or "$in" in operands:
        return _equal(name, operands["$eq"] if "$eq" in operands else operands["$in"])
    if name not in _WIDEST:
        return None
    lows = [operands[how] for how in ("$gt", "$gte", "$prefix") if how in operands]
    highs = [operands[how] for how in ("$lt", "$lte") if how in operands]
    if "$prefix" in operands:
        highs.append(operands["$prefix"] + _LAST_ID)
    low, high = _WIDEST[name]
    if not (lows or highs) or not all(_is_like(low, bound) for bound in (*lows, *highs)):
        return None
    return Span(name, max([low, *lows]), min([high, *highs]))


def all_of(parts: list[Lookup | None]) -> Lookup | None:
    known = [part for part in parts if part is not None]
    if len(known) > 1:
        return AllOf(known)
    return known[0] if known else None


def any_of(parts: list[Lookup | None]) -> Lookup | None:
    known = [part for part in parts if part is not None]
    return AnyOf(known) if len(known) == len(parts) else None


def numbers(
    lookup: Lookup, transaction: ScopeTransaction, most: int | None = None
) -> set[int] | None:
    """Those of the records. `None` if the indexes cannot say, or if there are over `most`."""
    if isinstance(lookup, Span):
        within = transaction.within(lookup, most)
        return None if within is None else set(within)
    if isinstance(lookup, Ids):
        transaction.load(lookup.ids)
        return {transaction.number(id) for id in lookup.ids if transaction.latest(id)}
    if isinstance(lookup, Tags):
        holders = transaction.postings(set(lookup.tags)).by_term.values()
        if most is not None and sum(map(len, holders)) > most:
            return None
        return set(transaction.untagged()).union(*(each.numbers() for each in holders))
    if isinstance(lookup, AnyOf):
        found = _of_each(lookup.parts, transaction, most)
        return set().union(*found) if len(found) == len(lookup.parts) else None
    found = _of_each(lookup.parts, transaction, _FEW if most is None else most)
    if not found and most is None:
        found = _of_each(lookup.parts, transaction, None)
    return set.intersection(*found) if found else None


def _of_each(
    parts: list[Lookup], transaction: ScopeTransaction, most: int | None
) -> list[set[int]]:
    return [found for part in parts if (found := numbers(part, transaction, most)) is not None]


def _equal(name: str, values: list[Any]) -> Lookup | None:
    """`None`, a list or an object is in no index."""
    if not all(isinstance(value, str | int | float) for value in values):
        return None
    if name.partition(".")[0] in TAGGED_FIELDS:
        return Tags([tag(name, value) for value in values])
    if name == "id":
        return Ids([value for value in values if _is_like("", value)])
    if name == "kind":
        return AnyOf([Span(name, kind, kind) for kind in set(values) if _is_like("", kind)])
    if name in _WIDEST:
        return AnyOf([Span(name, instant, instant) for instant in set(values)])
    return None


def _is_like(example: object, value: object) -> bool:
    """Whether a column could hold it. No id or kind has a NUL, which PostgreSQL would refuse."""
    return type(value) is type(example) and "\0" not in str(value)
