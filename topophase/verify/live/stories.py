"""Tells the steps that led to a failure."""

from collections.abc import Sequence

from attrs import frozen

from ...fsm.parts import Rule
from ..findings import Finding, Json, TraceState
from ..itf import trace_state
from ..systems.walk import CRASH, Move
from ..values import plain, shown
from .runner import Step


@frozen(kw_only=True)
class LiveFinding(Finding):
    """`states` has the machine's data at the start, and then after each step."""

    states: tuple[Json, ...]
    moves: tuple[Move, ...]  # The start, and then each step, to take them again.

    def events(self) -> list[str]:
        given = self.moves[0].inputs
        lines = [f"start{f' ({shown(given)})' if given else ''}: {shown(self.states[0])}"]
        for number, step in enumerate(self.steps, 1):
            line = f"{number}. {self.moves[number]}"
            changed = changes(*self.states[number - 1 : number + 1])
            if step.get("refused"):
                line += " is refused, and yet" if changed else " is refused"
            lines.append(f"{line} → {shown(changed)}" if changed else line)
        return lines

    def as_json(self) -> Json:
        return super().as_json() | {"states": self._with_every_name()}

    def trace(self) -> list[TraceState]:
        return [
            trace_state(move.event, move.inputs, state)
            for move, state in zip(self.moves, self._with_every_name(), strict=True)
        ]

    def _with_every_name(self) -> list[Json]:
        """A table or a trace needs the same names in each state, though attributes come and go."""
        absent = dict.fromkeys(name for state in self.states for name in state)
        return [absent | state for state in self.states]


def changes(before: Json, after: Json) -> Json:
    """An attribute that is gone shows as `None`."""
    return {
        name: after.get(name)
        for name in {**after, **before}
        if repr(after.get(name)) != repr(before.get(name))
    }


def failure_in(steps: Sequence[Step]) -> LiveFinding | None:
    """What went wrong in the last of these steps, the first of which is the start."""
    last = steps[-1]
    if last.crash:
        return told(steps, CRASH, CRASH, last.crash)
    if not last.broken:
        return None
    if len(steps) == 1:
        got = "it is false of the machine as `make` returns it"
    elif last.is_refused:
        got = f"it is false after {last.move.event}, which was refused but changed the machine"
    else:
        got = f"it is false after {last.move.event}"
    return of_rules(steps, last.broken, got)


def of_rules(
    steps: Sequence[Step], rules: Sequence[Rule], got: str, last: Json | None = None
) -> LiveFinding:
    also = tuple(rule.name for rule in rules[1:])
    return told(steps, rules[0].name, rules[0].words or rules[0].name, got, also, last)


def told(
    steps: Sequence[Step],
    name: str,
    expected: str,
    got: str,
    also: tuple[str, ...] = (),
    last: Json | None = None,
) -> LiveFinding:
    """`last` is one more line for the tape, for a failure that the steps alone do not show."""
    lines = [_tape_line(step) for step in steps[1:]]
    return LiveFinding(
        name,
        expected,
        got,
        tuple(lines),
        tape=({"start": plain(steps[0].move.inputs)}, *lines, *([last] if last else [])),
        also=also,
        states=tuple(step.after.readable() for step in steps),
        moves=tuple(step.move for step in steps),
    )


def _tape_line(step: Step) -> Json:
    line: Json = {"event": step.move.event}
    if step.move.inputs:
        line["with"] = plain(step.move.inputs)
    if step.is_refused:
        line["refused"] = True
    return line
