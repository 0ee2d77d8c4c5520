"""A counterexample in the Informal Trace Format, which Quint and Apalache use."""

from typing import Any

from ..tapes import parse_line
from .core.fuzzing.oracle import START
from .core.player import Player
from .findings import Finding, Json
from .systems.walk import WalkFinding


def itf(finding: Finding, source: str) -> Json:
    """Each state has the action that led to it, under the names that Quint gives them."""
    if isinstance(finding, WalkFinding):
        states = list(finding.states)
        actions = [(step["event"], step.get("with", {})) for step in finding.steps]
    else:
        states = _snapshots(finding)
        actions = [(step["op"], {k: step[k] for k in step if k != "op"}) for step in finding.steps]
    actions.insert(0, ("init", {}))
    taken = [{"mbt::actionTaken": name, "mbt::nondetPicks": picks} for name, picks in actions]
    return {
        "#meta": {"format": "ITF", "source": source, "description": f"Breaks {finding.invariant}"},
        "vars": [*states[0], *taken[0]],
        "states": [
            {"#meta": {"index": index}, **_value(state | action)}
            for index, (state, action) in enumerate(zip(states, taken, strict=True))
        ],
    }


def _snapshots(finding: Finding) -> list[Json]:
    with Player() as player:
        states = []
        for step in ({"op": "clock", "at": START}, *finding.steps):
            if line := parse_line(step):
                player.attempt(line)
            scopes = player.memory.scopes()
            states.append(
                {"scopes": {name: player.memory.scope(name).snapshot() for name in scopes}}
            )
        return states


def _value(value: Any) -> Any:
    if isinstance(value, bool | str):
        return value
    if isinstance(value, int):
        return {"#bigint": str(value)}
    if isinstance(value, list):
        return [_value(each) for each in value]
    if isinstance(value, dict):
        return {key: _value(each) for key, each in value.items()}
    return {"#unserializable": str(value)}  # The format has no null and no fractions.
