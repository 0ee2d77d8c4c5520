"""Everything that a review page is made from."""

from attrs import frozen

from ...findings import Json
from ..change import Change


@frozen
class Evidence:
    spec: Json
    checked: Json  # What `check --json` gives.
    fuzzed: Json  # What `fuzz --json` gives.
    depends_on: dict[str, list[str]]  # For each invariant, the guards that it needs.
    warnings: list[str]
    old: Json | None = None  # The spec that `changes` are counted from.
    changes: tuple[Change, ...] = ()
