"""When a service's value is the same as the system's.

A database gives back less than it was given: a list for a tuple, a string for an enum, 1 for True.
Such changes of type are no difference. A change of value is, and so is "3" for 3.
"""

from collections.abc import Mapping, Sequence, Set
from enum import Enum
from typing import Any

from ...fsm import records
from ..values import plain

MISSING = object()


def field_of(state: Any, name: str) -> Any:
    # As in `dict()`, whatever has `keys` is a mapping. That takes in `sqlite3.Row`.
    if callable(getattr(state, "keys", None)):
        keys = state.keys()
        return state[name] if name in keys else MISSING
    return getattr(state, name, MISSING)


def same(expected: Any, got: Any) -> bool:
    """`expected` is the system's value."""
    if isinstance(expected, Enum) or isinstance(got, Enum):
        return _same_member(expected, got)
    if expected == got or (expected != expected and got != got):  # NaN is unequal to itself.
        return True
    if isinstance(expected, Set) and isinstance(got, Set | Sequence) and not _is_text(got):
        is_covered = all(any(same(each, other) for other in got) for each in expected)
        return is_covered and len(expected) == len(got)
    if isinstance(expected, tuple | list) and isinstance(got, Sequence) and not _is_text(got):
        return len(expected) == len(got) and all(map(same, expected, got))
    if isinstance(expected, Mapping):
        return (
            isinstance(got, Mapping)
            and expected.keys() == got.keys()
            and all(same(expected[key], got[key]) for key in expected)
        )
    if records.is_record(type(expected)):
        fields = records.values_of(expected)
        return all(same(value, field_of(got, name)) for name, value in fields.items())
    return False


def _is_text(value: object) -> bool:
    return isinstance(value, str | bytes)


def _same_member(one: Any, other: Any) -> bool:
    """A member of an enum is the same as its value, and as its name."""
    if type(one) is type(other):
        return bool(one == other)
    if isinstance(one, Enum) and isinstance(other, Enum):
        # Not by number: `auto()` gives unrelated members of two enums the same one.
        return one.name == other.name or bool(plain(one) == plain(other))
    member, value = (one, other) if isinstance(one, Enum) else (other, one)
    if any(same(each.value, value) for each in type(member)):
        return same(member.value, value)  # Where it could be either, it is taken for a value.
    return same(member.value, value) or bool(member.name == value)


def differences(record: Any, state: Mapping[str, Any]) -> tuple[str, str] | None:
    """The fields in which they differ, as the record has them and as the state does."""
    expected, got = [], []
    for name, theirs in state.items():
        ours = getattr(record, name)
        if same(ours, theirs):
            continue
        # Short where that is enough, but Decimal("3") and "3" must not be shown alike.
        is_plain = type(ours) is type(theirs) and plain(ours) != plain(theirs)
        expected.append(f"{name}={plain(ours) if is_plain else ours!r}")
        if theirs is MISSING:
            got.append(f"no {name}")
        else:
            got.append(f"{name}={plain(theirs) if is_plain else theirs!r}")
    return (", ".join(expected), ", ".join(got)) if expected else None
