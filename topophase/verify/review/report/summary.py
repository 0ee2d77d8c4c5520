"""The headline figures and the warnings at the top of the page."""

from collections import Counter

from attrs import frozen

from ...findings import Json
from ..reading import NOT_COVERED
from .evidence import Evidence


@frozen
class Tile:
    figure: str
    caption: str
    tone: str = ""  # The verdict whose colour it takes, if any.


def tiles(evidence: Evidence) -> list[Tile]:
    found = [_verdicts_tile(evidence)]
    if evidence.old:
        found.append(_changes_tile(len(evidence.changes)))
    found.append(Tile(f"{evidence.checked['states']:,}", "states searched"))
    found.append(_fuzzing_tile(evidence.fuzzed))
    return found


def warnings(evidence: Evidence) -> list[str]:
    """Without the note that lists the helping facts, which are shown with the invariants."""
    facts = evidence.checked.get("helping_facts", [])
    gaps = [f"{NOT_COVERED}: {gap}." for gap in evidence.spec.get("not_covered", ())]
    return gaps + [
        warning
        for warning in evidence.warnings
        if not (facts and warning.split("\n  ")[1:] == facts)
    ]


def _verdicts_tile(evidence: Evidence) -> Tile:
    results = evidence.results.values()
    verdicts = Counter(str(result["verdict"]) for result in results)
    total = verdicts.total()
    out_of_total = "of 1 invariant" if total == 1 else f"of {total} invariants"
    if verdicts["violated"]:
        return Tile(f"{verdicts['violated']} broken", out_of_total, "violated")
    if verdicts["unknown"]:
        return Tile(f"{verdicts['unknown']} unknown", out_of_total, "unknown")
    if total == 0:
        return Tile("0", "invariants to check", "unknown")
    breakdown = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items())
    if verdicts["sampled"] == total:
        return Tile(f"{total} sampled", "none is proved or exhausted", "sampled")
    if verdicts["sampled"]:
        return Tile(f"{total - verdicts['sampled']} of {total} hold", breakdown, "sampled")
    return Tile("1 holds" if total == 1 else f"{total} hold", breakdown, "exhausted")


def _changes_tile(count: int) -> Tile:
    caption = "change to review" if count == 1 else "changes to review"
    return Tile(str(count), caption, tone="unknown" if count else "")


def _fuzzing_tile(fuzzed: Json) -> Tile:
    steps = fuzzed["steps"]
    if fuzzed["failure"]:
        return Tile(f"{steps:,}", "fuzzed steps, until the first failure")
    total = len(fuzzed["transitions"])
    taken = total - len(fuzzed["untaken_transitions"])
    return Tile(f"{taken} of {total}", f"transitions taken in {steps:,} fuzzed steps")
