"""Tapes for a user's system: a starting record, then events."""

from collections.abc import Iterator
from typing import IO, Any

from ...files.json_rows import json_lines
from ...fsm import Refusal
from ...fsm.declared import Declared
from ...models import arguments as check
from ...models.errors import InvalidInput, unknown
from ...tapes.matching import Mismatch, Played, mismatch
from ..findings import FoundError, Json
from ..values import fields, restored, shown
from .loading import explained
from .search import Search
from .walk import Move, Walk

_KEYS = {"start": ["#"], "event": ["with", "expect", "refused", "#"], "check": ["#"]}


def read(file: IO[bytes], name: str) -> list[tuple[str, Json]]:
    lines: list[tuple[str, Json]] = []
    for place, line in json_lines(file, name):
        if isinstance(line, dict) and line.keys() == {"#"}:
            continue
        kind = next((key for key in _KEYS if isinstance(line, dict) and key in line), None)
        if kind is None or (kind != "start" and not lines):
            raise InvalidInput(f'{place}: expected {{"start": {{...}}}}, and then {{"event": ...}}')
        for key in line.keys() - {kind, *_KEYS[kind]}:
            raise InvalidInput(f"{place}: {unknown('key', key, _KEYS[kind])}")
        lines.append((place, line))
    if not lines:
        raise InvalidInput(f"{name}: the tape has no lines")
    return lines


def play(declared: Declared, lines: list[tuple[str, Json]]) -> Iterator[Played]:
    """Stops after the first line that fails."""
    walk = Walk(declared, None)
    for place, line in lines:
        wrong = None
        try:
            if "start" in line:
                walk = Walk(declared, _start(declared, line["start"]))
                walk.begin()
            elif "event" in line:
                wrong = _event(declared, walk, line)
            else:
                wrong = _check(declared, walk, check.text("check", line["check"]))
        except FoundError as found:
            wrong = Mismatch(f"{found.finding.invariant} to hold", found.finding.got)
        except InvalidInput as error:
            raise InvalidInput(f"{place}: {error}") from None
        yield place, line, fields(walk.record), wrong
        if wrong:
            return


def _start(declared: Declared, written: object) -> Any:
    states = {table.name: table.states for table in declared.tables}
    given = {}
    for name, value in check.json_object("start", written).items():
        if name not in declared.fields:
            raise unknown("field", name, list(declared.fields))
        used = dict.fromkeys(getattr(record, name) for record in declared.starts)
        given[name] = restored(
            value, [*states.get(name, ()), *used, *declared.values.get(name, ())]
        )
    try:
        return declared.new(**given)
    except Exception as error:
        raise InvalidInput(f"this is no starting record: {explained(error)}") from None


def _event(declared: Declared, walk: Walk, line: Json) -> Mismatch | None:
    event = check.text("event", line["event"])
    listed = declared.facts | declared.arguments.get(event, {})
    written = check.json_object("with", line.get("with", {}))
    inputs = {name: restored(value, listed.get(name, ())) for name, value in written.items()}
    declared.require_call(walk.record, event, inputs)
    moved, refused = walk.take(Move(event, inputs)), line.get("refused", False)
    if not isinstance(moved, Refusal):
        if refused:
            return Mismatch("a refusal", f"success: {shown(fields(walk.record))}")
    elif refused is not True and refused not in moved.guards:
        return Mismatch(f"a refusal by {refused}" if refused else "success", str(moved))
    return mismatch(line.get("expect", {}), fields(walk.record))


def _check(declared: Declared, walk: Walk, name: str) -> Mismatch | None:
    rules = {rule.name: rule for rule in declared.rules}
    if name not in rules:
        raise unknown("invariant", name, list(rules))
    search = Search(declared, start=walk.record)
    if search.judge(rules[name]):
        return None
    failure = search.failures.get(name)
    return Mismatch(f"{name} to hold from here", failure.got if failure else "no verdict")
