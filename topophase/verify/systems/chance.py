"""Finds steps that need not have the same result each time, such as a guard that draws lots.

A search takes each step once, so it exhausts nothing if there is one. To take a step again is not
enough to tell, since a guard may agree with itself 9,999 times in 10,000. So the steps are also
watched for calls of a random generator or a clock, and the code is read for generators.
"""

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from random import Random
from types import BuiltinMethodType, FrameType, FunctionType, ModuleType
from typing import Any

from ...fsm import Refusal, source
from ...fsm.declared import Declared
from ...fsm.reach import Reach
from .search import Search

STEPS_TAKEN_AGAIN = 3000
_DRAWS = "draws a random number"
_CLOCK = "reads the clock"
# Functions written in C, which all others call in the end.
_SOURCES = {
    **dict.fromkeys(["random", "getrandbits", "urandom", "getrandom"], _DRAWS),
    **dict.fromkeys(["now", "utcnow", "today", "time_ns", "monotonic", "perf_counter"], _CLOCK),
}
_GENERATORS = ("random.", "secrets.", "numpy.random.", "statemachine.contrib.weighted.")


def unrepeatable(search: Search) -> list[str]:
    """Each reason to think that a step could end otherwise than the search saw."""
    found = dict(_by_reading(search.declared))
    for state, step in _sample(search):
        event = search.moves[step].event
        if event in found:
            continue
        with watching_for_chance() as seen:
            # Twice, or answers that take turns might fall just as they did in the search.
            is_same = all(_ends_as_before(search, state, step) for _ in range(2))
        if seen:
            found[event] = seen[0]
        elif not is_same:
            found[event] = "gave two results from one state"
    return [f"{name} {what}" for name, what in found.items()]


@contextmanager
def watching_for_chance() -> Iterator[list[str]]:
    """The list gets an entry whenever the code inside draws a random number or reads the clock."""
    seen: list[str] = []

    def hook(frame: FrameType, event: str, called: Any) -> None:
        # Logging reads the clock, and decides nothing by it.
        if event == "c_call" and frame.f_globals.get("__name__") != "logging":
            if called.__name__ in _SOURCES:
                seen.append(_SOURCES[called.__name__])
            elif called.__module__ == "time" and called.__name__ in ("time", "localtime", "gmtime"):
                seen.append(_CLOCK)

    with watching_calls(hook):
        yield seen


@contextmanager
def watching_calls(hook: Callable[[FrameType, str, Any], None]) -> Iterator[None]:
    before = sys.getprofile()
    with collector_paused():
        sys.setprofile(hook)
        try:
            yield
        finally:
            sys.setprofile(before if callable(before) else None)


@contextmanager
def collector_paused() -> Iterator[None]:
    """It runs other code at any moment, such as Hypothesis's, which reads the clock."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()


def _sample(search: Search) -> list[tuple[int, int]]:
    """Every state and step if there are few, and else some states, evenly spread, for each step."""
    states, steps = len(search.graph.outcomes), len(search.moves)
    count = min(states, max(2, STEPS_TAKEN_AGAIN // max(1, steps)))
    spread = [(n * states // count, step) for n in range(count) for step in range(steps)]
    return spread + _first_of_each_mix(search) if count < states else spread


def _first_of_each_mix(search: Search) -> list[tuple[int, int]]:
    """For each state of each machine, every step from the first record that is in it."""
    graph, firsts = search.graph, dict[tuple[str, Any], int]()
    for table in search.declared.tables:
        for number in graph.first_of_each([table.name]):
            for state in table.states_in(graph.states[number]):
                firsts.setdefault((table.name, state), number)
    expanded = {number for number in firsts.values() if number < len(graph.outcomes)}
    return [(state, step) for state in expanded for step in range(len(search.moves))]


def _ends_as_before(search: Search, state: int, step: int) -> bool:
    declared, graph = search.declared, search.graph
    before, move, outcome = graph.states[state], search.moves[step], graph.outcome(state, step)
    try:
        moved = declared.move(before, *move)
        if isinstance(moved, Refusal):
            return isinstance(outcome, str)
        is_broken = bool(declared.broken(before, *move, moved[0]))
    except Exception:
        return outcome is None
    if not isinstance(outcome, int):
        return outcome is None
    return not is_broken and declared.key(moved[0]) == declared.key(graph.states[outcome])


def _by_reading(declared: Declared) -> Iterator[tuple[str, str]]:
    """A generator that is written in C, or used on a rare path, may escape the watch."""
    code: list[tuple[str, Callable[..., Any]]] = list(declared.effects.items())
    for event, guard in declared.every_guard():
        code += [(event, part) for part in guard.parts.values()]
    code += [(f"`{source.name_of(f)}`", f) for rule in declared.rules for f in rule.functions]
    for name, part in code:
        if any(map(_is_generator, Reach([part], declared.classes).values)):
            yield name, _DRAWS


def _is_generator(value: Any) -> bool:
    kind = type(value)
    if kind is BuiltinMethodType:
        return _is_generator(value.__self__)
    if kind is ModuleType:
        module = value.__name__
    else:
        module = value.__module__ if kind is FunctionType else kind.__module__
    return issubclass(kind, Random) or f"{module}.".startswith(_GENERATORS)
