"""The ways in which a failing sequence on the memory can be made simpler."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from attrs import evolve

from ....models.errors import InvalidInput
from ....models.states import Invariant
from ....tapes.lines import parse_line
from ...findings import Finding, Json
from ...shrinking import shrink, with_fewer
from .differential import replay
from .oracle import STORE_WIDE

_REF_LISTS = "sources members derived_from quotes evidence counterevidence refs".split()


def shrink_steps(finding: Finding, backend: str) -> Finding:
    """No single step of the result can be removed."""

    def fails_alike(full_checks: float, steps: list[Json]) -> Finding | None:
        found = replay(steps, backend, full_checks)
        # A crash can come from an argument that shrinking made malformed; that is another failure.
        return found if found and _crashed(found) == _crashed(finding) else None

    # The short checks are quicker, and the full ones then stop at the very step that goes wrong.
    smallest = finding
    for fails in (partial(fails_alike, 0), partial(fails_alike, 1)):
        if again := fails(list(smallest.steps)):
            smallest = _thinned(again, fails)
            smallest = shrink(smallest, lambda each: _simpler(list(each.steps)), fails)
    # Leaving out `scope` was tried on every step, so a second scope is part of the cause.
    lines = [*smallest.steps, smallest.probe] if smallest.probe else smallest.steps
    if len({line.get("scope") for line in lines if line["op"] not in STORE_WIDE}) > 1:
        return evolve(smallest, invariant=Invariant.ISOLATION)
    return smallest


def _thinned(finding: Finding, fails: Callable[[list[Json]], Finding | None]) -> Finding:
    """A first pass for a long run. Going backwards, it need not start again after each success."""
    size = len(finding.steps)
    while size := size // 2:
        for start in reversed(range(0, len(finding.steps), size)):
            if start < len(finding.steps):
                finding = fails([*finding.steps[:start], *finding.steps[start + size :]]) or finding
    # Most arguments have no part in a failure, and can go in one pass too.
    for place in range(len(finding.steps)):
        for key in finding.steps[place] if place < len(finding.steps) else ():
            steps = list(finding.steps)
            if place < len(steps) and _can_go(key, steps[place]):
                steps[place] = {name: kept for name, kept in steps[place].items() if name != key}
                finding = (_is_whole(steps[place]) and fails(steps)) or finding
    return finding


def _can_go(key: str, step: Json) -> bool:
    if key in ("op", "id", "new_id") or "malformed" in step:
        return False
    return not (key == "kind" and "derived_from" in step)  # Only an inference may have sources.


def _crashed(finding: Finding) -> bool:
    return finding.expected == "no exception"


def _simpler(steps: list[Json]) -> Iterator[list[Json]]:
    yield from with_fewer(steps)
    if any("malformed" in step for step in steps):
        return  # Made plainer, it might be well formed.
    for n, step in enumerate(steps):
        for plainer in filter(_is_whole, _plainer(step)):
            yield [*steps[:n], plainer, *steps[n + 1 :]]
    if any("scope" in step for step in steps):
        yield [{key: step[key] for key in step if key != "scope"} for step in steps]
    # An update's id is its place in the ledger, so those after one that goes must move up.
    for n, step in enumerate(steps):
        if "ledger" in step:
            yield steps[:n] + _moved_up(steps[n + 1 :])
    # Let another record play the part of the one that a step makes or changes.
    ids = list(dict.fromkeys(step["id"] for step in steps if "id" in step))
    for n, step in enumerate(steps):
        if "id" in step:
            yield from (steps[:n] + _renamed(steps[n + 1 :], step["id"], other) for other in ids)


def _plainer(step: Json) -> Iterator[Json]:
    """The step without one argument, with a list cut to one item, or with bare ids for refs."""
    for key, value in step.items():
        if _can_go(key, step):
            yield {name: kept for name, kept in step.items() if name != key}
        if key in (*_REF_LISTS, "uses") and isinstance(value, list) and len(value) > 1:
            yield from (step | {key: [one]} for one in value)
        if key in _REF_LISTS and any(isinstance(ref, list) for ref in value):
            yield step | {key: [ref[0] if isinstance(ref, list) else ref for ref in value]}
        if key == "thresholds":
            yield from (step | {key: {n: v for n, v in value.items() if n != x}} for x in value)
        if key in ("a", "b", "by") and isinstance(value, list):
            yield step | {key: value[0]}


def _is_whole(step: Json) -> bool:
    try:
        parse_line(step)
    except InvalidInput:
        return False
    return True


def _renamed(value: Any, old: str, new: str) -> Any:
    """Later steps name `new` for `old`; when they are the same, one version earlier."""
    if isinstance(value, dict):
        return {key: _renamed(part, old, new) for key, part in value.items()}
    if isinstance(value, list):
        if len(value) == 2 and value[0] == old and isinstance(value[1], int):
            return [new, max(1, value[1] - 1) if old == new else value[1]]
        return [_renamed(part, old, new) for part in value]
    return new if value == old else value


def _moved_up(value: Any) -> Any:
    """Each id of a ledger's update becomes that of the update before it."""
    if isinstance(value, dict):
        return {key: _moved_up(part) for key, part in value.items()}
    if isinstance(value, list):
        return [_moved_up(part) for part in value]
    if isinstance(value, str) and (id := re.fullmatch("(.+~)([0-9]{19})", value)):
        return f"{id[1]}{max(1, int(id[2]) - 1):019}"
    return value
