"""A counterexample: told as a story, and kept as a tape or a trace."""

import json
from typing import Any, NamedTuple

from attrs import field, frozen

Json = dict[str, Any]


class TraceState(NamedTuple):
    """The values of all variables, after this action was taken with these arguments.

    Both are in the Informal Trace Format, as `itf.trace_state` makes them.
    """

    action: str
    arguments: Json
    values: Json


@frozen
class Finding:
    """`steps` lead to the failure, which the last of them or else the read `probe` shows.

    What a step is depends on what was checked, so a finding with steps is of a subclass.
    """

    invariant: str
    expected: str
    got: str
    steps: tuple[Json, ...]
    probe: Json | None = None
    tape: tuple[Json, ...] = ()  # Empty if the failure cannot be replayed.
    also: tuple[str, ...] = ()  # Other invariants that the same step broke.
    # Of a run that never reaches its goal: how many of the last steps repeat, or 0 if it ends.
    loop: int | None = None
    is_on_file: bool = field(default=False, kw_only=True)  # It may not show on a store in RAM.

    @property
    def invariants(self) -> tuple[str, ...]:
        return self.invariant, *self.also

    def events(self) -> list[str]:
        """A line for each step."""
        return []

    def trace(self) -> list[TraceState]:
        """The state at the start, and after each step."""
        return []

    def tape_lines(self) -> list[Json]:
        return list(self.tape)

    def story(self) -> list[str]:
        events = self.events()
        if self.loop:
            events.insert(-self.loop, "and then, again and again:")
        return [*events, f"expected {self.expected}", f"got      {self.got}"]

    def tape_text(self) -> str:
        lines = [{"#": f"Breaks {self.invariant}."}, *self.tape_lines()]
        return "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)

    def as_json(self) -> Json:
        return {
            "invariants": self.invariants,
            "steps": self.steps,
            "probe": self.probe,
            "expected": self.expected,
            "got": self.got,
            "story": self.story(),
            **({} if self.loop is None else {"loop": self.loop}),
        }


class FoundError(AssertionError):
    """Ends a run at its first failure. As an assertion, it also fails a test with the story."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding)
        self.finding = finding

    def __str__(self) -> str:
        return "\n  ".join([f"{self.finding.invariant} is broken by:", *self.finding.story()])
