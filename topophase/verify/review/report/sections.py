"""The content of each section of the page, as plain data for its template."""

import re
from collections.abc import Iterable
from typing import Any

from attrs import frozen

from ...findings import Json
from ...tally import transition_name
from ...verdicts import LIMIT_HEADINGS
from .. import reading
from ..cases import in_words
from ..change import HEADINGS, Change
from ..reading import Condition, Detail, TransitionGroup
from .diagram import Diagram, EdgeKey, Mark, edge_key, lay_out
from .evidence import Evidence

_VERDICT_MEANINGS = {
    "proved": "holds for every value of what decides it, but for any that are listed",
    "exhausted": "holds in every state within the bounds",
    "sampled": "held on random steps or samples",
    "unknown": "could not be settled",
    "violated": "has a counterexample",
}
# How a fingerprint begins when it is not a constant's value: see `fingerprint.uses`.
_NOT_CONSTANTS = ("code ", "bytecode ", "class ", "module ", "library ", "value ", "<")


# Counterexamples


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


def counterexamples(evidence: Evidence) -> list[Counterexample]:
    """The first one for each invariant: the search's, which is shortest, before the fuzzer's."""
    findings = [result["counterexample"] for result in evidence.checked["invariants"].values()]
    findings.append(evidence.fuzzed["failure"])
    first: dict[str, Json] = {}
    for finding in findings:
        if finding:
            first.setdefault(finding["invariants"][0], finding)
    return [_counterexample(finding) for finding in first.values()]


def _counterexample(finding: Json) -> Counterexample:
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
    )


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


# Changes


@frozen
class ChangeCard:
    summary: str
    details: list[Detail]


@frozen
class ChangeGroup:
    kind: str
    heading: str
    cards: list[ChangeCard]


@frozen
class Changes:
    old_digest: str
    groups: list[ChangeGroup]


def changes(evidence: Evidence) -> Changes | None:
    if evidence.old is None:
        return None
    groups = []
    for kind, alike in reading.by_kind(evidence.changes):
        cards = [ChangeCard(change.summary, reading.details(change)) for change in alike]
        groups.append(ChangeGroup(kind, HEADINGS[kind], cards))
    return Changes(evidence.old["digest"], groups)


# Machines


@frozen
class GuardLink:
    """A condition, which links to its guard's row."""

    keyword: str
    name: str
    words: str
    anchor: str


@frozen
class TransitionRow:
    event: str
    sources: list[Any]
    target: Any
    marks: list[Mark]
    guards: list[GuardLink]
    times_taken: int | None


@frozen
class MachineCard:
    name: str
    words: str
    diagram: Diagram
    transitions: list[TransitionRow]
    callbacks: list[str]
    structure: dict[str, str]


@frozen
class Machines:
    cards: list[MachineCard]
    preconditions_heading: str
    preconditions: dict[str, list[GuardLink]]
    effects: dict[str, Json]


def machines(evidence: Evidence) -> Machines:
    spec = evidence.spec
    return Machines(
        cards=[_machine_card(evidence, name) for name in spec["machines"]],
        preconditions_heading=reading.preconditions_heading(spec),
        preconditions={
            name: _guard_links(spec, reading.conditions(precondition))
            for name, precondition in spec["gates"].items()
        },
        effects=spec["effects"],
    )


def _machine_card(evidence: Evidence, name: str) -> MachineCard:
    machine = evidence.spec["machines"][name]
    removed = _removed_edges(evidence, name)
    marks = _marks(evidence.changes, name)
    for edge in removed:
        marks[edge_key(edge["event"], edge["from"], edge["to"])] = "refused"
    return MachineCard(
        name=name,
        words=reading.about(machine),
        diagram=lay_out(name, machine, marks, removed),
        transitions=[
            _transition_row(evidence, name, group, marks)
            for group in reading.transition_groups(machine)
        ],
        callbacks=machine.get("callbacks", []),
        structure=machine.get("structure", {}),
    )


def _removed_edges(evidence: Evidence, machine: str) -> list[Json]:
    if not evidence.old or machine not in evidence.old["machines"]:
        return []
    before = evidence.old["machines"][machine]["transitions"]
    after = evidence.spec["machines"][machine]["transitions"]
    kept = {edge_key(edge["event"], edge["from"], edge["to"]) for edge in after}
    return [
        edge for edge in before if edge_key(edge["event"], edge["from"], edge["to"]) not in kept
    ]


def _marks(found: Iterable[Change], machine: str) -> dict[EdgeKey, Mark]:
    """An edge is marked permitted or refused only if that is the one change to it."""
    marks: dict[EdgeKey, Mark] = {}
    for change in found:
        if change.edge is None:
            continue
        changed_machine, event, source, target = change.edge
        if changed_machine != machine:
            continue
        key = edge_key(event, source, target)
        if key not in marks and change.kind in ("permitted", "refused"):
            marks[key] = change.kind
        else:
            marks[key] = "changed"
    return marks


def _transition_row(
    evidence: Evidence, machine: str, group: TransitionGroup, marks: dict[EdgeKey, Mark]
) -> TransitionRow:
    event, sources, target, conditions = group
    counts = evidence.fuzzed["transitions"]
    taken = sum(counts[transition_name(machine, source, event, target)] for source in sources)
    keys = [edge_key(event, source, target) for source in sources]
    distinct_marks = dict.fromkeys(marks[key] for key in keys if key in marks)
    return TransitionRow(
        event=event,
        sources=sources,
        target=target,
        marks=list(distinct_marks),
        guards=_guard_links(evidence.spec, conditions),
        times_taken=_fuzz_count(evidence, taken),
    )


