"""One record's way through a system, checked at each step. Fuzzing and tapes both take it."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, NoReturn

from attrs import frozen

from ...fsm import DeclarationError, Refusal
from ...fsm.declared import Declared, Moved
from ...fsm.inputs import FactWatch, drawn
from ...fsm.many import WHO
from ...fsm.parts import Ranges, Rule, combinations
from ...fsm.records import values_of
from ..findings import Finding, FoundError, Json, TraceState
from ..itf import trace_state
from ..liveness import Action
from ..values import fields, plain, shown
from .loading import explained

CRASH = "no exception"


class Move(NamedTuple):
    event: str
    inputs: dict[str, Any]

    def __str__(self) -> str:
        return f"{self.event}({shown(self.inputs)})"

    @property
    def action(self) -> Action:
        return Action(self.event, self.inputs.get(WHO))


def every_move(by_event: dict[str, Ranges]) -> list[Move]:
    return [
        Move(event, inputs)
        for event, among in by_event.items()
        for inputs in combinations(f"the arguments and facts of {event}", among)
    ]


def watched_moves(watch: FactWatch) -> list[Move]:
    """Every move, with inputs that tell `watch` when another fact is asked for."""
    moves = every_move(watch.by_event)
    return [Move(event, watch.watched(event, inputs)) for event, inputs in moves]


class Choice(NamedTuple):
    """A start or a move, in a form that can be sent from a worker."""

    number: int
    drawn: dict[str, Any]  # Values of types, which take the place of their samples.


def chosen_move(declared: Declared, moves: list[Move], choice: Choice) -> Move:
    """A choice counts round `moves`. The number of rounds seeds any fact that the move lacks."""
    seed, number = divmod(choice.number, len(moves))
    event, inputs = moves[number]
    return Move(event, drawn(inputs | choice.drawn, declared.facts, seed))


def chosen_start(declared: Declared, choice: Choice) -> Any:
    """`None` if the record's own validators refuse the drawn values."""
    start = declared.starts[choice.number]
    if not choice.drawn:
        return start
    given = {name: getattr(start, name) for name in (*declared.values, *declared.start)}
    try:
        return declared.new(**given | choice.drawn)
    except (ValueError, AssertionError):
        return None


@frozen(kw_only=True)
class WalkFinding(Finding):
    """`states` has the starting record's fields, and then those after each step."""

    states: tuple[Json, ...]
    traced: tuple[TraceState, ...]  # The same for a trace, in which sets and maps keep their types.
    first: Choice | None  # Which starting record it was, to walk it again.
    choices: tuple[Choice, ...]  # Likewise, the steps, for `chosen_move`.

    def events(self) -> list[str]:
        lines = [f"start: {shown(self.states[0])}"]
        for number, step in enumerate(self.steps, 1):
            before, after = self.states[number - 1], self.states[number]
            changed = {name: value for name, value in after.items() if _differ(value, before[name])}
            line = f"{number}. {Move(step['event'], step.get('with', {}))}"
            if step.get("refused"):
                line += " is refused"
            elif changed:
                line += f" → {shown(changed)}"
            lines.append(line)
        return lines

    def as_json(self) -> Json:
        return super().as_json() | {"states": self.states}

    def trace(self) -> list[TraceState]:
        return list(self.traced)


def _differ(one: Any, other: Any) -> bool:
    return repr(one) != repr(other)  # As `!=` would have it, 1 and True do not.


