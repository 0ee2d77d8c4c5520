"""The lines of a tape, as text. The script only joins them, so that no number is rounded."""

import json
from collections.abc import Iterable
from typing import Any, Protocol, runtime_checkable

from ....findings import Json
from ....values import plain
from ...runnable import Result, Runnable


@runtime_checkable
class OwnFormat(Protocol):
    """A `Runnable` whose tapes are not of starts and events: the memory core."""

    universe: str  # What there is to drive, in words.

    def tape_lines(self, result: Result) -> list[Json]:
        """For a start or a step. A step's last line is one that can `expect` the fields."""


def as_text(value: Any) -> str:
    """JSON, with escapes for what a page or a clipboard might not keep, such as U+2028."""
    text = json.dumps(value, ensure_ascii=False)
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() else json.dumps(each)[1:-1] for each in text)


def tape_text(lines: Iterable[Json]) -> str:
    return "".join(as_text(line) + "\n" for line in lines)


def start_text(runnable: Runnable, start: Result) -> str:
    if isinstance(runnable, OwnFormat):
        return tape_text(runnable.tape_lines(start))
    return tape_text([{"start": plain(start.move.inputs)}])


def step_text(runnable: Runnable, step: Result) -> str:
    """It lacks the last closing brace. The script adds `expect`, from the state that follows."""
    lines = runnable.tape_lines(step) if isinstance(runnable, OwnFormat) else [step.tape_line()]
    return tape_text(lines).removesuffix("}\n")


def expectation(name: str, value: Any) -> str | None:
    """One entry of `expect`. `None` for a value that shows an address, which no other run has."""
    text = f"{as_text(name)}: {as_text(value)}"
    return None if " at 0x" in text else text
