"""Takes one step on a real machine, and says what came of it."""

import inspect
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from statemachine import StateChart
from statemachine.callbacks import CallbackGroup, CallbackSpec
from statemachine.engines.async_ import AsyncEngine
from statemachine.exceptions import TransitionNotAllowed
from statemachine.utils import run_async_from_sync

from ...fsm import DeclarationError
from ...fsm.inputs import Inputs
from ...fsm.live import LiveDeclaration
from ...fsm.outcomes import Event
from ...fsm.parts import Rule, require_known
from ..systems.loading import explained
from ..systems.spelling import words_in
from ..systems.walk import Move, every_move
from . import engine
from .chart import Edge, chart_of
from .choices import Choices, every_way
from .kinds import Owner
from .loop import shared_loop
from .pending import FINISH, TIME_OUT_IN, WAIT_FOR, Pending
from .precaution import Precaution, Stopped
from .raising import Raised
from .snapshots import Camera, Snapshot
from .stage import Stage, own_copy

START = "init"
MAX_WEIGHT = 10_000  # How far past its size at the start an attribute may grow; see `weight`.
_LEFT_RUNNING = (
    "A callback leaves a task or a timer running. It was run before the next event, and never "
    "after it; `invoke` or a delayed event has both orders tried."
)


class Step(NamedTuple):
    move: Move  # With every fact that the step asked for.
    after: Snapshot
    is_refused: bool  # The event took no transition. It may still have changed something.
    edges: Sequence[Edge]
    objections: Sequence[CallbackSpec]  # The guards that said no.
    veto: Raised | None
    dropped: Sequence[Raised]  # Errors that became events, which no transition took.
    crash: str | None
    broken: Sequence[Rule]


