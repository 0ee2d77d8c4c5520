"""Names the invariant behind a difference between the engine and the reference model."""

from typing import Any

from ....invariants.catalogue import RANK
from ....models.errors import Refused
from ....models.states import Invariant
from ....tapes.matching import mismatch
from ...findings import Json
from ..player import Outcome

_BY_REASON = {
    "forgotten": Invariant.FORGET,
    "rejected": Invariant.REJECTION,
    "invalidated": Invariant.STALENESS,
    "stale": Invariant.STALENESS,
    "no_consent": Invariant.CONSENT,
    "expired": Invariant.VALIDITY,
    "not_yet_valid": Invariant.VALIDITY,
    "cold": Invariant.RESTORATION,
}
_BY_FIELD = {
    "phase": Invariant.INDEPENDENCE,
    "tier": Invariant.INDEPENDENCE,
    "consent": Invariant.CONSENT,
    "valid_from": Invariant.VALIDITY,
    "valid_to": Invariant.VALIDITY,
    "version": Invariant.LINEAGE,
    "successor": Invariant.LINEAGE,
    "members": Invariant.PROVENANCE,
    "evidence": Invariant.PROVENANCE,
    "counterevidence": Invariant.PROVENANCE,
    "overtaken": Invariant.STALENESS,
}
_BY_OPERATION = {
    "forget": Invariant.FORGET,
    "forget_all": Invariant.FORGET,
    "forget_scope": Invariant.FORGET,
    "mentions": Invariant.FORGET,  # It is how one finds what to forget.
    "end": Invariant.VALIDITY,
    "extend": Invariant.VALIDITY,
    "update": Invariant.VALIDITY,
    **dict.fromkeys(["table", "unknown", "value", "explain"], Invariant.STALENESS),
    "withdraw": Invariant.CONSENT,
    "reject": Invariant.REJECTION,
    "correct": Invariant.STALENESS,
    "reopen": Invariant.STALENESS,
    "disperse": Invariant.STALENESS,
    "outdated": Invariant.STALENESS,
    "rebalance": Invariant.ORDERING,
    "timeline": Invariant.ORDERING,
    "search": Invariant.ORDERING,
    "context": Invariant.REPRESENTATION,
    "trace": Invariant.PROVENANCE,
    "audit": Invariant.PROVENANCE,
    "export": Invariant.CONSENT,
    "scopes": Invariant.ISOLATION,
}


def of_outcome(outcome: Outcome, cause: str) -> Invariant:
    """`cause` is the operation of the step that this outcome follows from."""
    if outcome.line.refused is not None:
        came = outcome.error.invariant if isinstance(outcome.error, Refused) else None
        # A refusal that outranks the right one comes from a guard that should have held.
        too_early = came is not None and RANK[came] < RANK[outcome.line.refused]
        return Invariant.AVAILABILITY if too_early else outcome.line.refused
    if isinstance(outcome.error, Refused):
        # With no guard, it is the catalogue itself that objected.
        return Invariant.AVAILABILITY if outcome.error.guard else outcome.error.invariant
    if outcome.line.fault:
        return Invariant.ATOMICITY
    expected, got = outcome.line.source.get("expect"), outcome.result
    if isinstance(expected, list) and isinstance(got, list) and len(expected) == len(got):
        expected, got = next(pair for pair in zip(expected, got, strict=True) if mismatch(*pair))
    if isinstance(expected, dict) and isinstance(got, dict) and cause not in ("table", "unknown"):
        return _of_record(expected, got, cause)
    return _BY_OPERATION.get(cause, Invariant.AVAILABILITY)


def remoteness(outcome: Outcome) -> int:
    """A wrong status is nearer to the cause than, say, the wrong phase that follows from it."""
    expected = narrowed(outcome.line.source["expect"], outcome.result)
    return 0 if outcome.line.op == "get" and "status" in expected else 1


def of_choice(outcome: Outcome, records: list[Json]) -> Invariant | None:
    """What a read broke, if it chose the wrong ones of the scope's `records` or the wrong order."""

    def ids(result: Any) -> list[str]:
        if outcome.line.op == "context":
            return [id for id, _ in result["refs"]]
        return [each["id"] for each in result]

    wanted, came = ids(outcome.line.source["expect"]), ids(outcome.result)
    if extra := [id for id in came if id not in wanted]:
        return _of_leak({record["id"]: record for record in records}.get(extra[0]))
    if len(wanted) > len(came):
        return Invariant.AVAILABILITY
    return Invariant.ORDERING if wanted != came else None


def _of_leak(record: Json | None) -> Invariant:
    """Why text of this record, as the model sees it, must not have come back."""
    if record is None:
        return Invariant.ISOLATION
    if reasons := record["blocked"]:
        return _BY_REASON[reasons[0]]
    retrievable = "retrieve" in record.get("consent", ["retrieve"])
    return Invariant.STALENESS if retrievable else Invariant.CONSENT


def _of_record(expected: Json, got: Json, cause: str) -> Invariant:
    differing = narrowed(expected, got)
    if cause.startswith("forget"):
        return Invariant.FORGET
    if cause == "rebalance" and "tier" in differing:
        return Invariant.ORDERING
    fields = [name for name in _BY_FIELD if name in differing]
    if fields and "status" not in differing:
        return _BY_FIELD[fields[0]]
    wanted, came = expected.get("blocked", []), got.get("blocked", [])
    if missing := [reason for reason in wanted if reason not in came]:
        return _BY_REASON[missing[0]]
    if "blocked" in differing:
        return Invariant.AVAILABILITY
    return _BY_REASON[wanted[0]] if wanted else _BY_OPERATION.get(cause, Invariant.AVAILABILITY)


def narrowed(expected: Any, got: Any) -> Any:
    """The part of an expectation that failed."""
    if isinstance(expected, dict) and isinstance(got, dict):
        return {key: value for key, value in expected.items() if mismatch({key: value}, got)}
    return expected
