"""A new machine's way through some events, checked at each step. Fuzzing and tapes both take it."""

from collections.abc import Callable, Mapping
from typing import Any

from ..findings import FoundError
from ..systems.walk import Move
from .choices import Choices, Pick, first
from .runner import Runner, Step
from .snapshots import Snapshot
from .stories import failure_in

Observer = Callable[[Snapshot | None, Step], None]


class LiveWalk:
    """Each method raises `FoundError` if an invariant breaks or the machine crashes."""

    def __init__(
        self, runner: Runner, pick: Pick = first, observer: Observer | None = None
    ) -> None:
        """`pick` makes the choices that a move does not give."""
        self.steps: list[Step] = []
        self._runner, self._pick, self._observer = runner, pick, observer

    @property
    def state(self) -> Snapshot:
        return self.steps[-1].after

    def begin(self, given: Mapping[str, Any]) -> None:
        with self._runner.stage:
            self._add(None, self._runner.start(Choices(given, self._pick)))

    def take(self, move: Move) -> Step:
        """The move's inputs are its arguments, and any of its choices."""
        listed = self._runner.declaration.arguments.get(move.event, {})
        arguments = {name: move.inputs[name] for name in listed}
        with self._runner.stage:
            choices = Choices(move.inputs, self._pick)
            step = self._runner.step(self.state, Move(move.event, arguments), choices)
        self._add(self.state, step)
        return step

    def can_take(self, event: str) -> bool:
        return any(move.event == event for move in self._runner.moves_from(self.state))

    def _add(self, before: Snapshot | None, step: Step) -> None:
        self.steps.append(step)
        if self._observer:
            self._observer(before, step)
        if finding := failure_in(self.steps):
            raise FoundError(finding)