class Runner:
    """Has one machine at a time. Its methods must be called inside `with runner.stage:`."""

    def __init__(self, declaration: LiveDeclaration) -> None:
        self.declaration = declaration
        self.owner = Owner()
        self.camera = Camera(self.owner, declaration.ignore)
        self.stage = Stage(declaration.facts, self.owner)
        self.machine: Any = None
        self._watcher = self.stage.watcher
        self._precaution = Precaution()
        self._state_rules = [rule for rule in declaration.rules if rule.kind == "state"]
        self._step_rules = [rule for rule in declaration.rules if rule.kind == "step"]
        self._start: Snapshot | None = None
        self._is_at: Snapshot | None = None  # Where the machine is known to be.
        self._copy: tuple[Snapshot | None, Any] = (None, None)
        with self.stage:
            self._build(Choices({}))
        self.chart = chart_of(type(self.machine))
        self.has_own_send = self.chart.machine.send is not StateChart.send
        self._require_known_names()
        first = self.camera.snapshot(self.machine, self._watcher.pending)
        self.compared = {name.removeprefix("model.") for name in words_in(first.readable())}
        events = dict.fromkeys([*self.chart.sent_by_callers(), *declaration.arguments])
        self.moves = every_move({each: declaration.arguments.get(each, {}) for each in events})

    def moves_from(self, state: Snapshot) -> list[Move]:
        if not state.pending.jobs:
            return self.moves
        return self.moves + [Move(name, {}) for name in state.pending.due()]

    def start(self, choices: Choices) -> Step:
        """Replace the machine with a new one."""
        self._build(choices)
        step = self._outcome(Move(START, {}), None, None)._replace(is_refused=False)
        self._start = step.after
        return self._judged(step, self._state_rules, None, None)

    def step(self, before: Snapshot, move: Move, choices: Choices) -> Step:
        """`move` has the event and its arguments. Facts are left to `choices`."""
        self.go_to(before)
        if self._step_rules and self._copy[0] is not before:
            self._copy = before, self.camera.copy_of(self.machine)
        watcher, machine = self._watcher, self.machine
        self._is_at = None
        job = before.pending.due().get(move.event) if before.pending.jobs else None
        watcher.begin(choices, is_sending=job is None)
        if job:
            watcher.pending = before.pending.at_deadline_of(job)
            error = self._guarded(job.run)
        else:
            arguments = {name: own_copy(value) for name, value in move.inputs.items()}
            error = self._guarded(lambda: machine.send(move.event, **arguments))
        step = self._outcome(move, error, None if job else move.event)
        if step.is_refused and step.after == before:
            # With nothing ignored, an equal state is the same one, and need not be put back.
            self._is_at = step.after if self.camera.ignored else before
            return step
        # A fact that the step did not ask for is chosen when an invariant asks.
        inputs = Inputs(move.inputs, self.stage.answer)
        told = Event.of(job.event if job else move.event, inputs, self.declaration.facts)
        return self._judged(step, self._state_rules + self._step_rules, self._copy[1], told)

    def again(self, before: Snapshot, taken: Move) -> Step:
        """`taken` has the event's arguments, and how its choices fell."""
        listed = self.declaration.arguments.get(taken.event, {})
        move = Move(taken.event, {name: taken.inputs[name] for name in listed})
        return self.step(before, move, Choices(taken.inputs))

    def is_fair(self, step: str) -> bool:
        """A delayed event goes by its own name in `fair`, as well as by that of the wait for it."""
        name = re.sub(r" \(\d+\)$", "", step)
        return not {name, name.removeprefix(WAIT_FOR)}.isdisjoint(self.declaration.fair)

    def is_true(self, rule: Rule, state: Snapshot) -> bool:
        """If it asks for facts, some answers will do. A run's goal has to hold for all of them."""
        answers = every_way(partial(self.holds, rule, state))
        return all(answers) if rule.kind == "eventually" or rule.premise else any(answers)

    def is_foregone(self, before: Snapshot, move: Move) -> bool:
        """Whether the event has no transition from here, and sending it would run no user code."""
        if before.pending.jobs or self.has_own_send:
            return False
        return self.chart.sources_of(move.event).isdisjoint(before.active)

    def go_to(self, state: Snapshot) -> None:
        if self._is_at is not state:
            state.restore()
        self._is_at, self.machine, self._watcher.pending = state, state.machine, state.pending

    def holds(self, rule: Rule, state: Snapshot, choices: Choices) -> bool:
        self.go_to(state)
        self._watcher.begin(choices)
        self._is_at = None
        answers = []
        if error := self._guarded(lambda: answers.append(rule.holds(self.machine))):
            raise error
        return answers[0]

    def _build(self, choices: Choices) -> None:
        if self._start:  # `make` may use the same model each time.
            self._start.restore()
        self._is_at, self._watcher.pending = None, Pending()
        self._watcher.begin(choices)
        if error := self._guarded(self._make):
            if isinstance(error, DeclarationError):
                raise error
            raise DeclarationError(f"`make` could not build a machine: {_in_words(error)}")

    def _make(self) -> None:
        earlier, made = self.machine, self.declaration.make()
        if inspect.isawaitable(made):
            made = run_async_from_sync(made)
        if not isinstance(made, StateChart):
            raise DeclarationError(f"`make` must return a machine, and not {made!r}")
        if made is earlier or not engine.is_watched(made, self._watcher):
            raise DeclarationError(
                "`make` must build a new machine each time, as `lambda: Checkout()` does"
            )
        self.machine = made
        self.stage.offer_facts_to(made, made.active_listeners)
        engine.watch_guards(made, self._watcher)
        if not made.configuration_values:  # One with async callbacks waits to be told.
            made.activate_initial_state()

    def _require_known_names(self) -> None:
        chart, declaration = self.chart, self.declaration
        fair = [e for e in declaration.fair if not e.startswith((WAIT_FOR, TIME_OUT_IN, FINISH))]
        for place, events in {"arguments": declaration.arguments, "fair": fair}.items():
            for event in events:
                if not any(each.match(event) for each in chart.transitions):
                    require_known(f"event in `{place}`", [event], chart.events)
        if missing := declaration.facts.keys() - self.stage.stand_ins.found:
            owners = [self.machine, self.machine.model, *self.machine.active_listeners]
            names = {name for each in owners for name in dir(each)} - set(dir(StateChart))
            known = sorted(name for name in names - set(chart.events) if not name.startswith("_"))
            require_known("method in `facts`", sorted(missing), known)

    def _guarded(self, run: Callable[[], object]) -> BaseException | None:
        """Run the user's code, and return what it raised."""
        error: BaseException | None = None
        with self._precaution:
            try:
                run()
                is_async = isinstance(getattr(self.machine, "_engine", None), AsyncEngine)
                if is_async and shared_loop().settle():
                    self._watcher.doubts[_LEFT_RUNNING] = None
            except engine.Unsupported as unsupported:
                raise DeclarationError(str(unsupported)) from None
            except (Exception, SystemExit, Stopped, engine.Unsettled) as raised:
                error = raised
        if stopped := self._precaution.stopped:
            raise DeclarationError(_stopped_in_words(stopped))
        return error

    def _outcome(self, move: Move, error: BaseException | None, sent: str | None) -> Step:
        watcher, chart = self._watcher, chart_of(type(self.machine))
        edges = [edge for taken in watcher.taken for edge in chart.edges_taken(*taken)]
        # Transitions with no event are tried first, whatever is sent.
        is_accepted = any(event for _, event in watcher.taken)
        veto = crash = None
        dropped = list(self._dropped(sent)) if watcher.errors else ()
        if error and (is_accepted or not isinstance(error, TransitionNotAllowed)):
            raised = Raised.of(error)
            _require_arguments(raised, sent)
            if (
                not is_accepted
                and isinstance(error, Exception)
                and raised.is_veto(self.owner.is_own)
            ):
                veto = raised
            else:
                crash = _in_words(error)
        if error and engine.drop_queued(self.machine) and not crash:
            watcher.doubts[f"A refused {move.event} left events queued, which were dropped."] = None
        after = self.camera.snapshot(self.machine, watcher.pending.as_time_passes())
        self._is_at = after
        made = self._watcher.choices.made
        is_refused = not is_accepted and not crash and (sent is not None or error is not None)
        return Step(
            Move(move.event, move.inputs | made) if made else move,
            after,
            is_refused,
            edges,
            watcher.objections,
            veto,
            dropped,
            crash,
            (),
        )

    def _dropped(self, sent: str | None) -> Iterator[Raised]:
        is_handled = any(event == "error.execution" for _, event in self._watcher.taken)
        for raised in map(Raised.of, self._watcher.errors):
            _require_arguments(raised, sent)
            if not is_handled:
                yield raised

    def _judged(self, step: Step, rules: list[Rule], before: Any, event: Any) -> Step:
        if step.crash or not rules:
            return step
        machine, broken = self.machine, []

        def judge() -> None:
            for rule in rules:
                if not (
                    rule.holds(machine)
                    if rule.kind == "state"
                    else rule.holds(before, event, machine)
                ):
                    broken.append(rule)

        error = self._guarded(judge)
        if isinstance(error, DeclarationError):
            raise error
        self._is_at = None  # An invariant may have changed the machine.
        move = Move(step.move.event, step.move.inputs | self._watcher.choices.made)
        return step._replace(move=move, broken=broken, crash=_in_words(error) if error else None)


