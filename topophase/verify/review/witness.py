"""Finds the shortest sequence that shows each change, by running the systems side by side.

A side that is only a spec file cannot be run, so its listed cases answer for it.
"""

from typing import Any

from attrs import evolve, frozen

from ...fsm import Refusal
from ...fsm.declared import Declared
from ..findings import Json
from ..graph import Graph, Outcome
from ..systems.walk import Move, every_move
from ..values import fields, plain, restored, shown
from .cases import covers
from .diff import REFUSED, Change, edges, guard_names, in_order, outcome

MAX_STATES = 50_000
_UNKNOWN: Json = {}


@frozen
class Side:
    spec: Json
    declared: Declared | None = None


def with_sequences(found: list[Change], old: Side, new: Side) -> list[Change]:
    runner, other = (new, old) if new.declared else (old, new)
    if runner.declared is None or not found:
        return found
    found = [evolve(change) for change in found]
    search = _SideBySide(runner.declared, runner.spec, other)
    for state, move, ours, theirs in search.divergences:
        record = fields(search.graph.states[state])
        was, now = (theirs, ours) if runner is new else (ours, theirs)
        known = [change for change in found if _shows(change, record, move, was, now)]
        if not known and was and now:
            known = [_data_change(found, move.event)]
        for change in (change for change in known if not change.sequence):
            path = search.story(state)
            last = f"{move}: before, {_told(record, was)}; now, {_told(record, now)}"
            change.sequence = [*path, f"{len(path)}. {last}"]
    for change in found:
        if change.edge and not change.sequence:
            where = "within these bounds" if search.is_whole else f"in {MAX_STATES:,} states"
            change.note = f"no sequence was found {where}"
        if change.summary.startswith("effect of") and change.kind == "unknown" and search.twins:
            settled = search.is_whole
            change.kind, change.note = ("code", None) if settled else ("unknown", "too many states")
    return in_order(found)


def _data_change(found: list[Change], event: str) -> Change:
    """Running both showed what the specs could not: that a changed effect makes a difference."""
    for change in found:
        if change.summary == f"effect of {event}":
            change.kind, change.note = "data", None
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


class _SideBySide:
    """Breadth first, and only along steps on which the two agree."""

    def __init__(self, declared: Declared, spec: Json, other: Side) -> None:
        self._declared, self._spec, self._other = declared, spec, other
        self._moves = _moves(declared, other.declared)
        self.graph: Graph[Any] = Graph()
        self.divergences: list[tuple[int, Move, Json | None, Json | None]] = []
        # The other side's own record for a state: its enums and classes are not ours.
        self.twins: dict[int, Any] = {}
        theirs = (
            {repr(fields(each)): each for each in other.declared.starts} if other.declared else {}
        )
        for record in declared.starts:
            number, _ = self.graph.reach(record)
            if (key := repr(fields(record))) in theirs:
                self.twins[number] = theirs[key]
        self.is_whole = self.graph.grow(self._expand, lambda number: number > MAX_STATES)

    def story(self, state: int) -> list[str]:
        first, steps = self.graph.path(state)
        moves = [f"{number}. {self._moves[step]}" for number, step in enumerate(steps, 1)]
        return [f"start: {shown(fields(self.graph.states[first]))}", *moves]

    def _expand(self, number: int) -> list[Outcome]:
        record, other = self.graph.states[number], self._other
        bounds = self._declared.values.items()
        for step, move in enumerate(self._moves):
            after, twin = _run(self._declared, record, move), None
            ours = _as_fields(after)
            if other.declared and number in self.twins:
                twin = _run(other.declared, self.twins[number], _in_terms_of(other.declared, move))
                theirs = _as_fields(twin)
            else:
                theirs = _by_spec(other.spec, self._spec, fields(record), move, ours)
            if ours is _UNKNOWN or theirs is _UNKNOWN:
                continue
            if ours != theirs:
                self.divergences.append((number, move, ours, theirs))
            elif after is not None and all(getattr(after, name) in among for name, among in bounds):
                reached, _ = self.graph.reach(after, (number, step))
                if twin is not None:
                    self.twins.setdefault(reached, twin)
        return []


def _as_fields(after: Any) -> Json | None:
    return after if after is None or after is _UNKNOWN else fields(after)


def _in_terms_of(declared: Declared, move: Move) -> Move:
    listed = declared.inputs.get(move.event, {})
    own = {k: restored(plain(v), [*listed.get(k, ()), v]) for k, v in move.inputs.items()}
    return Move(move.event, own)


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
    return None if isinstance(moved, Refusal) else moved[0]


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
