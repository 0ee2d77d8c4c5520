"""Tapes for a real machine. They are a system's, except that `make` gives the start."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from functools import partial
from typing import Any

from ...fsm.parts import Ranges
from ...models import arguments as check
from ...models.errors import InvalidInput, at, unknown
from ...tapes.matching import Mismatch, mismatch
from ...tapes.runner import PlayLine
from ..findings import FoundError, Json
from ..liveness import Action, Seen, is_counterexample
from ..restoring import typed
from ..systems.loading import explained
from ..systems.tapes import EventTapes, Line, endless, rule_to_check
from ..systems.walk import CRASH, Move
from ..values import plain, shown
from .chart import callback_name
from .choices import every_way
from .loading import LoadedLive
from .pending import FINISH, TIME_OUT_IN, WAIT_FOR
from .runner import Step
from .search import LiveSearch
from .walk import LiveWalk


class LiveTapes(EventTapes):
    def __init__(self, loaded: LoadedLive) -> None:
        with _prints_aside():
            self._runner = loaded.runner

    @contextmanager
    def playing(self) -> Iterator[PlayLine[Line]]:
        walk = LiveWalk(self._runner)  # The first line replaces it.

        @_prints_aside()
        def play(line: Line) -> tuple[object, Mismatch | None]:
            nonlocal walk
            wrong = None
            try:
                if "start" in line.source:
                    walk = LiveWalk(self._runner, _not_given)
                    self._start(walk, check.json_object("start", line.source["start"]))
                elif "event" in line.source:
                    wrong = self._event(walk, line.source)
                else:
                    wrong = self._check(walk, line.source)
            except FoundError as found:
                wrong = self.mismatch_of(found.finding)
            except _NotGiven as missing:
                raise InvalidInput(str(missing)) from None
            return walk.state.readable(), wrong

        yield play

    def _start(self, walk: LiveWalk, written: Json) -> None:
        facts = self._runner.declaration.facts
        walk.begin(_typed(written, facts))
        if strangers := written.keys() - facts.keys() - walk.steps[0].move.inputs.keys():
            raise InvalidInput(
                f"`make` builds the start, so {min(strangers)} cannot be set here; "
                'write {"start": {}}, with any facts that `make` asks for'
            )

    def _event(self, walk: LiveWalk, line: Json) -> Mismatch | None:
        event, declaration = check.text("event", line["event"]), self._runner.declaration
        if not walk.can_take(event):
            events = [move.event for move in self._runner.moves_from(walk.state)]
            if event.startswith((WAIT_FOR, TIME_OUT_IN, FINISH)):
                return Mismatch(f"`{event}` to be possible", "nothing of the kind is due")
            raise unknown("event", event, list(dict.fromkeys(events)))
        arguments = declaration.arguments.get(event, {})
        inputs = _typed(
            check.json_object("with", line.get("with", {})), arguments | declaration.facts
        )
        if missing := arguments.keys() - inputs.keys():
            raise InvalidInput(f"{event} needs {min(missing)}=...")
        step = walk.take(Move(event, inputs))
        known = [*step.move.inputs, *declaration.facts]
        if strangers := inputs.keys() - set(known):
            raise unknown(f"input to {event}", min(strangers), known)

        refused, after = line.get("refused", False), step.after.readable()
        if not step.is_refused:
            if refused:
                return Mismatch("a refusal", f"success: {shown(after)}")
        elif refused is not True and refused not in refusers(step):
            return Mismatch(f"a refusal by {refused}" if refused else "success", why_refused(step))
        return mismatch(line.get("expect", {}), after)

    def _check(self, walk: LiveWalk, line: Json) -> Mismatch | None:
        runner = self._runner
        rule, loop = rule_to_check(runner.declaration.rules, line, len(walk.steps) - 1)
        with runner.stage:
            if loop is not None:
                run = list(map(self._seen, [None, *walk.steps[:-1]], walk.steps))
                try:
                    is_broken = is_counterexample(rule, run, loop, runner.is_fair)
                except Exception as error:
                    return Mismatch(f"{CRASH} to hold", explained(error))
                return endless(rule, loop) if is_broken else None
            search = LiveSearch(runner, start=walk.steps[-1])
            if search.judge(rule) and not search.doubts():
                return None
        failure = search.failures.get(rule.name)
        return Mismatch(f"{rule.name} to hold from here", failure.got if failure else "no verdict")

    def _seen(self, earlier: Step | None, step: Step) -> Seen:
        runner, state = self._runner, step.after

        def possible() -> set[Action]:
            return {
                move.action
                for move in runner.moves_from(state)
                for each in every_way(partial(runner.step, state, move))
                if not each.is_refused or each.after != state
            }

        has_happened = earlier and (not step.is_refused or state != earlier.after)
        action = step.move.action if has_happened else None
        return Seen(state, action, lambda rule: runner.is_true(rule, state), possible)


@contextmanager
def _prints_aside() -> Iterator[None]:
    """What a callback prints must not get into JSON output."""
    with redirect_stdout(sys.stderr):
        yield


class _NotGiven(BaseException):
    """Not an `Exception`, which the machine might catch."""


def _not_given(name: str, among: Sequence[Any]) -> Any:
    raise _NotGiven(f"this step asks for {name}; give it a value, such as {plain(among[0])!r}")


def _typed(written: Json, listed: Ranges) -> Json:
    values = dict(written)
    for name in written.keys() & listed.keys():
        with at(name):
            values[name] = typed(written[name], listed[name])
    return values


def refusers(step: Step) -> list[str]:
    """The guards that said no, and the callback that vetoed."""
    vetoer = [str(step.veto.callback)] if step.veto else []
    return [*map(callback_name, step.objections), *vetoer]


def why_refused(step: Step) -> str:
    if raised := step.veto or next(iter(step.dropped), None):
        reason = f"{raised.callback} raised {explained(raised.error)}"
    elif step.objections:
        said = (
            f"`{callback_name(spec)}` is {'false' if spec.expected_value else 'true'}"
            for spec in step.objections
        )
        reason = "guard " + ", and ".join(dict.fromkeys(said))
    else:
        reason = f"it has no transition from {' or '.join(sorted(step.after.active))}"
    return f"{step.move.event} refused: {reason}"
