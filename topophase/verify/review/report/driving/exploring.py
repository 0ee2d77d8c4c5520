"""Takes every step from the starts, breadth first, until the page has as much as it can carry.

To the format in `tables`, this adds:

    start   [@outcome, the state's number or null]
    state   [view, [@event, ...], @why some steps were not explored, or null]
    event   [its name, [[@outcome, the next state's number], ...], whether those are all its steps]

A step that stays in the same state has no number, so that states can share an event's entry.
"""

import math
import random
import time
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, TypeVar

from attrs import frozen

from ....findings import Json
from ....systems.walk import Move, every_move
from ....values import plain
from ...reading import with_words
from ...runnable import Result, Runnable
from . import caveats, tapes
from .tables import Pool, Tables, compact

T = TypeVar("T")

MAX_STATES = 2000
MAX_STEPS = 15_000
MAX_BYTES = 600_000
MAX_SECONDS = 3
MAX_STARTS = 50
MAX_CHOICES = 200  # Of one event's arguments and facts, in one state.
_STATES_FOR_A_START = 20  # Fewer starts are offered if each could not have this many explored.


@frozen
class Graph:
    pool: list[Any]
    starts: list[Any]
    states: list[Any]
    events: list[str]
    steps: int
    cuts: list[str]  # Where it stops short, in words. With none, it has every step.
    caveats: list[str]
    # For each machine, the others that were seen to move in the same step.
    moved_with: dict[str, set[str]]


def explore(runnable: Runnable, spec: Json) -> Graph:
    with runnable.running():
        return _Exploration(runnable, spec).graph()


def _some_of(items: Sequence[T], count: int) -> list[T]:
    """The first and the last, and a fixed choice of the others, in their order."""
    if len(items) <= count:
        return list(items)
    if count == 1:
        return [items[0]]
    between = sorted(random.Random(0).sample(range(1, len(items) - 1), count - 2))
    return [items[place] for place in (0, *between, -1)]


