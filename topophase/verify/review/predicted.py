"""Answers for a version that is only a spec file, by the cases that it lists for each guard."""

from collections.abc import Hashable, Iterator
from enum import Enum, auto
from itertools import product
from typing import Any, NamedTuple

from ...fsm.many import WHO
from ...fsm.parts import Ranges
from ..findings import Json
from ..systems.walk import Move
from ..values import plain
from .formats import all_uses
from .runnable import Result, RunnableSystem
from .transitions import (
    NO_MACHINE,
    REFUSED,
    edges,
    guard_names,
    outcome,
    truth_tables,
    variables_in,
)

NOT_KNOWN = "the spec does not say"  # In place of a crash.


class _Unknown(Enum):
    TARGETS = auto()


class _Guess(NamedTuple):
    """A record that the other version does not reach, so its data is only a guess."""

    fields: Json


class Predicted(RunnableSystem):
    """A spec has no data, so the records are those of the version that can be run."""

    def __init__(self, spec: Json, runs: RunnableSystem, its_spec: Json) -> None:
        super().__init__(runs.declared, runs.running)
        self._spec = spec
        transitions = [edge for each in spec["machines"].values() for edge in each["transitions"]]
        named = [*(edge["event"] for edge in transitions), *spec["gates"]]
        self.events = self.events | {event: {} for event in named if event not in self.events}
        self._same_guards = {e for e in self.events if _guarding(spec, e) == _guarding(its_spec, e)}
        self._same_effect = {e for e in self.events if _effect(spec, e) == _effect(its_spec, e)}

    def take(self, state: Any, move: Move, facts: Ranges | None = None) -> list[Result]:
        if isinstance(state, _Guess):
            return [Result(move, state, crash=NOT_KNOWN)]
        if move.event in self.declared.movers:
            results = super().take(state, move, facts)
        else:
            results = [Result(move, state, refusal="there is no such event")]
        before = self.fields(state)
        return [
            self._predicted(state, before, result._replace(move=asked))
            for result in results
            for asked in self._with_facts(result.move)
        ]

    def _with_facts(self, move: Move) -> Iterator[Move]:
        """With each answer to the facts that only the spec's guards ask for."""
        named = variables_in(truth_tables(self._spec, _edges_of(self._spec, move.event))) or set()
        facts = {
            name: self._spec["variables"][name]
            for name in sorted(named - move.inputs.keys())
            if f"fact {name}" in self._spec["ranges"]
        }
        for answers in product(*facts.values()):
            yield Move(move.event, move.inputs | dict(zip(facts, answers, strict=True)))

    def _predicted(self, state: Any, before: Json, theirs: Result) -> Result:
        move = theirs.move
        is_same_effect = move.event in self._same_effect
        if move.event in self._same_guards:
            return (
                theirs if theirs.refusal or is_same_effect else Result(move, state, crash=NOT_KNOWN)
            )
        found = _targets(self._spec, before, move)
        if found is _Unknown.TARGETS:
            return Result(move, state, crash=NOT_KNOWN)
        if found is None:
            return Result(move, state, refusal="its spec has no transition whose guards hold")
        targets, taken = found
        if theirs.refusal or theirs.crash:  # The spec accepts it, whatever its effect is.
            return Result(move, _Guess(before | targets), transitions=taken)
        if not is_same_effect:
            return Result(move, state, crash=NOT_KNOWN)
        after = self.fields(theirs.state)
        if after | targets == after:
            return theirs
        return Result(move, _Guess(after | targets), broken=theirs.broken, transitions=taken)

    def key(self, state: Any) -> Hashable:
        return repr(state) if isinstance(state, _Guess) else super().key(state)

    def fields(self, state: Any) -> Json:
        return state.fields if isinstance(state, _Guess) else super().fields(state)

    def beyond(self, state: Any) -> list[str]:
        return [] if isinstance(state, _Guess) else super().beyond(state)


def _edges_of(spec: Json, event: str) -> list[Json]:
    machines = spec["machines"].values()
    found = [edge for each in machines for edge in each["transitions"] if edge["event"] == event]
    return found + edges(spec, NO_MACHINE, None, event)


def _guarding(spec: Json, event: str) -> list[Any]:
    """All that decides whether the event is accepted, and where it leads."""
    every_edge = _edges_of(spec, event)
    return [every_edge, *(spec["guards"][name] for name in guard_names(every_edge))]


def _effect(spec: Json, event: str) -> dict[str, str]:
    return all_uses(spec["effects"].get(event, {}))


def _targets(spec: Json, before: Json, move: Move) -> tuple[Json, Any] | _Unknown | None:
    """What each machine's field holds afterwards, and the transitions. `None` if it is refused."""
    chosen, who = _variables_of(before, move), move.inputs.get(WHO, -1)
    targets, taken = {}, []
    for name, machine in spec["machines"].items():
        if not any(edge["event"] == move.event for edge in machine["transitions"]):
            continue
        source = held = before.get(name)
        if is_many := "instances" in machine and isinstance(held, list):
            source = held[who] if who in range(min(len(held), machine["instances"])) else None
        choices = edges(spec, name, source, move.event)
        if not _is_tabulated(spec, choices, chosen):
            return _Unknown.TARGETS
        targets[name] = target = outcome(spec, choices, chosen)
        if target == REFUSED:
            return None
        if is_many:
            targets[name] = [target if n == who else each for n, each in enumerate(before[name])]
        taken.append((name, move.event, source, target))
    if choices := edges(spec, NO_MACHINE, None, move.event):
        if not _is_tabulated(spec, choices, chosen):
            return _Unknown.TARGETS
        return None if outcome(spec, choices, chosen) == REFUSED else ({}, ())
    return (targets, tuple(taken)) if targets else None


def _variables_of(record: Json, move: Move) -> Json:
    """A record's fields and a move's inputs, under the names that a spec's cases use."""
    variables = dict(record)
    for name, value in record.items():
        if isinstance(value, list):  # It may be the states of a `Many`.
            variables |= {f"{name}[{who}]": state for who, state in enumerate(value)}
    for name, value in move.inputs.items():
        key = f"argument {name}" if name in record else name
        variables[key] = plain(value)
    return variables


def _is_tabulated(spec: Json, choices: list[Json], chosen: Json) -> bool:
    """Whether the spec says what the guards on these edges answer for the `chosen` values."""
    needed = variables_in(truth_tables(spec, choices))
    if needed is None:
        return False
    # A variable that makes no difference among the listed values may make one beyond them.
    tabulated = spec["variables"]
    names = needed | (chosen.keys() & tabulated.keys() if guard_names(choices) else set())
    return all(name in chosen and chosen[name] in tabulated[name] for name in names)
