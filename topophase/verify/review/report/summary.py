"""The headline figures at the top of the page."""

from collections import Counter

from attrs import frozen

from ...findings import Json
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


def _verdicts_tile(evidence: Evidence) -> Tile:
    results = evidence.checked["invariants"].values()
    verdicts = Counter(str(result["verdict"]) for result in results)
    total = verdicts.total()
    out_of_total = f"of {total} invariants"
    if verdicts["violated"]:
        return Tile(f"{verdicts['violated']} broken", out_of_total, "violated")
    if evidence.fuzzed["failure"]:
        return Tile("1 broken", out_of_total, "violated")
    if verdicts["unknown"]:
        return Tile(f"{verdicts['unknown']} unknown", out_of_total, "unknown")
    if total == 0:
        return Tile("0", "invariants to check", "unknown")
    figure = "1 holds" if total == 1 else f"{total} hold"
    breakdown = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items())
    return Tile(figure, breakdown, "exhausted")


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
