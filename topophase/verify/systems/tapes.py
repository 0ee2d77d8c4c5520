"""Tapes for a user's system: a starting record, then events."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO, Any, NamedTuple

from ...fsm import Refusal
from ...fsm.declared import Declared
from ...fsm.inputs import FactWatch, Required
from ...fsm.parts import Rule, by_field_name
from ...fsm.records import distinct
from ...models import arguments as check
from ...models.errors import InvalidInput, at, unknown
from ...tapes.matching import Mismatch, mismatch
from ...tapes.runner import PlayLine, TapeRunner, steps_in
from ..findings import Finding, FoundError, Json
from ..liveness import Action, Seen, is_counterexample
from ..restoring import annotations_of, typed
from ..values import fields, plain, shown
from .chance import unrepeatable
from .loading import explained
from .search import Search
from .walk import CRASH, Move, Walk, watched_moves

# The kinds of line, each with the other keys that it may have.
_KEYS = {"start": ["#"], "event": ["with", "expect", "refused", "#"], "check": ["loop", "#"]}


class Line(NamedTuple):
    place: str
    source: Json


class EventTapes(TapeRunner[Line]):
    """The format, which a `System` and a `Live` share."""

    def read(self, file: IO[bytes], name: str) -> list[Line]:
        lines: list[Line] = []
        for place, value in steps_in(file, name):
            with at(place):
                _check_keys(value, is_first=not lines)
            lines.append(Line(place, value))
        if not lines:
            raise InvalidInput(f"{name}: the tape has no lines")
        return lines

    def mismatch_of(self, finding: Finding) -> Mismatch:
        return Mismatch(f"{finding.invariant} to hold", finding.got)


class SystemTapes(EventTapes):
    def __init__(self, declared: Declared) -> None:
        self._declared = declared

    @contextmanager
    def playing(self) -> Iterator[PlayLine[Line]]:
        declared = self._declared
        walk = Walk(declared, None)  # The first line replaces it.

        def play(line: Line) -> tuple[object, Mismatch | None]:
            nonlocal walk
            wrong = None
            try:
                if "start" in line.source:
                    walk = self.walk_from(_start(declared, line.source["start"]))
                    walk.begin()
                elif "event" in line.source:
                    wrong = _event(declared, walk, line.source)
                else:
                    wrong = _check(declared, walk, line.source)
            except FoundError as found:
                wrong = self.mismatch_of(found.finding)
            return fields(walk.record), wrong

        yield play

    def walk_from(self, record: Any) -> Walk:
        return Walk(self._declared, record)


def _check_keys(line: object, is_first: bool) -> None:
    keys = line.keys() if isinstance(line, dict) else set()
    kind = next((kind for kind in _KEYS if kind in keys), None)
    if kind is None or (is_first and kind != "start"):
        raise InvalidInput('expected {"start": {...}}, and then {"event": ...}')
    if strangers := keys - {kind, *_KEYS[kind]}:
        raise unknown("key", min(strangers), _KEYS[kind])


def rule_to_check(rules: Sequence[Rule], line: Json, steps: int) -> tuple[Rule, int | None]:
    """The rule that a `check` line names, and its `loop`. `steps` have been played before it."""
    by_name, name = {rule.name: rule for rule in rules}, check.text("check", line["check"])
    if name not in by_name:
        raise unknown("invariant", name, list(by_name))
    if "loop" not in line:
        return by_name[name], None
    if not by_name[name].is_liveness:
        raise InvalidInput("only `eventually` and `leads_to` can be checked with a loop")
    if type(line["loop"]) is not int or not 0 <= line["loop"] <= steps:
        raise InvalidInput(
            f"loop must be a number of steps from 0 to {steps}, not {line['loop']!r}"
        )
    return by_name[name], line["loop"]


def endless(rule: Rule, loop: int) -> Mismatch:
    repeated = f"the last {loop} steps" if loop > 1 else "the last step"
    got = f"{repeated} can repeat for ever without it" if loop else "the run ends without it"
    return Mismatch(f"{rule.name} to hold", got)


def _field(declared: Declared, name: str, written: Any) -> Any:
    table = next((table for table in declared.tables if table.name == name), None)
    states = table.states if table else ()
    if table and table.count:
        with at(name):
            is_list = isinstance(written, list)
            return tuple(typed(each, states) for each in written) if is_list else written
    used = distinct(getattr(record, name) for record in declared.starts)
    examples = [*states, *used, *declared.values.get(name, ())]
    with at(name):
        return typed(written, examples, annotations_of(declared.record).get(name))


def _start(declared: Declared, written: object) -> Any:
    given = {}
    for name, value in by_field_name(check.json_object("start", written), declared.fields).items():
        if name not in declared.fields:
            raise unknown("field", name, list(declared.fields))
        given[name] = _field(declared, name, value)
    try:
        record = declared.new(**given)
    except Exception as error:
        raise InvalidInput(f"this is no starting record: {explained(error)}") from None
    for table in declared.tables:
        if table.count:
            table.require_states(record)
    return record


def _event(declared: Declared, walk: Walk, line: Json) -> Mismatch | None:
    event = check.text("event", line["event"])
    listed = declared.facts | declared.arguments.get(event, {})
    written = check.json_object("with", line.get("with", {}))
    inputs = {}
    for name, value in written.items():
        with at(name):
            inputs[name] = typed(value, listed.get(name, ()))
    declared.require_call(walk.record, event, inputs)
    with Required(inputs) as watched:
        moved = walk.take(Move(event, watched))
    refused = line.get("refused", False)
    if not isinstance(moved, Refusal):
        if refused:
            return Mismatch("a refusal", f"success: {shown(fields(walk.record))}")
    elif refused is not True and refused not in moved.guards:
        return Mismatch(f"a refusal by {refused}" if refused else "success", str(moved))
    return mismatch(_expected(declared, walk.record, line.get("expect", {})), fields(walk.record))


def _expected(declared: Declared, record: Any, written: Any) -> Any:
    """A value that is right is written as the record's is, so that "9.0" matches "9.00"."""
    if not isinstance(written, dict):
        return written
    expected = dict(written)
    for name in written.keys() & declared.fields.keys():
        with suppress(InvalidInput):
            actual = getattr(record, name)
            if (
                not isinstance(actual, int | str)
                and _field(declared, name, written[name]) == actual
            ):
                expected[name] = plain(actual)
    return expected


