"""One way to run a `System`, a `Live` or a bare class, for a diff and for the report.

A step's facts are not chosen beforehand. Each is given all its answers once the code asks for it,
so `take` returns a result for each way in which the step can go.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from enum import Enum
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from ...fsm import DeclarationError, Refusal
from ...fsm.declared import Declared
from ...fsm.inputs import Inputs
from ...fsm.parts import Ranges
from ...fsm.value_types import type_of
from ..findings import Json
from ..live.choices import Choices, every_way
from ..live.loading import LoadedLive
from ..live.outside import Outside, sources_of
from ..live.runner import Step
from ..live.search import MAX_PENDING, MAX_WAYS
from ..live.snapshots import Snapshot
from ..live.tapes import why_refused
from ..systems.loading import explained
from ..systems.walk import Move
from ..values import fields, plain

START = "start"
Transition = tuple[str, str, Any, Any]  # Machine, event, source and target, as a spec has them.
Context = Callable[[], AbstractContextManager[Any]]


class Result(NamedTuple):
    """What came of a step, or of making a start."""

    move: Move  # With every fact that was asked for.
    state: Any  # Afterwards. `None` if a start could not be made.
    refusal: str | None = None  # Why, in words.
    crash: str | None = None
    broken: tuple[str, ...] = ()  # Invariants.
    transitions: tuple[Transition, ...] = ()

    def tape_line(self) -> Json:
        line: Json = {"event": self.move.event}
        if self.move.inputs:
            line["with"] = plain(self.move.inputs)
        if self.refusal is not None:
            line["refused"] = True
        return line


class Runnable(ABC):
    """Call its methods inside `with runnable.running():`."""

    events: dict[str, Ranges]  # Each with the listed values of its arguments.
    facts: Ranges

    def __init__(self, imports: Context = nullcontext) -> None:
        """`imports` puts this version's own modules in place, for code that imports as it runs."""
        self._imports = imports

    def running(self) -> AbstractContextManager[Any]:
        return self._imports()

    @abstractmethod
    def starts(self) -> list[Result]:
        """The inputs of each one's move are what the first line of a tape has."""

    @abstractmethod
    def take(self, state: Any, move: Move, facts: Ranges | None = None) -> list[Result]:
        """`move` has the arguments. `facts` has answers to try in place of the listed ones."""

    def due(self, state: Any) -> list[str]:
        """The steps that are no event, such as the end of a delay."""
        return []

    @abstractmethod
    def key(self, state: Any) -> Hashable: ...

    @abstractmethod
    def fields(self, state: Any) -> Json: ...

    @abstractmethod
    def active(self, state: Any) -> dict[str, list[Any]]:
        """By machine, the states that it is in. A `Many` has one for each instance."""

    @abstractmethod
    def beyond(self, state: Any) -> list[str]:
        """The fields that are outside the bounds within which `check` searches."""

    def doubts(self) -> list[str]:
        """Reasons, seen in the steps so far, to think that it can do more than they showed."""
        return []


class RunnableSystem(Runnable):
    def __init__(self, declared: Declared, imports: Context = nullcontext) -> None:
        super().__init__(imports)
        self.declared = declared
        self.events = {event: declared.arguments.get(event, {}) for event in declared.movers}
        self.facts = declared.facts
        self._bounds = {name: type_of(each) or each for name, each in declared.values.items()}

    def starts(self) -> list[Result]:
        return [self._as_start(record) for record in self.declared.starts]

    def start(self, given: Mapping[str, Any]) -> Result:
        """From these fields, apart from any that this version does not have."""
        declared = self.declared
        like = declared.starts[0]
        own = {
            name: own_value(value, declared.values.get(name) or [getattr(like, name)])
            for name, value in given.items()
            if name in declared.fields
        }
        try:
            return self._as_start(declared.new(**own))
        except Exception as error:
            return Result(Move(START, own), None, refusal=explained(error))

    def _as_start(self, record: Any) -> Result:
        move = Move(START, fields(record))
        rules = [rule for rule in self.declared.rules if rule.kind == "state"]
        try:
            return Result(move, record, broken=tuple(r.name for r in rules if not r.holds(record)))
        except DeclarationError:
            raise
        except Exception as error:
            return Result(move, record, crash=explained(error))

    def take(self, state: Any, move: Move, facts: Ranges | None = None) -> list[Result]:
        if move.event not in self.events:
            return [Result(Move(move.event, {}), state, refusal="there is no such event")]
        arguments = _own_arguments(move, self.events[move.event])
        for table in self.declared.movers[move.event]:
            if table.count and arguments["who"] not in range(table.count):
                return [Result(move, state, refusal=f"{table.name} has no such instance")]
        step = partial(self._step, state, Move(move.event, arguments), facts or self.facts)
        return list(islice(every_way(step), MAX_WAYS))

    def _step(self, record: Any, move: Move, facts: Ranges, choices: Choices) -> Result:
        def answer(name: str) -> Any:
            return own_value(choices.answer(name, facts[name]), self.facts[name])

        def asked() -> Move:
            return Move(move.event, move.inputs | choices.made)

        inputs = Inputs(move.inputs, answer)
        try:
            moved = self.declared.move(record, move.event, inputs)
            if isinstance(moved, Refusal):
                return Result(asked(), record, refusal=moved.reason)
            after, edges = moved
            broken = self.declared.broken(record, move.event, inputs, after)
        except DeclarationError:
            raise
        except Exception as error:
            return Result(asked(), record, crash=explained(error))
        taken = [(t.name, move.event, plain(e.source), plain(e.target)) for t, e in edges]
        return Result(asked(), after, broken=tuple(r.name for r in broken), transitions=(*taken,))

    def key(self, state: Any) -> Hashable:
        return self.declared.key(state)

    def fields(self, state: Any) -> Json:
        return fields(state)

    def active(self, state: Any) -> dict[str, list[Any]]:
        held = self.fields(state)
        return {t.name: held[t.name] if t.count else [held[t.name]] for t in self.declared.tables}

    def beyond(self, state: Any) -> list[str]:
        return [name for name, among in self._bounds.items() if getattr(state, name) not in among]