def _guard_links(spec: Json, conditions: list[Condition]) -> list[GuardLink]:
    return [
        GuardLink(keyword, name, spec["guards"][name]["words"], _guard_anchor(spec, name))
        for keyword, name in conditions
    ]


def _guard_anchor(spec: Json, name: str) -> str:
    """By number, since a guard's name can be any expression."""
    return f"guard-{list(spec['guards']).index(name)}"


def _fuzz_count(evidence: Evidence, count: int) -> int | None:
    """`None` if the fuzzer found a failure: a run that ended early covers little."""
    return None if evidence.fuzzed["failure"] else count


# States together


@frozen
class GridCell:
    is_reached: bool
    times_seen: int | None


@frozen
class GridRow:
    state: Any
    cells: list[GridCell]


@frozen
class StateGrid:
    row_machine: str
    column_machine: str
    column_states: list[Any]
    rows: list[GridRow]


def state_grid(evidence: Evidence) -> StateGrid | None:
    """Which states of the first two machines occur together."""
    by_name = evidence.spec["machines"]
    if len(by_name) < 2:
        return None
    row_machine, column_machine, *_ = by_name
    column_states = by_name[column_machine]["states"]
    rows = []
    for state in by_name[row_machine]["states"]:
        cells = [_grid_cell(evidence, f"{state}/{other}") for other in column_states]
        rows.append(GridRow(state, cells))
    return StateGrid(row_machine, column_machine, column_states, rows)


def _grid_cell(evidence: Evidence, pair: str) -> GridCell:
    seen = evidence.fuzzed["pairs"][pair]
    is_reached = pair in evidence.checked["reached_pairs"] or seen > 0
    return GridCell(is_reached, _fuzz_count(evidence, seen))


# Invariants


@frozen
class InvariantRow:
    name: str
    verdict: str
    rule: Json | None  # Its entry in the spec, if that says more than its name does.
    proved_of: list[str]
    not_proved: list[str]  # The core's predicates that no proof covers.
    depends_on: list[str]
    has_counterexample: bool


@frozen
class Invariants:
    rows: list[InvariantRow]
    legend: dict[str, str]  # What the verdicts in these rows mean.
    limits: dict[str, list[str]]  # What the core's proofs trust and leave out, by heading.


def invariants(evidence: Evidence) -> Invariants | None:
    results = evidence.checked["invariants"]
    if not results:
        return None
    rows = [_invariant_row(evidence, name, result) for name, result in results.items()]
    used = {row.verdict for row in rows}
    legend = {verdict: words for verdict, words in _VERDICT_MEANINGS.items() if verdict in used}
    limits = evidence.checked.get("proof_limits", {}) if "proved" in used else {}
    return Invariants(rows, legend, {LIMIT_HEADINGS[key]: lines for key, lines in limits.items()})


def _invariant_row(evidence: Evidence, name: str, result: Json) -> InvariantRow:
    # A crash is reported as a broken invariant, but the spec has no entry for it.
    rule = evidence.spec["invariants"].get(name)
    if rule is not None and reading.name_says_it_all(name, rule):
        rule = None
    return InvariantRow(
        name=name,
        verdict=str(result["verdict"]),
        rule=rule,
        proved_of=result.get("proved_of", []),
        not_proved=result.get("not_proved", []),
        depends_on=evidence.depends_on.get(name, []),
        has_counterexample=bool(result["counterexample"]),
    )


# Guards


@frozen
class GuardRow:
    name: str
    anchor: str
    words: str
    code: str
    constants: dict[str, str]
    true_when: list[str]
    refusals: int | None


def guards(evidence: Evidence) -> list[GuardRow]:
    return [_guard_row(evidence, name, guard) for name, guard in evidence.spec["guards"].items()]


def _guard_row(evidence: Evidence, name: str, guard: Json) -> GuardRow:
    # The spec numbers guards that share a name, as in "is_paid (2)". The fuzzer does not.
    unnumbered = re.sub(r" \(\d+\)$", "", name)
    return GuardRow(
        name=name,
        anchor=_guard_anchor(evidence.spec, name),
        words=guard["words"],
        code=guard["code"],
        constants=_constants(guard["uses"]),
        true_when=in_words(guard["accepts"]),
        refusals=_fuzz_count(evidence, evidence.fuzzed["guards"].get(unnumbered, 0)),
    )


def _constants(uses: dict[str, str]) -> dict[str, str]:
    """Those of a guard's fingerprints that are values which a person can read."""
    constants = {}
    for name, text in uses.items():
        is_enum_class = text.startswith(f"{name}[")
        if not is_enum_class and not text.startswith(_NOT_CONSTANTS):
            constants[name] = text
    return constants


# Bounds


@frozen
class Bounds:
    ranges: dict[str, list[Any]]  # A system's.
    universes: dict[str, Json]  # The core's.


def bounds(evidence: Evidence) -> Bounds | None:
    ranges = evidence.spec["ranges"]
    universes = evidence.checked.get("universes", {})
    if not ranges and not universes:
        return None
    return Bounds(ranges, universes)