def _in_words(error: BaseException) -> str:
    if isinstance(error, engine.Unsettled):
        return f"the machine had not come to rest after {engine.MAX_TRANSITIONS:,} transitions"
    return explained(error)


def _require_arguments(raised: Raised, sent: str | None) -> None:
    if sent and raised.event == sent and (names := raised.missing_arguments):
        listed = ", ".join(f'"{name}": [...]' for name in names)
        raise DeclarationError(
            f"{raised.callback} needs {' and '.join(names)}; list values to try, as in "
            f'Live(..., arguments={{"{sent}": {{{listed}}}}})'
        )


def _stopped_in_words(stopped: Stopped) -> str:
    raised = Raised.of(stopped)
    what = explained(stopped).removeprefix("Stopped: ")
    if raised.callback is None:
        return (
            f"stopped code that {what}, since a check would do that many times. "
            "Name the method that does it in `facts`, or have `make` pass in a stand-in."
        )
    kind, answers = (
        ("guard", "bool") if raised.group == CallbackGroup.COND else ("callback", "[None]")
    )
    return (
        f"stopped {kind} {raised.callback}, which {what}, since a check would do that many times. "
        f'Replace it with a fact, as in facts={{"{raised.callback}": {answers}}}, or replace the '
        "method that it calls, or have `make` pass in a stand-in."
    )
