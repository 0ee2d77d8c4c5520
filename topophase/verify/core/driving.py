"""The memory core as the review page drives it: one idea, moved through its phases and tiers.

A store cannot be put back, so a state is the tape that leads to it. Each step plays that tape in a
new scope of a real `Memory` in RAM, and then one line more.
"""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any, NamedTuple

from ...fsm.memory.machines import CANDIDATE, PHASE, TIER
from ...fsm.parts import Ranges
from ...memory.decide.draft import Draft
from ...models.errors import Refused
from ...tapes.lines import parse_line
from ..findings import Json
from ..review.runnable import START, Result, Runnable
from ..systems.walk import Move
from ..values import plain
from .player import Outcome, Player

_IDEA = "idea"
_MEMBERS = ["monday", "tuesday"]
_CLOCK: Json = {"op": "clock", "at": "2026-01-01T00:00:00Z"}
_SETUP: tuple[Json, ...] = (
    {"op": "observe", "id": "monday", "content": "Ran before work", "speaker": "alice"},
    {"op": "observe", "id": "tuesday", "content": "Ran at dawn", "speaker": "alice"},
    # Only assembling makes a candidate. Dispersing it puts it in the first phase again.
    {"op": "assemble", "id": _IDEA, "members": _MEMBERS},
    {"op": "disperse", "id": _IDEA},
)
# The arguments that a reviewer does not choose.
_FIXED: dict[str, Json] = {
    "assemble": {"members": _MEMBERS},
    "crystallize": {"statement": "Alice runs early", "falsifiers": ["An evening run"]},
}
_READ: Json = {"op": "get", "id": _IDEA}
_SHOWN = ("phase", "tier", "status", "statement", "blocked")


class _State(NamedTuple):
    tape: tuple[Json, ...]
    fields: Json


class RunnableCore(Runnable):
    universe = (
        "The universe is one idea, a candidate made from two observations, on a real store in RAM. "
        "Only these operations are offered, and the clock stands still. States that agree in the "
        "fields shown count as one, whatever the idea's version. A cold idea keeps its statement, "
        "but a read withholds it, and `blocked` says so."
    )

    def __init__(self) -> None:
        super().__init__()
        self._drafts: list[Draft] = []
        self._scopes = count()
        self.facts = {}
        self.events = {
            "assemble": {},
            "crystallize": {"uncertainty": ("two days", "")},
            "reopen": {},
            "disperse": {},
            "move": {"tier": tuple(plain(TIER.states))},
            "forget": {},
        }

    @contextmanager
    def running(self) -> Iterator[None]:
        with Player(on_draft=self._drafts.append) as self._player:
            self._player.attempt(parse_line(_CLOCK))
            yield

    def starts(self) -> list[Result]:
        return [self._played(Move(START, {}), _SETUP[:-1], _SETUP[-1])._replace(transitions=())]

    def take(self, state: _State, move: Move, facts: Ranges | None = None) -> list[Result]:
        line = {"op": move.event, "id": _IDEA, **_FIXED.get(move.event, {}), **move.inputs}
        return [self._played(move, state.tape, line)]

    def key(self, state: _State) -> Hashable:
        return repr(state.fields)

    def fields(self, state: _State) -> Json:
        return state.fields

    def active(self, state: _State) -> dict[str, list[Any]]:
        held = {PHASE.name: "phase", TIER.name: "tier", CANDIDATE.name: "status"}
        return {machine: [state.fields[name]] for machine, name in held.items()}

    def beyond(self, state: _State) -> list[str]:
        return []

    def tape_lines(self, result: Result) -> list[Json]:
        if result.move.event == START:
            return [_CLOCK, *result.state.tape]
        return [result.state.tape[-1], _READ]

    def _played(self, move: Move, earlier: tuple[Json, ...], line: Json) -> Result:
        scope = f"step {next(self._scopes)}"

        def attempt(each: Json) -> Outcome:
            return self._player.attempt(parse_line(each | {"scope": scope}))

        for each in earlier:
            attempt(each)
        self._drafts.clear()
        error = attempt(line).error
        idea = attempt(_READ).result
        fields = {name: idea[name] for name in _SHOWN}

        if isinstance(error, Refused):
            refused = line | {"refused": str(error.invariant)}
            return Result(move, _State((*earlier, refused), fields), refusal=error.reason)
        transitions = tuple(
            (edge.machine, edge.event, plain(edge.source), plain(edge.target))
            for draft in self._drafts
            for edge in draft.taken.get(_IDEA, [])
        )
        return Result(move, _State((*earlier, line), fields), transitions=transitions)