class Walk:
    """Each method raises `FoundError` if an invariant breaks or the user's code raises."""

    def __init__(
        self,
        declared: Declared,
        start: Any,
        first: Choice | None = None,
        independent: Sequence[Rule] | None = None,
    ) -> None:
        """`independent` has the rules of that kind to check on the way; by default, all of them."""
        if independent is None:
            independent = [rule for rule in declared.rules if rule.kind == "independent"]
        self._independent = independent
        self._declared = declared
        self._first = first
        self._records = [start]
        self._moves: list[Move] = []
        self._refused: list[bool] = []
        self.choices: list[Choice] = []

    @property
    def record(self) -> Any:
        return self._records[-1]

    def run(self) -> list[tuple[Any, Action | None]]:
        """Each record so far, with the step that led to it, unless that was refused."""
        steps = zip(self._moves, self._refused, strict=True)
        actions = [None if is_refused else move.action for move, is_refused in steps]
        return list(zip(self._records, [None, *actions], strict=True))

    def begin(self) -> None:
        """Check the starting record."""
        try:
            rules = [rule for rule in self._declared.rules if rule.kind == "state"]
            broken = [rule for rule in rules if not rule.holds(self.record)]
        except Exception as error:
            self._crash(error)
        if broken:
            if broken[0].test(self.record) is None:
                self.fail(broken, "it returned None; return the condition instead of asserting it")
            self.fail(broken, "it is false of a starting record; `start` can fix a field's value")

    def take(self, move: Move) -> Moved | Refusal:
        before = self.record
        self._moves.append(move)
        self._records.append(before)
        self._refused.append(False)
        try:
            moved = self._declared.move(before, *move)
            if isinstance(moved, Refusal):
                self._refused[-1], broken = True, []
            else:
                self._records[-1] = moved[0]
                broken = self._declared.broken(before, *move, moved[0])
            dependence = None if broken else self._dependence()
        except Exception as error:
            self._crash(error)
        if broken:
            self.fail(broken, f"it is false after {move.event}, which no guard refused")
        if dependence:
            self.fail(*dependence)
        return moved

    def fail(self, rules: list[Rule], got: str) -> NoReturn:
        raise FoundError(self.finding(rules, got))

    def finding(self, rules: list[Rule], got: str, last: Json | None = None) -> Finding:
        also = tuple(rule.name for rule in rules[1:])
        return self._finding(rules[0].name, rules[0].words or rules[0].name, got, also, last)

    def _crash(self, error: Exception) -> NoReturn:
        if isinstance(error, DeclarationError):
            raise error  # A mistake in how the system is written, and no counterexample.
        raise FoundError(self._finding(CRASH, CRASH, explained(error), (), None)) from None

    def _finding(
        self, name: str, expected: str, got: str, also: tuple[str, ...], last: Json | None
    ) -> Finding:
        """`last` is one more line for the tape, for a failure that the steps alone do not show."""
        steps = []
        for move, refused in zip(self._moves, self._refused, strict=True):
            step: Json = {"event": move.event}
            if move.inputs:
                step["with"] = plain(move.inputs)
            if refused:
                step["refused"] = True
            steps.append(step)
        states = tuple(map(fields, self._records))
        tape = [{"start": states[0]}, *steps]
        if last:
            tape.append(last)
        traced = tuple(
            trace_state(move.event, move.inputs, values_of(record))
            for move, record in zip([Move("init", {}), *self._moves], self._records, strict=True)
        )
        return WalkFinding(
            name,
            expected,
            got,
            tuple(steps),
            tape=tuple(tape),
            also=also,
            states=states,
            traced=traced,
            first=self._first,
            choices=tuple(self.choices),
        )

    def _dependence(self) -> tuple[list[Rule], str] | None:
        """Whether the last two steps are of independent machines, and yet their order matters."""
        events = [move.event for move in self._moves[-2:]]
        for rule in self._independent:
            sides = [side(self._declared, rule, event) for event in events]
            if len(sides[-1]) == 2 and not self._refused[-1]:
                return [rule], f"{events[-1]} moves both machines"
            if len(sides) == 2 and sorted(sides) == sorted([[name] for name in rule.machines]):
                record, refused = self._swapped()
                if values_of(record) != values_of(self.record) or refused != self._refused[-2:]:
                    return [rule], self._other_order(record, refused)
        return None

    def _swapped(self) -> tuple[Any, list[bool]]:
        """Where the last two steps lead in the other order, and which of them are refused."""
        record, refused = self._records[-3], []
        for move in reversed(self._moves[-2:]):
            moved = self._declared.move(record, *move)
            refused.append(isinstance(moved, Refusal))
            record = record if isinstance(moved, Refusal) else moved[0]
        return record, refused[::-1]

    def _other_order(self, record: Any, refused: list[bool]) -> str:
        for move, was, now in zip(self._moves[-2:], self._refused[-2:], refused, strict=True):
            if was != now:
                return f"in the other order, {move.event} is {'refused' if now else 'accepted'}"
        ours = fields(self.record)
        differing = {name: value for name, value in fields(record).items() if value != ours[name]}
        return f"the other order ends with {shown(differing)}"


def side(declared: Declared, rule: Rule, event: str) -> list[str]:
    """Which of a rule's two machines have this event."""
    return [table.name for table in declared.movers[event] if table.name in rule.machines]


def walked(declared: Declared, moves: list[Move], first: Choice, choices: Iterable[Choice]) -> Walk:
    """The walk from this start through these of `moves`."""
    walk = Walk(declared, chosen_start(declared, first), first)
    walk.begin()
    for choice in choices:
        walk.choices.append(choice)
        walk.take(chosen_move(declared, moves, choice))
    return walk
