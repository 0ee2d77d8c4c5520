"""A counterexample on the memory. Its steps are the lines of a tape."""

from attrs import frozen

from ...tapes.lines import NOT_ARGUMENTS, parse_line
from ..findings import Finding, Json, TraceState
from ..itf import trace_state
from .fuzzing.oracle import START
from .player import Player


@frozen
class MemoryFinding(Finding):
    def events(self) -> list[str]:
        lines = [f"{number}. {_as_call(step)}" for number, step in enumerate(self.steps, 1)]
        if self.probe:
            lines.append(f"then {_as_call(self.probe)}")
        return lines

    def trace(self) -> list[TraceState]:
        """Takes the steps again, for a snapshot of every scope after each."""
        with Player() as player:
            player.attempt(parse_line({"op": "clock", "at": START}))
            states = [trace_state("init", {}, _snapshots(player))]
            for step in self.steps:
                player.attempt(parse_line(step))
                arguments = {key: value for key, value in step.items() if key != "op"}
                states.append(trace_state(step["op"], arguments, _snapshots(player)))
        return states

    def tape_lines(self) -> list[Json]:
        """A failure can come inside a batch, and a tape may leave none open."""
        open_batches = 0
        for line in self.tape:
            if line["op"] == "batch":
                open_batches += 1
            elif line["op"] in ("commit", "rollback"):
                open_batches -= 1
            elif line["op"] == "restart":
                open_batches = 0
        return [*self.tape, *({"op": "rollback"} for _ in range(open_batches))]


def _as_call(step: Json) -> str:
    """A step as the Python call that it stands for."""
    arguments = (f"{key}={value!r}" for key, value in step.items() if key not in NOT_ARGUMENTS)
    call = f"{step['op']}({', '.join(arguments)})"
    if "scope" in step:
        call = f"scope({step['scope']!r}).{call}"
    if "fault" in step:
        call += ", with a storage fault"
    return call


def _snapshots(player: Player) -> Json:
    memory = player.memory
    return {"scopes": {name: memory.scope(name).snapshot() for name in memory.scopes()}}
