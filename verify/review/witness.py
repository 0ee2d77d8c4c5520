"""Finds the shortest sequence that shows each change, by running the systems side by side.

A side that is only a spec file cannot be run, so its listed cases answer for it.
"""

from collections.abc import Iterator
from typing import Any

from attrs import evolve, frozen

from ...fsm import Refusal
from ...fsm.declared import Declared
from ..findings import Json
from ..graph import Graph, Outcome
from ..systems.walk import Move, every_move
from ..values import fields, plain, restored, shown
from .cases import covers
from .diff import REFUSED, Change, edges, guard_names, outcome

MAX_STATES = 20_000
_UNKNOWN: Json = {}


@frozen
class Side:
    spec: Json
    declared: Declared | None = None


def with_sequences(found: list[Change], old: Side, new: Side) -> list[Change]:
    runner, other = (new, old) if new.declared else (old, new)
    if runner.declared is None or not found:
        return found
    found = [evolve(change, sequence=[] if change.edge else None) for change in found]
    for path, record, move, ours, theirs in _divergences(runner.declared, runner.spec, other):
        was, now = (theirs, ours) if runner is new else (ours, theirs)
        story = [
            *path,
            f"{len(path)}. {move}: before, {_told(record, was)}; now, {_told(record, now)}",
        ]
        known = [change for change in found if _shows(change, record, move, was, now)]
        if not known and was and now:
            known = [_data_change(found, move.event)]
        for change in known:
            change.sequence = change.sequence or story
    return found


def _data_change(found: list[Change], event: str) -> Change:
    """Running both showed what the specs could not: that a changed effect makes a difference."""
    for change in found:
        if change.summary == f"effect of {event}":
            change.kind = "data"
            return change
    found.append(Change("data", f"effect of {event}"))
    return found[-1]


def _shows(change: Change, record: Json, move: Move, was: Json | None, now: Json | None) -> bool:
    if change.edge is None or change.cases is None:
        return False
    machine, event, source, target = change.edge
    kind = "permitted" if was is None else "refused" if now is None else "redirected"
    after = now or was or {}
    if (event, source, target, change.kind) != (
        move.event,
        record.get(machine),
        after.get(machine),
        kind,
    ):
        return False
    chosen = _chosen(record, move)
    return covers([{k: v for k, v in case.items() if k in chosen} for case in change.cases], chosen)


def _told(record: Json, after: Json | None) -> str:
    if after is None:
        return "refused"
    return shown({k: v for k, v in after.items() if record.get(k) != v}) or "accepted"


def _chosen(record: Json, move: Move) -> Json:
    inputs = {f"argument {k}" if k in record else k: plain(v) for k, v in move.inputs.items()}
    return record | inputs


def _divergences(
    declared: Declared, spec: Json, other: Side
) -> Iterator[tuple[list[str], Json, Move, Json | None, Json | None]]:
    """Breadth first, and only along steps on which the two agree."""
    moves = _moves(declared, other.declared)
    graph: Graph[Any] = Graph()
    found = []
    for record in declared.starts:
        graph.reach(record)

    def expand(number: int) -> list[Outcome]:
        record = graph.states[number]
        before = fields(record)
        for step, move in enumerate(moves):
            ours = _run(declared, record, move)
            mine = None if ours is None else _UNKNOWN if ours is _UNKNOWN else fields(ours)
            theirs = _answer(other, spec, before, move, mine)
            if mine is _UNKNOWN or theirs is _UNKNOWN:
                continue
            if mine != theirs:
                found.append((number, before, move, mine, theirs))
            elif ours is not None and all(
                getattr(ours, k) in v for k, v in declared.values.items()
            ):
                graph.reach(ours, (number, step))
        return []

    graph.grow(expand, lambda number: number > MAX_STATES)
    for number, before, move, mine, theirs in found:
        first, steps = graph.path(number)
        path = [f"start: {shown(fields(graph.states[first]))}"]
        yield (
            path + [f"{n}. {moves[step]}" for n, step in enumerate(steps, 1)],
            before,
            move,
            mine,
            theirs,
        )


def _moves(declared: Declared, other: Declared | None) -> list[Move]:
    """An event takes the inputs that either side gives it."""
    inputs = {event: dict(listed) for event, listed in (other.inputs if other else {}).items()}
    for event, listed in declared.inputs.items():
        inputs[event] = inputs.get(event, {}) | listed
    return every_move(inputs)


def _run(declared: Declared, record: Any, move: Move) -> Any:
    if move.event not in declared.movers:
        return None
    try:
        moved = declared.move(record, *move)
    except Exception:
        return _UNKNOWN  # `check` reports that.
    return None if isinstance(moved, Refusal) else moved.record


def _answer(side: Side, our_spec: Json, before: Json, move: Move, mine: Json | None) -> Json | None:
    """The other side's record after this move, in our fields; `None` if it refuses."""
    declared = side.declared
    if declared is None or declared.fields.keys() != before.keys():
        return _by_spec(side.spec, our_spec, before, move, mine)
    states = {table.name: table.states for table in declared.tables}
    own = {name: states.get(name) or declared.values.get(name, ()) for name in before}
    try:
        record = declared.record(**{name: restored(before[name], own[name]) for name in before})
    except Exception:
        return _UNKNOWN
    listed = declared.inputs.get(move.event, {})
    inputs = {
        name: restored(plain(value), [*listed.get(name, ()), value])
        for name, value in move.inputs.items()
    }
    after = _run(declared, record, Move(move.event, inputs))
    return after if after is None or after is _UNKNOWN else fields(after)


def _by_spec(
    spec: Json, our_spec: Json, before: Json, move: Move, mine: Json | None
) -> Json | None:
    chosen, targets = _chosen(before, move), {}
    for name, machine in spec["machines"].items():
        if any(edge["event"] == move.event for edge in machine["transitions"]):
            choices = edges(spec, name, before.get(name), move.event)
            tables = [spec["guards"][guard]["accepts"] for guard in guard_names(choices)]
            if None in tables:
                return _UNKNOWN
            named = {key for cases in tables for case in cases for key in case}
            if any(chosen.get(key, _UNKNOWN) not in spec["variables"][key] for key in named):
                return _UNKNOWN
            targets[name] = outcome(spec, choices, chosen)
    if not targets or REFUSED in targets.values():
        return None
    same_effect = spec["effects"].get(move.event) == our_spec["effects"].get(move.event)
    return (mine or before) | targets if same_effect or mine is None else _UNKNOWN
