"""The steps that break each broken invariant, as a table and to be played."""

import re
from typing import Any

from attrs import frozen

from ....findings import Json
from ....systems.walk import Move
from ..driving.replays import Replays
from ..evidence import Evidence


@frozen
class FieldValue:
    value: Any
    is_changed: bool


@frozen
class Step:
    call: str
    fields: list[FieldValue]  # The record after it.


@frozen
class Counterexample:
    """A system's is shown as `steps`. The core's has no single record, so only a `story`."""

    invariants: list[str]
    expected: str
    got: str
    story: list[str]
    field_names: list[str]
    steps: list[Step]
    replay: int | None  # Its number, unless it is too large to be played.


def counterexamples(evidence: Evidence, replays: Replays) -> list[Counterexample]:
    """The first one for each invariant: the search's, which is shortest, before the fuzzer's."""
    findings = [result["counterexample"] for result in evidence.results.values()]
    first: dict[str, Json] = {}
    for finding in findings:
        if finding:
            first.setdefault(finding["invariants"][0], finding)
    return [
        _counterexample(finding, evidence.tapes.get(name, []), replays)
        for name, finding in first.items()
    ]


def _counterexample(finding: Json, tape: list[Json], replays: Replays) -> Counterexample:
    story = finding["story"][:-2]  # The last two lines repeat `expected` and `got`.
    if loop := finding.get("loop"):  # In a table, each step is marked, and no line is between.
        story = [*story[: -loop - 1], *(f"↻ {line}" for line in story[-loop:])]
    records = finding.get("states", [])
    got = finding["got"]
    return Counterexample(
        invariants=finding["invariants"],
        expected=finding["expected"],
        got=got[:1].upper() + got[1:],
        story=story,
        field_names=list(records[0]) if records else [],
        steps=_steps(story, records),
        replay=replays.add_counterexample(finding, _calls(finding, story), tape),
    )


def _calls(finding: Json, story: list[str]) -> list[str]:
    """The start, and then each step."""
    if "states" not in finding:
        return ["start", *(re.sub(r"^\d+\. ", "", line) for line in story)]
    return ["start", *(str(Move(step["event"], step.get("with", {}))) for step in finding["steps"])]


def _steps(story: list[str], records: list[Json]) -> list[Step]:
    steps = []
    for number, record in enumerate(records):
        if number == 0:
            call = "start"
            before = record
        else:
            call, _, _ = story[number].partition(" → ")  # The fields show what follows the arrow.
            before = records[number - 1]
        fields = [FieldValue(value, value != before[name]) for name, value in record.items()]
        steps.append(Step(call, fields))
    return steps
