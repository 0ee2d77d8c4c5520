"""Everything that a review page is made from."""

from attrs import field, frozen

from ...findings import Json
from ...verdicts import Verdict
from ..change import Change
from .driving.exploring import Graph


@frozen
class Evidence:
    spec: Json
    checked: Json  # What `check --json` gives.
    fuzzed: Json  # What `fuzz --json` gives.
    depends_on: dict[str, list[str]]  # For each invariant, the guards that it needs.
    warnings: list[str]
    old: Json | None = None  # The spec that `changes` are counted from.
    changes: tuple[Change, ...] = ()
    how_compared: list[str] = field(factory=list)  # What was run, proved and left out.
    graph: Graph | None = None  # What a reviewer can drive.
    tapes: dict[str, list[Json]] = field(factory=dict)  # Of counterexamples, by first invariant.
    replay_options: list[str] = field(factory=list)  # What `topophase run` needs besides a tape.

    @property
    def results(self) -> dict[str, Json]:
        """By invariant, what the check gave. The fuzzer ran later, and may have broken more."""
        results = dict(self.checked["invariants"])
        failure = self.fuzzed["failure"]
        for name in failure["invariants"] if failure else ():
            if not results.get(name, {}).get("counterexample"):
                results[name] = {"verdict": Verdict.VIOLATED, "counterexample": failure}
        return results

    def fuzz_count(self, count: int) -> int | None:
        """`None` if the fuzzer found a failure: a run that ended early covers little."""
        return None if self.fuzzed["failure"] else count
