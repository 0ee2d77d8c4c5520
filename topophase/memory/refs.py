"""Checks the arguments that name a record: ids, (id, version) pairs and records themselves."""

import os
import time
from typing import TypeAlias

from ..models import arguments as check
from ..models.errors import InvalidInput
from ..models.operations import Pointer
from ..models.records import Candidate, Hit, Observation, Record, Ref, Relation, View
from .view_ids import built_in

Id: TypeAlias = str | Record | Hit
RefLike: TypeAlias = Id | tuple[str, int]

MAX_REFS = 1_000_000

_HAS_ID = (Observation, View, Candidate, Relation, Hit)


def any_id(value: object, name: str = "id") -> str:
    # A built-in view's id is longer than its observation's.
    return value.id if isinstance(value, _HAS_ID) else check.label(name, value, 2 * check.MAX_NAME)


def stored_id(value: object, name: str = "id") -> str:
    """The id of something that can be written to, which a built-in view cannot."""
    id = any_id(value, name)
    if view := built_in(id):
        raise InvalidInput(f"{name} {id!r} names a built-in view, which follows {view.source.id!r}")
    return check.label(name, id)


def pointer(name: str, value: object) -> Pointer:
    """A ref to a built-in view stands for the version that the view is of."""
    if isinstance(value, Candidate):
        found = Pointer(value.id, value.version, frozenset(ref.id for ref in value.members))
    elif isinstance(value, _HAS_ID):
        found = Pointer(value.id, value.version)
    elif isinstance(value, list | tuple) and len(value) == 2:
        found = Pointer(any_id(value[0], name), check.count(f"the version in {name}", value[1]))
    elif isinstance(value, str):
        found = Pointer(any_id(value, name))
    else:
        raise check.wrong_type(name, "a record, an (id, version) pair or an id", value)
    view = built_in(found.id)
    return Pointer(*view.source) if view else found


def pointers(name: str, values: object, needed: bool = False) -> tuple[Pointer, ...]:
    if values is None and not needed:
        return ()
    # A context names every update behind a ledger's values, and must be quotable however long.
    is_from_context = isinstance(values, list | tuple) and any(
        isinstance(each, Ref) for each in values
    )
    listed = check.items(name, values, MAX_REFS if is_from_context else check.MAX_ITEMS)
    found = tuple(pointer(f"{name}[{n}]", each) for n, each in enumerate(listed))
    if needed and not found:
        raise InvalidInput(f"{name} must name at least one record")
    return found


def new_or_given(given: object, prefix: str) -> str:
    """The id for a new record: the caller's, or else a generated one."""
    if given is not None:
        return stored_id(given)
    # Time first, so that ids sort by age and new rows land together in the index.
    return f"{prefix}_{time.time_ns() // 1000:013x}{os.urandom(4).hex()}"


def version_read(id: Id, version: int | None) -> int | None:
    """The version that the caller saw. A record, unlike an id, says which that was."""
    if version is None and isinstance(id, Observation | Hit):
        return id.version
    return check.optional_count("version", version)