def _check(declared: Declared, walk: Walk, line: Json) -> Mismatch | None:
    rule, loop = rule_to_check(declared.rules, line, len(walk.run()) - 1)
    if loop is not None:
        run = [_seen(declared, record, action) for record, action in walk.run()]
        try:
            is_broken = is_counterexample(rule, run, loop, declared.fair.__contains__)
        except Exception as error:
            return Mismatch(f"{CRASH} to hold", explained(error))
        return endless(rule, loop) if is_broken else None
    search = Search(declared, start=walk.record)
    search.unrepeatable = unrepeatable(search)
    if search.judge(rule) or search.holds_of_samples(rule):
        return None
    failure = search.failures.get(rule.name)
    return Mismatch(f"{rule.name} to hold from here", failure.got if failure else "no verdict")


def _seen(declared: Declared, record: Any, action: Action | None) -> Seen:
    def is_refused(move: Move) -> bool:
        try:
            return isinstance(declared.move(record, *move), Refusal)
        except Exception:  # As in the search, a step that raises is not known to be impossible.
            return False

    def possible() -> set[Action]:
        watch = FactWatch(declared.inputs, declared.facts)
        while True:
            found = {move.action for move in watched_moves(watch) if not is_refused(move)}
            if not watch.learn():
                return found

    return Seen(declared.key(record), action, lambda rule: rule.holds(record), possible)
