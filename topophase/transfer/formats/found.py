"""What a reader gives, and how it looks into a value that may have any type anywhere."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any, TypeVar

from attrs import field, frozen

from ...files.json_rows import Item
from ...models import arguments as check
from ..entries import OnChange

T = TypeVar("T", str, list[Any], dict[str, Any])

# What may differ between two imports of one row, with the options or a later export.
UNSTATED = frozenset({"source", "thread", "metadata", "speaker", "kind"})
_TYPE_NAMES = {str: "text", list: "a list", dict: "a JSON object"}


@frozen
class Found:
    """A row that a reader made.

    Attributes:
        item: The row, and its place.
        origin: The fields that say where it is from, if neither it nor `--source` gives a source.
        assumed: As for an `Entry`.
        on_change: As for an `Entry`.
        is_private: It is from one person's memory or account, so no other's may share its scope.
        is_chunk: It is a piece of a streamed message. The next piece has the same id.
    """

    item: Item
    origin: Mapping[str, str] = field(factory=dict)
    assumed: frozenset[str] = UNSTATED
    on_change: OnChange = "refuse"
    is_private: bool = False
    is_chunk: bool = False


def member(value: Mapping[str, Any], key: str, expected: type[T]) -> T:
    """The value of a key. One that is missing or null is empty."""
    found = value.get(key)
    if found is None:
        return expected()
    if not isinstance(found, expected):
        raise check.wrong_type(repr(key[:40]), _TYPE_NAMES[expected], found)
    return found


def objects(value: Mapping[str, Any], key: str) -> list[dict[str, Any]]:
    """The same, for a list of objects."""
    found = member(value, key, list)
    for each in found:
        if not isinstance(each, dict):
            raise check.wrong_type(f"each of {key!r}", "a JSON object", each)
    return found


def type_of(value: Mapping[str, Any]) -> str:
    found = value.get("type")
    return found if isinstance(found, str) else ""


def without(value: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: each for key, each in value.items() if key not in keys}


def digest(*values: object) -> str:
    """For an id, which outlives forgetting and so must not hold the text. Never change it."""
    spelt = json.dumps(values, sort_keys=True)
    return hashlib.blake2s(spelt.encode(), digest_size=8).hexdigest()