class _Exploration:
    def __init__(self, runnable: Runnable, spec: Json) -> None:
        self._runnable = runnable
        self._spec = spec
        self._pool = Pool()
        self._tables = Tables(spec, self._pool)
        self._moves = {name: every_move({name: each}) for name, each in runnable.events.items()}
        self._tried = {name: _some_of(each, MAX_CHOICES) for name, each in self._moves.items()}

        self._numbers: dict[Hashable, int] = {}
        self._states: list[list[Any]] = []
        self._queue: list[tuple[int, Any, int]] = []  # A state's number, itself and its depth.
        self._queued: set[int] = set()
        self._steps = 0
        self._bytes = 0  # Apart from the pool's.
        self._deadline = math.inf  # Until the starts are made.
        self._limit: str | None = None  # The one that was met.
        self._cuts: list[str] = []
        self._moved_with: dict[str, set[str]] = {name: set() for name in spec["machines"]}

    def graph(self) -> Graph:
        starts = self._starts()
        self._deadline = time.monotonic() + MAX_SECONDS
        for number, state, depth in self._queue:  # It grows on the way.
            had_room = self._limit is None
            self._expand(number, state, depth)
            if had_room and self._limit:
                self._note_cut(
                    f"Exploring stopped at its limit of {self._limit}. "
                    f"A walk can first meet that cut at step {depth + 1}."
                )
        return Graph(
            pool=self._pool.items,
            starts=starts,
            states=self._states,
            events=list(self._moves),
            steps=self._steps,
            cuts=self._cuts,
            caveats=list(caveats.of(self._runnable, self._spec)),
            moved_with=self._moved_with,
        )

    def _starts(self) -> list[Any]:
        every_start = self._runnable.starts()
        steps_for_a_start = _STATES_FOR_A_START * max(1, sum(map(len, self._tried.values())))
        count = min(MAX_STARTS, max(1, MAX_STEPS // steps_for_a_start))
        starts = []
        for start in _some_of(every_start, count):
            outcome = self._outcome(start, tapes.start_text(self._runnable, start))
            starts.append([outcome, None if start.state is None else self._reach(start, 0)])
            if self._pool.size > MAX_BYTES / 4:
                break
        if len(starts) < len(every_start):
            self._note_cut(f"Only {len(starts)} of the {len(every_start):,} starts can be picked.")
        return starts

    def _reach(self, result: Result, depth: int) -> int:
        """The number of the state that this leads to. A walk goes no further after a failure."""
        state = result.state
        fields = self._runnable.fields(state)
        # 1 and 1.0 are one state to a search, but a tape must expect the one that it gets.
        key = self._runnable.key(state), repr(fields)
        if key not in self._numbers:
            self._numbers[key] = len(self._states)
            entry = [self._tables.view(fields, self._runnable.active(state)), [], None]
            self._states.append(entry)
            self._bytes += len(compact(entry))
        number = self._numbers[key]
        if not (result.crash or result.broken or number in self._queued):
            self._queued.add(number)
            self._queue.append((number, state, depth))
        return number

    def _expand(self, number: int, state: Any, depth: int) -> None:
        entry = self._states[number]
        if beyond := self._runnable.beyond(state):
            names = ", ".join(f"`{name}`" for name in beyond)
            entry[2] = self._pool.add(f"{names} is outside the bounds of the search")
            self._note_cut(f"A walk stops where {names} leaves the bounds of the search.")
            return
        due = {name: [Move(name, {})] for name in self._runnable.due(state)}
        for event, moves in (self._tried | due).items():
            if self._is_full():
                break
            entry[1].append(self._event(event, moves, number, state, depth))
        if self._limit:
            entry[2] = self._pool.add(f"exploring stopped at its limit of {self._limit}")

    def _event(self, event: str, moves: list[Move], number: int, state: Any, depth: int) -> int:
        steps: list[list[int]] = []
        is_whole = len(moves) == len(self._moves.get(event, moves))
        for result in self._results(state, moves):
            if len(steps) == MAX_CHOICES or (steps and self._is_full()):
                is_whole = False
                break
            outcome = self._outcome(result, tapes.step_text(self._runnable, result))
            target = number if result.state is state else self._reach(result, depth + 1)
            steps.append([outcome] if target == number else [outcome, target])
            self._steps += 1
            self._note_what_moved(state, result)
        if not is_whole and not self._limit:
            cut = f"`{event}` has more choices than the {MAX_CHOICES} that were taken in a state."
            self._note_cut(cut)
        self._bytes += 6  # For the reference to it.
        return self._pool.add([event, steps, is_whole])

    def _results(self, state: Any, moves: list[Move]) -> Iterator[Result]:
        for move in moves:
            yield from self._runnable.take(state, move)

    def _outcome(self, result: Result, tape: str) -> int:
        refusal = result.refusal
        return self._tables.outcome(
            result.transitions,
            call=str(result.move),
            inputs=[[name, repr(plain(value))] for name, value in result.move.inputs.items()],
            refusal=None if refusal is None else with_words(refusal, result.move.event, self._spec),
            crash=result.crash,
            broken=result.broken,
            tape=tape,
        )

    def _note_cut(self, words: str) -> None:
        if words not in self._cuts:
            self._cuts.append(words)

    def _note_what_moved(self, state: Any, result: Result) -> None:
        """By the states before and after, so that a change along no transition would show too."""
        if not result.transitions:
            return
        before, after = self._runnable.active(state), self._runnable.active(result.state)
        moved = {name for name in after if after[name] != before[name]}
        for machine, *_ in result.transitions:
            self._moved_with[machine] |= moved - {machine}

    def _is_full(self) -> bool:
        if self._limit:
            return True
        if len(self._states) >= MAX_STATES:
            self._limit = f"{MAX_STATES:,} states"
        elif self._steps >= MAX_STEPS:
            self._limit = f"{MAX_STEPS:,} steps"
        elif self._pool.size + self._bytes >= MAX_BYTES:
            self._limit = f"{MAX_BYTES // 1000:,} KB"
        elif time.monotonic() > self._deadline:
            self._limit = f"{MAX_SECONDS} seconds"
        return self._limit is not None
