"""A counterexample: told as a story, and kept as a tape."""

import json
from typing import Any

from attrs import frozen

Json = dict[str, Any]
_RUNNER_KEYS = {"op", "expect", "shows", "hides", "refused", "fault", "scope"}


@frozen
class Finding:
    """`steps` lead to the failure, which the last of them or else the read `probe` shows."""

    invariant: str
    expected: str
    got: str
    steps: tuple[Json, ...]
    probe: Json | None = None
    tape: tuple[Json, ...] = ()
    also: tuple[str, ...] = ()

    @property
    def invariants(self) -> tuple[str, ...]:
        return self.invariant, *self.also

    def events(self) -> list[str]:
        lines = [f"{number}. {told(step)}" for number, step in enumerate(self.steps, 1)]
        return [*lines, f"then {told(self.probe)}"] if self.probe else lines

    def story(self) -> list[str]:
        return [*self.events(), f"expected {self.expected}", f"got      {self.got}"]

    def as_json(self) -> Json:
        said = {"expected": self.expected, "got": self.got, "story": self.story()}
        return {"invariants": self.invariants, "steps": self.steps, "probe": self.probe, **said}

    def tape_text(self) -> str:
        depth = 0
        for line in self.tape:
            change = {"batch": 1, "commit": -1, "rollback": -1, "restart": -depth}
            depth += change.get(line["op"], 0)
        lines = [{"#": f"Breaks {self.invariant}."}, *self.tape, *[{"op": "rollback"}] * depth]
        return "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)


class FoundError(AssertionError):
    def __init__(self, finding: Finding) -> None:
        super().__init__(finding)
        self.finding = finding

    def __str__(self) -> str:
        return "\n  ".join([f"{self.finding.invariant} is broken by:", *self.finding.story()])


def told(step: Json) -> str:
    """A step as the Python call that it stands for."""
    arguments = ", ".join(f"{k}={v!r}" for k, v in step.items() if k not in _RUNNER_KEYS)
    scope = f"scope({step['scope']!r})." if "scope" in step else ""
    return f"{scope}{step['op']}({arguments})" + (", with a storage fault" * ("fault" in step))
