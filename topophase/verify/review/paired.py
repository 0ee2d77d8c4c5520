"""Asks the solver whether two versions of a system can ever disagree. It needs the `prove` extra.

The two records are put side by side in one, and each step runs both versions. "No step is newly
permitted" is then an invariant of that pair, and is proved or broken as any other invariant is.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import z3
from attrs import frozen

from ...fsm import Refusal, source
from ...fsm.declared import Declared
from ...fsm.inputs import FactWatch
from ...fsm.parts import Ranges, Rule
from ...fsm.reach import Reach
from ..systems.packed.layout import CannotPackError
from ..systems.proofs.attempt import STATES_FOR_GUESSES, fit, marks_of, until_done, uses_a_flag
from ..systems.proofs.induction import Induction
from ..systems.proofs.model import Call, Model, Truth, with_holes
from ..systems.proofs.shapes import Shape
from ..systems.proofs.solving import OutOfTimeError, Solver, UndecidedError
from ..systems.proofs.starting import starter
from ..systems.proofs.unrolling import Unrolling, breaking, in_trouble
from ..systems.proving import USUAL_EFFORT
from ..systems.walk import Move
from ..values import fields
from .change import Kind
from .lockstep import Divergence, Pair, Versions
from .runnable import RunnableSystem, own_value
from .tried import Tried

# Each rule is named for the kind of change that it rules out.
_RULES: dict[Kind, Rule] = {
    "permitted": Rule("permitted", "step", ""),
    "refused": Rule("refused", "step", ""),
    "redirected": Rule("redirected", "state", ""),
    "data": Rule("data", "state", ""),
}


@frozen
class _Both:
    old: Any
    new: Any


class PairedProof:
    def __init__(self, old: RunnableSystem, new: RunnableSystem, tried: Tried) -> None:
        self._versions, self._tried = Versions(old, new), tried
        self._declared = old.declared, new.declared
        self._solver = Solver(USUAL_EFFORT.seconds / 5)
        self._model = _PairModel(*self._declared, tried, self._solver)
        self.ruled_out: set[Kind] = set()
        self.divergences: list[Divergence] = []  # Each was taken for real, on both versions.
        self.obstacle = "it found no proof, and no difference in a few steps"

    def prove(self, reached: Sequence[Pair]) -> None:
        """`reached` has pairs that a search found, from which helping facts are guessed."""
        if any(map(uses_a_flag, self._declared)):
            self.obstacle = "CrossHair gives wrong answers about an `enum.Flag`"
            return
        if any(map(_imports_as_it_runs, self._declared)):
            self.obstacle = "a function imports as it runs, which would mix the two versions"
            return
        some = reached[:: 1 + len(reached) // STATES_FOR_GUESSES]
        records = [_Both(pair.old.state, pair.new.state) for pair in some]
        self._solver.allow(USUAL_EFFORT.seconds)
        try:
            until_done(partial(self._prove, records))
        except OutOfTimeError:
            self.obstacle = f"it had not finished after {USUAL_EFFORT.seconds} s"
        except (CannotPackError, UndecidedError):
            self.obstacle = "it cannot follow this code"

    def _prove(self, records: list[_Both]) -> None:
        marks = sorted({mark for each in self._declared for mark in marks_of(each)})
        induction = Induction(self._model, self._solver, marks)
        if obstacle := induction.run(records):
            step = obstacle.path.call.event or "the start"
            self.obstacle = f"{step} {obstacle.path.trouble or 'could not be decided'}"
        else:
            self.ruled_out = {kind for kind, rule in _RULES.items() if rule in induction.rules}

    def look_for(self, kinds: set[Kind]) -> None:
        """Have the solver choose a few steps, and all their values, that show these kinds."""
        self._solver.allow(USUAL_EFFORT.seconds / 2)
        if not any(map(_imports_as_it_runs, self._declared)):
            with suppress(CannotPackError, UndecidedError):
                until_done(partial(self._look_for, kinds))

    def _look_for(self, kinds: set[Kind]) -> None:
        unrolling = Unrolling(self._model, self._solver, [_RULES["permitted"], _RULES["refused"]])
        for _ in range(USUAL_EFFORT.steps + 1):
            left = kinds - {each.kind for each in self.divergences}
            if not left or not unrolling.deepen():
                return
            targets: list[Any] = [
                partial(breaking, unrolling, _RULES[k]) for k in _RULES if k in left
            ]
            for target in [*targets, in_trouble]:
                for moves in unrolling.ways_to(target):
                    if found := list(self._replayed(moves)):
                        self.divergences += found
                        break

    def _replayed(self, moves: list[Move]) -> Iterator[Divergence]:
        versions, tried = self._versions, self._tried
        run: list[Pair] = []
        for move in moves:
            before = run[-1] if run else None
            among = tried.facts | tried.events[move.event] if before else tried.fields[0]
            if not fit(move.inputs, among):
                return
            if before:
                given = {name: (move.inputs[name],) for name in tried.facts if name in move.inputs}
                step = next(versions.take(before, [move], tried.facts | given))
            else:
                (step,) = versions.starts([move.inputs])
            run.append(step)
            had_come_apart = before is not None and any(versions.apart(before))
            for kind in versions.differences(before, step):
                yield Divergence(kind, list(run), had_come_apart)
            if not versions.can_go_on(before, step):
                return


def _imports_as_it_runs(declared: Declared) -> bool:
    functions = Reach(declared.code(), declared.classes).functions
    return any(source.names_in(function).imports for function in functions)


class _PairModel(Model):
    def __init__(self, old: Declared, new: Declared, tried: Tried, solver: Solver) -> None:
        self._declared, self._tried = (old, new), tried
        by_event = {}
        for event, arguments in tried.events.items():
            read = {*old.inputs.get(event, ()), *new.inputs.get(event, ())}
            by_event[event] = arguments | {n: v for n, v in tried.facts.items() if n in read}
        watch = FactWatch(by_event, tried.facts)
        super().__init__(list(_RULES.values()), watch, {"old", "new"}, solver)

    def _open_where_needed(self, shape: Shape) -> None:
        """Every whole number is a hole from the start."""

    def _starts(self) -> Iterator[tuple[Call, Ranges]]:
        for among in self._tried.fields:
            yield from ((Call(None, given), among) for given in with_holes(among))

    def _moves(self, before: Shape) -> Iterator[tuple[Call, Ranges]]:
        both = before.filled(dict.fromkeys(before.holes, 0))
        for event, among in self._watch.by_event.items():
            for given in with_holes(among):
                sides = zip(self._declared, (both.old, both.new), strict=True)
                if any(_has_edge(declared, record, event, given) for declared, record in sides):
                    yield Call(event, given), among

    def _prepared(self, before: Any, call: Call, numbers: Mapping[str, Any]) -> Callable[[], Any]:
        sides = []
        for declared, side in zip(self._declared, ("old", "new"), strict=True):
            listed = declared.values | declared.facts | declared.arguments.get(call.event or "", {})
            own = {n: own_value(v, listed.get(n, ())) for n, v in call.given.items()}
            given = Call(call.event, own).filled(numbers)
            if call.event:
                inputs = self._watch.watched(call.event, given)
                sides.append(partial(_step, declared, getattr(before, side), call.event, inputs))
            else:
                given = {name: given[name] for name in given if name in declared.fields}
                unknown = [name for name in call.unknown if name in given]
                sides.append(partial(starter(declared, given, unknown)))
        return partial(_step_both, before, *sides) if call.event else partial(_start_both, *sides)

    def truth(self, shape: Shape, rule: Rule) -> Truth:
        """That the machines' states, or the other fields, are the same in both records."""
        # With each hole's name in its place, two fields look alike if only their numbers differ.
        both = shape.filled({hole: hole.partition(".")[2] for hole in shape.holes})
        old, new = fields(both.old), fields(both.new)
        machines = {table.name for declared in self._declared for table in declared.tables}
        shared = old.keys() & new.keys()
        names = shared & machines if rule.name == "redirected" else shared - machines
        same = [z3.BoolVal(all(old[name] == new[name] for name in names))]
        for hole in shape.holes:
            side, _, place = hole.partition(".")
            if side == "old" and place.replace("[", ".").partition(".")[0] in names:
                same.append(z3.Int(hole) == z3.Int(f"new.{place}"))
        return Truth(z3.And(same), z3.And(same))


