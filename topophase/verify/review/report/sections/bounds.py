"""The values and universes within which the search was made."""

from typing import Any

from attrs import frozen

from ....findings import Json
from ..evidence import Evidence


@frozen
class Bounds:
    ranges: dict[str, list[Any]]  # A system's.
    universes: dict[str, Json]  # The core's.
    typed: list[str]  # The ranges that are types.
    has_proofs: bool


def bounds(evidence: Evidence) -> Bounds | None:
    ranges = evidence.spec["ranges"]
    universes = evidence.checked.get("universes", {})
    if not ranges and not universes:
        return None
    has_proofs = any(result["verdict"] == "proved" for result in evidence.results.values())
    return Bounds(ranges, universes, list(evidence.spec.get("types", {})), has_proofs)
