"""What a service's class must have, and how it is called."""

import asyncio
import atexit
import inspect
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cache
from typing import Any

from ...fsm import source
from ...fsm.declared import Declared
from ...fsm.inputs import drawn
from ...models.errors import InvalidInput
from ..systems.loading import explained
from ..systems.walk import Move, every_move
from .comparing import MISSING, field_of

# What a service can raise. Were `sys.exit()` let through, it would look like a run that passed.
RAISED = (Exception, SystemExit, asyncio.CancelledError)
# Each event, with the arguments and facts that the system reads.
InputNames = tuple[tuple[str, tuple[str, ...]], ...]


class Implementation:
    """Makes one service to look at, and raises `InvalidInput` if it cannot be driven."""

    def __init__(self, declared: Declared, make: Callable[[Any], Any]) -> None:
        self.declared, self._make = declared, make
        self.name: str = getattr(make, "__name__", "the implementation")
        if not callable(make):
            raise InvalidInput(f"the implementation must be a class, not a {type(make).__name__}")
        if not declared.movers:
            raise InvalidInput("the system has no events, so there is nothing to compare")
        if taken := declared.movers.keys() & {"state", "refusals"}:
            raise InvalidInput(f"a service needs the name `{min(taken)}`; rename that event")
        try:
            service = self.open(declared.starts[0])
        except RAISED as error:
            cause = explained(error)
            raise InvalidInput(f"calling {self.name} with a record raised {cause}") from error
        try:
            self._require_methods(service)
            self._require_fields(service)
            self.refusals = self._refusals_of(service)
            self._parameters = {e: self._parameters_of(service, e) for e in declared.movers}
        except InvalidInput:
            raise
        except RAISED as error:
            raise InvalidInput(f"reading a new {self.name} raised {explained(error)}") from error
        finally:
            with suppress(*RAISED):  # The first walk meets it again, and reports it.
                self.close(service)
        self.moves: list[Move] = []  # Until `list_moves`. A tape brings its own.
        self.choices: dict[str, list[int]] = {}  # For each event, which of the moves are its own.

    def list_moves(self, read: InputNames) -> None:
        """Each move of the system, at every value of the facts that only the service asks for."""
        declared, by_event = self.declared, {}
        for event, names in read:
            listed = declared.arguments.get(event, {}) | declared.facts
            by_event[event] = {name: listed[name] for name in (*names, *self._parameters[event])}
        # A random walk may go past the search, to where the system first reads some other fact.
        self.moves = [
            Move(event, drawn(inputs, declared.facts, seed))
            for seed, (event, inputs) in enumerate(every_move(by_event))
        ]
        self.choices = {event: [] for event in by_event}
        for choice, move in enumerate(self.moves):
            self.choices[move.event].append(choice)

    def open(self, record: Any) -> Any:
        return _finished(self._make(record))

    def send(self, service: Any, move: Move) -> Any:
        given = {n: value for n, value in move.inputs.items() if n in self._parameters[move.event]}
        return _finished(getattr(service, move.event)(**given))

    def state(self, service: Any) -> dict[str, Any]:
        """Each of the record's fields, or `MISSING`."""
        state = _finished(service.state())
        return {name: field_of(state, name) for name in self.declared.fields}

    def close(self, service: Any) -> None:
        if hasattr(service, "close") and "close" not in self.declared.movers:
            _finished(service.close())

    def require_inputs(self, move: Move) -> None:
        """A tape that someone wrote may leave out a fact that the system can do without."""
        for name, is_required in self._parameters[move.event].items():
            if is_required and name not in move.inputs:
                raise InvalidInput(f"{self.name}.{move.event} needs {name}=...")

    def _require_methods(self, service: Any) -> None:
        needed = [*self.declared.movers, "state"]
        if lacking := [name for name in needed if not callable(getattr(service, name, None))]:
            raise InvalidInput(
                f"{self.name} has no method {', '.join(lacking)}; "
                "it needs one for each event, and state()"
            )

    def _require_fields(self, service: Any) -> None:
        state = self.state(service)
        if lacking := [name for name, value in state.items() if value is MISSING]:
            raise InvalidInput(
                f"what {self.name}.state() returns has no {', '.join(lacking)}; it must be a "
                f"mapping or an object with the fields of {self.declared.record.__name__}"
            )

    def _refusals_of(self, service: Any) -> tuple[type[BaseException], ...]:
        given = getattr(service, "refusals", None)
        kinds: tuple[Any, ...] = (
            tuple(given) if isinstance(given, tuple | list | set | frozenset) else (given,)
        )
        if not all(isinstance(kind, type) and issubclass(kind, BaseException) for kind in kinds):
            raise InvalidInput(
                f"{self.name}.refusals must be the exception types that mean no, "
                "such as `refusals = (NotAllowed,)`"
            )
        for kind in kinds:
            if issubclass(Exception, kind):
                raise InvalidInput(
                    f"{self.name}.refusals has {kind.__name__}, so every crash would pass for a "
                    "refusal; list only the types that mean no"
                )
        return kinds

    def _parameters_of(self, service: Any, event: str) -> dict[str, bool]:
        """The arguments and facts that the event's method takes, and whether it requires each."""
        on_offer = [*self.declared.arguments.get(event, ()), *self.declared.facts]
        taken: dict[str, bool] = {}
        method = getattr(service, event)
        try:
            parameters = source.parameters(method)
        except ValueError:  # An event of python-statemachine is a string that can be called.
            parameters = source.parameters(method.__call__)
        for name, parameter in parameters.items():
            is_required = parameter.default is parameter.empty
            if parameter.kind == parameter.VAR_KEYWORD:
                taken = dict.fromkeys(on_offer, False) | taken
            elif parameter.kind == parameter.VAR_POSITIONAL:
                continue
            elif name in on_offer and parameter.kind != parameter.POSITIONAL_ONLY:
                taken[name] = is_required
            elif is_required:
                raise InvalidInput(
                    f"{self.name}.{event} takes `{name}`, which nothing supplies; "
                    f"by keyword, it can take {', '.join(on_offer) or 'nothing'}"
                )
        return taken


def _finished(result: Any) -> Any:
    """What a call came to, whether or not it was async."""
    return _event_loop().run(_awaited(result)) if inspect.isawaitable(result) else result


async def _awaited(result: Awaitable[Any]) -> Any:
    return await result


@cache
def _event_loop() -> asyncio.Runner:
    """One for the process, since services may share connections that belong to a loop."""
    # With a factory, the loop does not replace the thread's current one, which may be a test's.
    runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
    atexit.register(runner.close)
    return runner
