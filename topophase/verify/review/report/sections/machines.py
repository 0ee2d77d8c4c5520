"""Each machine's diagram and transitions, with what has changed marked on both."""

from collections.abc import Iterable
from typing import Any

from attrs import frozen

from ....findings import Json
from ....tally import transition_name
from ... import reading
from ...change import Change
from ...reading import Condition, TransitionGroup
from ..diagram import Diagram, EdgeKey, Mark, edge_key, lay_out
from ..evidence import Evidence
from .guards import guard_anchor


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
        times_taken=evidence.fuzz_count(taken),
    )


def _guard_links(spec: Json, conditions: list[Condition]) -> list[GuardLink]:
    return [
        GuardLink(keyword, name, spec["guards"][name]["words"], guard_anchor(spec, name))
        for keyword, name in conditions
    ]
