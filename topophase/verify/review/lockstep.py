"""Searches two versions of a system in lockstep, for the steps on which they disagree.

"Our" version is run. "Theirs" is run too if there is code for it. If it is only a spec file, the
cases that the spec lists answer for it.
"""

from enum import Enum, auto
from typing import Any, NamedTuple

from ...fsm import Refusal
from ...fsm.declared import Declared
from ...fsm.inputs import FactWatch, Inputs
from ...fsm.many import WHO
from ...fsm.parts import Ranges
from ...fsm.value_types import type_of
from ..findings import Json
from ..graph import Graph, Outcome
from ..systems.walk import Move, watched_moves
from ..values import fields, plain, restored, shown
from .transitions import NO_MACHINE, REFUSED, edges, outcome, truth_tables, variables_in

MAX_STATES = 50_000
_MAX_STEPS_ON_SAMPLES = 100_000


class _Unknown(Enum):
    """The result of a step that raised, or about which a spec says too little."""

    RESULT = auto()


# The record's fields after a step, or `None` if the step was refused.
_Result = Json | _Unknown | None


class Divergence(NamedTuple):
    """A step with two results: each is the record's fields after it, or `None` for a refusal."""

    state: int
    move: Move
    ours: Json | None
    theirs: Json | None


class LockstepSearch:
    """Breadth first, and only along steps on which the two versions agree."""

    def __init__(
        self, ours: Declared, our_spec: Json, theirs: Declared | None, their_spec: Json
    ) -> None:
        self._ours = ours
        self._our_spec = our_spec
        self._theirs = theirs
        self._their_spec = their_spec
        facts = (theirs.facts if theirs is not None else {}) | ours.facts
        self._watch = FactWatch(_inputs_of_either(ours, theirs), facts)
        self._explore()
        while self._watch.learn():
            self._explore()

    def _explore(self) -> None:
        """Search from the start, until a step reads a fact that is not being tried for it."""
        self._moves = watched_moves(self._watch)
        self._graph: Graph[Any] = Graph(self._ours.key)
        # Their own record for each state, where known: their enums and classes are not ours.
        self._their_records: dict[int, Any] = {}
        self.divergences: list[Divergence] = []  # Nearest first.

        self._add_starting_states()
        # A type's samples make many moves, and often states without end.
        self.limit = MAX_STATES
        if "types" in self._our_spec:
            self.limit = min(MAX_STATES, _MAX_STEPS_ON_SAMPLES // len(self._moves))
        self.is_complete = self._graph.grow(
            self._expand, stop=lambda state: state > self.limit or bool(self._watch.missed)
        )

    @property
    def ran_both(self) -> bool:
        """Whether their code was run too, which takes a starting record that both have."""
        return bool(self._their_records)

    def fields_at(self, state: int) -> Json:
        return fields(self._graph.states[state])

    def story(self, state: int) -> list[str]:
        """A line for the starting record, and one for each step of a shortest way to this state."""
        start, steps = self._graph.path(state)
        lines = [f"start: {shown(self.fields_at(start))}"]
        for number, step in enumerate(steps, 1):
            lines.append(f"{number}. {self._moves[step]}")
        return lines

    def _add_starting_states(self) -> None:
        their_starts = {}
        if self._theirs is not None:
            their_starts = {repr(fields(record)): record for record in self._theirs.starts}
        for record in self._ours.starts:
            state, _ = self._graph.reach(record)
            key = repr(fields(record))
            if key in their_starts:
                self._their_records[state] = their_starts[key]

    def _expand(self, state: int) -> list[Outcome]:
        """Try every move from a state, on both versions."""
        record = self._graph.states[state]
        for step, move in enumerate(self._moves):
            our_record, ours = _run(self._ours, record, move)
            if self._theirs is not None and state in self._their_records:
                their_move = _in_terms_of(self._theirs, move)
                their_record, theirs = _run(self._theirs, self._their_records[state], their_move)
            else:
                their_record = None
                theirs = self._predict_theirs(fields(record), move, ours)

            if ours is _Unknown.RESULT or theirs is _Unknown.RESULT:
                continue
            if ours != theirs:
                self.divergences.append(Divergence(state, move, ours, theirs))
            elif our_record is not None and self._is_within_bounds(our_record):
                reached, _ = self._graph.reach(our_record, came_by=(state, step))
                if their_record is not None:
                    self._their_records.setdefault(reached, their_record)
        return []  # Only the ways to states are needed, and not the graph's other edges.

    def _is_within_bounds(self, record: Any) -> bool:
        values = self._ours.values.items()
        return all(getattr(record, name) in (type_of(among) or among) for name, among in values)

    def _predict_theirs(self, before: Json, move: Move, ours: _Result) -> _Result:
        """What their spec says of a step. It has no data, so that is taken from our result."""
        targets = _targets_by_spec(self._their_spec, before, move)
        if targets is None or targets is _Unknown.RESULT:
            return targets
        if ours is None:
            return before | targets  # We refuse and they do not, whatever their effect is.
        their_effect = self._their_spec["effects"].get(move.event)
        our_effect = self._our_spec["effects"].get(move.event)
        if ours is _Unknown.RESULT or their_effect != our_effect:
            return _Unknown.RESULT
        return ours | targets


def variables_of(record: Json, move: Move) -> Json:
    """A record's fields and a move's inputs, under the names that a spec's cases use."""
    variables = dict(record)
    for name, value in record.items():
        if isinstance(value, list):  # It may be the states of a `Many`.
            variables |= {f"{name}[{who}]": state for who, state in enumerate(value)}
    for name, value in move.inputs.items():
        key = f"argument {name}" if name in record else name
        variables[key] = plain(value)
    return variables


def state_in(held: Any, machine: Json, move: Move) -> Any:
    """Of what a machine's field holds, the state that this move is about."""
    who = move.inputs.get(WHO, -1)
    if "instances" in machine and isinstance(held, list):
        return held[who] if who in range(len(held)) else None
    return held


def _inputs_of_either(ours: Declared, theirs: Declared | None) -> dict[str, Ranges]:
    """An event takes the inputs that either version gives it, with our values where both do."""
    inputs = dict(theirs.inputs) if theirs is not None else {}
    for event, ranges in ours.inputs.items():
        inputs[event] = inputs.get(event, {}) | ranges
    return inputs


def _in_terms_of(declared: Declared, move: Move) -> Move:
    """The same move with this version's own values, such as the members of its own enums."""
    ranges = declared.facts | declared.arguments.get(move.event, {})
    inputs = {}
    for name, value in move.inputs.items():
        candidates = [*ranges.get(name, ()), value]
        inputs[name] = restored(plain(value), candidates)
    return Move(move.event, Inputs(inputs, move.inputs.__getitem__))


def _run(declared: Declared, record: Any, move: Move) -> tuple[Any, _Result]:
    """Take a step. Returns the new record, or `None` if there is none, and the result."""
    if move.event not in declared.movers:
        return None, None
    try:
        moved = declared.move(record, move.event, move.inputs)
    except Exception:
        return None, _Unknown.RESULT  # `check` reports that.
    if isinstance(moved, Refusal):
        return None, None
    after, _ = moved
    return after, fields(after)


def _targets_by_spec(spec: Json, before: Json, move: Move) -> Json | _Unknown | None:
    """The state that each machine with this event moves to, or `None` if the move is refused."""
    chosen = variables_of(before, move)
    targets = {}
    for name, machine in spec["machines"].items():
        if not any(edge["event"] == move.event for edge in machine["transitions"]):
            continue
        held = before.get(name)
        choices = edges(spec, name, state_in(held, machine, move), move.event)
        if not _is_tabulated(spec, choices, chosen):
            return _Unknown.RESULT
        targets[name] = target = outcome(spec, choices, chosen)
        if "instances" in machine and isinstance(held, list) and target != REFUSED:
            targets[name] = [target if n == chosen[WHO] else each for n, each in enumerate(held)]
    if choices := edges(spec, NO_MACHINE, None, move.event):
        if not _is_tabulated(spec, choices, chosen):
            return _Unknown.RESULT
        return None if outcome(spec, choices, chosen) == REFUSED else {}
    if not targets or REFUSED in targets.values():
        return None
    return targets


def _is_tabulated(spec: Json, choices: list[Json], chosen: Json) -> bool:
    """Whether the spec says what the guards on these edges answer for the `chosen` values."""
    needed = variables_in(truth_tables(spec, choices))
    if needed is None:
        return False
    return all(name in chosen and chosen[name] in spec["variables"][name] for name in needed)