def _has_edge(declared: Declared, record: Any, event: str, given: dict[str, Any]) -> bool:
    """Without one, the event is refused before any of the user's code runs."""
    tables = declared.movers.get(event)
    return tables is not None and all(
        (not table.count or given["who"] < table.count) and table.has_edge(record, event, given)
        for table in tables[:1]
    )


def _step(declared: Declared, record: Any, event: str, inputs: dict[str, Any]) -> Any:
    """The record after it, and whether it breaks an invariant. `None` if a guard refuses it."""
    if not _has_edge(declared, record, event, inputs):
        return None
    moved = declared.move(record, event, inputs)
    if isinstance(moved, Refusal):
        return None
    return moved[0], bool(declared.broken(record, event, inputs, moved[0]))


def _step_both(before: _Both, old: Callable[[], Any], new: Callable[[], Any]) -> Any:
    """The same judgement as that of `Versions.differences`, in a form that can be traced."""
    was, now = old(), new()
    if was is None and now is None:
        return None
    if was is None or now is None:
        return before, ["permitted" if was is None else "refused"]
    if was[1] != now[1]:
        return before, ["permitted" if was[1] else "refused"]
    return None if now[1] else (_Both(was[0], now[0]), [])


def _start_both(old: Callable[[], Any], new: Callable[[], Any]) -> Any:
    was, now = old(), new()
    if (was is None) != (now is None):
        raise ValueError("only one of the two versions has this starting record")
    return None if now is None else (_Both(was, now), [])