class RunnableLive(Runnable):
    def __init__(self, loaded: LoadedLive, imports: Context = nullcontext) -> None:
        super().__init__(imports)
        self.runner = runner = loaded.runner
        listed = runner.declaration.arguments
        self.events = {move.event: listed.get(move.event, {}) for move in runner.moves}
        self.facts = runner.declaration.facts
        self._outside: Outside | None = None

    @contextmanager
    def running(self) -> Iterator[None]:
        with self._imports(), self.runner.stage:
            yield

    def starts(self) -> list[Result]:
        sources = sources_of(self.runner)
        self.runner.camera.read = sources.read
        steps = list(islice(every_way(self.runner.start), MAX_WAYS))
        self._outside = self._outside or Outside(self.runner, sources, steps[0].after)
        return [self._result(step)._replace(move=Move(START, step.move.inputs)) for step in steps]

    def take(self, state: Snapshot, move: Move, facts: Ranges | None = None) -> list[Result]:
        if move.event not in self.events and move.event not in self.due(state):
            return [Result(Move(move.event, {}), state, refusal="there is no such step here")]
        own = Move(move.event, _own_arguments(move, self.events.get(move.event, {})))

        def step(choices: Choices) -> Result:
            def pick(name: str, among: Sequence[Any]) -> Any:
                tried = facts[name] if facts and name in self.facts else among
                return own_value(choices.answer(name, tried), among)

            return self._result(self.runner.step(state, own, Choices({}, pick)))

        return list(islice(every_way(step), MAX_WAYS))

    def _result(self, step: Step) -> Result:
        name = self.runner.chart.name
        return Result(
            step.move,
            step.after,
            refusal=why_refused(step).partition(" refused: ")[2] if step.is_refused else None,
            crash=step.crash,
            broken=tuple(rule.name for rule in step.broken),
            transitions=tuple((name, e.event, e.source, e.target) for e in step.edges),
        )

    def due(self, state: Snapshot) -> list[str]:
        return list(state.pending.due()) if state.pending.jobs else []

    def key(self, state: Snapshot) -> Hashable:
        return state

    def fields(self, state: Snapshot) -> Json:
        return state.readable()

    def active(self, state: Snapshot) -> dict[str, list[Any]]:
        return {self.runner.chart.name: list(state.active)}

    def beyond(self, state: Snapshot) -> list[str]:
        return ["pending"] if len(state.pending.jobs) > MAX_PENDING else []

    def doubts(self) -> list[str]:
        return [
            *self.runner.stage.watcher.doubts,
            *(self._outside.doubts() if self._outside else ()),
        ]


def _own_arguments(move: Move, listed: Ranges) -> dict[str, Any]:
    return {name: own_value(move.inputs[name], among) for name, among in listed.items()}


def own_value(value: Any, among: Sequence[Any]) -> Any:
    """The other version's value in this one's terms, since each has its own enums and classes."""
    if type(value) in (bool, int, str, float) or any(value is each for each in among):
        return value
    for each in among:
        if type(each).__name__ != type(value).__name__:
            continue
        if isinstance(each, Enum) and value.name in type(each).__members__:
            return type(each)[value.name]
        if repr(plain(each)) == repr(plain(value)):
            return each
    return value
