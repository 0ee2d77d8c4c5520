"""Takes a system and a service through the same steps, and fails where they differ."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, NoReturn

from ...fsm import Refusal
from ...fsm.declared import Moved
from ...fsm.parts import Rule
from ..findings import Finding, FoundError
from ..systems.loading import explained
from ..systems.walk import Move, Walk
from .comparing import differences
from .implementation import RAISED, Implementation

# What a service must do. A finding of any other name is the system's own fault.
STARTS = "the service starts from its record"
ACCEPTS = "the service accepts what the system accepts"
REFUSES = "the service refuses what the system refuses"
APPLIES = "the service changes what the system changes"
UNCHANGED = "a refusal changes nothing in the service"
NO_CRASH = "the service raises nothing but its refusals"
DUTIES = (STARTS, ACCEPTS, REFUSES, APPLIES, UNCHANGED, NO_CRASH)


class Route(NamedTuple):
    """By number, so that it can be sent to a worker whatever the user's values are."""

    first: int  # Which of the system's starting records.
    choices: tuple[int, ...]  # Which of the implementation's moves.


class Failure(NamedTuple):
    finding: Finding
    route: Route

    @property
    def is_the_services(self) -> bool:
        return self.finding.invariant in DUTIES


class ServiceWalk(Walk):
    """The system takes each step first, so a step that it gets wrong never reaches the service.

    `begin` makes the service, and leaving a `with` block closes it.
    """

    def __init__(self, implementation: Implementation, start: Any) -> None:
        super().__init__(implementation.declared, start, independent=())
        self._implementation = implementation
        self._service: Any = None
        self.refusals: Counter[str] = Counter()  # The service's, by the type of exception.

    def __enter__(self) -> "ServiceWalk":
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if kind is None:
            self.close()
        else:
            with suppress(FoundError):  # It would hide the failure that came first.
                self.close()

    def begin(self) -> None:
        super().begin()
        with self._calling(self._implementation.name):
            self._service = self._implementation.open(self.record)
        if differing := self._differences(self.record):
            self._differ(STARTS, *differing)

    def take(self, move: Move) -> Moved | Refusal:
        before = self.record
        moved = super().take(move)
        self._implementation.require_inputs(move)
        answer = refusal = None
        with self._calling(move.event):
            try:
                answer = self._implementation.send(self._service, move)
            except self._implementation.refusals as error:
                refusal = error
                self.refusals[type(error).__name__] += 1

        if not isinstance(moved, Refusal):
            if refusal is not None:
                self._differ(ACCEPTS, "success", f"a refusal: {explained(refusal)}")
            if differing := self._differences(self.record):
                self._differ(APPLIES, *differing)
        elif refusal is None:
            self._differ(REFUSES, f"a refusal: {moved.reason}", self._success(before, answer))
        elif differing := self._differences(before):
            self._differ(UNCHANGED, differing[0], f"{differing[1]}, after {explained(refusal)}")
        return moved

    def close(self) -> None:
        service, self._service = self._service, None
        if service is not None:
            with self._calling("close"):
                self._implementation.close(service)

    def _success(self, before: Any, answer: object) -> str:
        if differing := self._differences(before):
            return f"success, with {differing[1]}"
        if answer is False:
            return "False, and no change; to refuse, raise one of `refusals`"
        return "success, and no change"

    def _differences(self, record: Any) -> tuple[str, str] | None:
        """Read now and kept as text, since `state()` may return an object that goes on changing."""
        with self._calling("state"):
            return differences(record, self._implementation.state(self._service))

    @contextmanager
    def _calling(self, name: str) -> Iterator[None]:
        try:
            yield
        except RAISED as error:
            self._differ(NO_CRASH, f"no exception from {name}()", explained(error))

    def _differ(self, duty: str, expected: str, got: str) -> NoReturn:
        self.fail([Rule(duty, "step", expected)], got)


def replay(implementation: Implementation, route: Route) -> Failure | None:
    """Takes a new service along the route. A failure's route ends where it failed."""
    taken = 0
    try:
        with ServiceWalk(implementation, implementation.declared.starts[route.first]) as walk:
            walk.begin()
            for choice in route.choices:
                taken += 1
                walk.take(implementation.moves[choice])
    except FoundError as found:
        return Failure(found.finding, Route(route.first, route.choices[:taken]))
    return None
