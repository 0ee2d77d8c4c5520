"""A counterexample, or the sequence that shows a change, for the script to play step by step.

Each has its own states, so it may go where the explored graph does not. To the format in `tables`,
this adds:

    replay  {"sides": [[frame, ...], ...], "loop", "tape"}; a change has the old side and the new
    frame   [@outcome, view], for the start and then for each step
"""

from collections.abc import Iterator
from typing import Any

from ....findings import Json
from ....live.snapshots import CONFIGURATION
from ....systems.walk import CRASH
from ...change import Change
from ...reading import with_words
from ...runnable import Transition
from .tables import Active, Pool, Tables, compact
from .tapes import tape_text

MAX_BYTES = 250_000
_BROKEN_BY_NO_ONE_STEP = ("reachable", "stays_reachable", "eventually", "leads_to")


class Replays:
    """Those of one page. Adding one gives its number, or `None` if there is no room left."""

    def __init__(self, spec: Json, old: Json | None) -> None:
        self.pool = Pool()
        self.items: list[Json] = []
        self._specs = {"old": old or spec, "new": spec}
        self._tables = {side: Tables(each, self.pool) for side, each in self._specs.items()}
        self._bytes = 0  # Apart from the pool's.

    def add_counterexample(self, finding: Json, calls: list[str], tape: list[Json]) -> int | None:
        """`calls` names the start and each step. The core's has no record to show beside them."""
        records = finding.get("states") or [{} for _ in calls]
        states = [
            {"fields": record, "active": _active_in(self._specs["new"], record)}
            for record in records
        ]
        for state, step in zip(states[1:], finding["steps"], strict=False):
            state["refusal"] = bool(step.get("refused"))
        rule = self._specs["new"]["invariants"].get(finding["invariants"][0], {})
        if finding["invariants"][0] == CRASH:
            states[-1]["crash"] = finding["got"]
        elif rule.get("kind") not in _BROKEN_BY_NO_ONE_STEP:
            states[-1]["broken"] = finding["invariants"]
        return self._add({"new": states}, calls, tape, finding.get("loop"))

    def add_change(self, change: Change) -> int | None:
        trace = change.trace or []
        sides = {side: [step[side] for step in trace] for side in ("old", "new")}
        return self._add(sides, [step["call"] for step in trace], change.tape or [], loop=None)

    def _add(
        self, sides: dict[str, list[Json]], calls: list[str], tape: list[Json], loop: int | None
    ) -> int | None:
        # Before it is pooled, since what is once in the pool stays there.
        if self.pool.size + self._bytes + len(compact([sides, calls, tape])) > MAX_BYTES:
            return None
        frames = [list(self._frames(side, states, calls)) for side, states in sides.items()]
        self.items.append({"sides": frames, "loop": loop, "tape": tape_text(tape)})
        self._bytes += len(compact(self.items[-1]))
        return len(self.items) - 1

    def _frames(self, side: str, states: list[Json], calls: list[str]) -> Iterator[list[Any]]:
        tables = self._tables[side]
        before: Active = {}
        for state, call in zip(states, calls, strict=True):
            has_happened = not (state.get("refusal") or state.get("crash"))
            event = call.partition("(")[0]
            taken = _transitions(self._specs[side], event, before, state["active"])
            refusal = state.get("refusal")  # A counterexample has only whether there was one.
            if isinstance(refusal, str):
                refusal = with_words(refusal, event, self._specs[side])
            outcome = tables.outcome(
                taken if has_happened else [],
                call=call,
                refusal=refusal,
                crash=state.get("crash"),
                broken=state.get("broken"),
            )
            yield [outcome, tables.view(state["fields"], state["active"])]
            before = state["active"]


def _active_in(spec: Json, record: Json) -> Active:
    """A system's record has a field for each machine. A `Live` has one for all its states."""
    active = {}
    for name, machine in spec["machines"].items():
        if "structure" in machine and CONFIGURATION in record:
            held = record[CONFIGURATION]
            active[name] = held if isinstance(held, list) else [held]
        elif name in record:
            active[name] = list(record[name]) if machine.get("instances") else [record[name]]
    return active


def _transitions(spec: Json, event: str, before: Active, after: Active) -> Iterator[Transition]:
    """These steps do not say which transitions they took. One is marked if no other would fit."""
    for name in (name for name in spec["machines"] if name in before and name in after):
        machine = spec["machines"][name]
        sources, targets = before[name], after[name]
        if machine.get("instances"):
            moved = [pair for pair in zip(sources, targets, strict=True) if pair[0] != pair[1]]
            sources, targets = [pair[0] for pair in moved], [pair[1] for pair in moved]
        fitting = {
            repr((edge["from"], edge["to"])): edge
            for edge in machine["transitions"]
            if edge["event"] == event and edge["from"] in sources and edge["to"] in targets
        }
        if len(fitting) == 1:
            [edge] = fitting.values()
            yield name, event, edge["from"], edge["to"]
