"""What a check came to, whatever was checked."""

from attrs import field, frozen

from .campaign import Report
from .findings import Finding, Json
from .verdicts import Verdict


@frozen(kw_only=True)
class CheckResult:
    """A subclass adds the evidence that is particular to its checkers."""

    verdicts: dict[str, Verdict]  # By invariant.
    failures: dict[str, Finding]  # By invariant. One counterexample may break several.
    warnings: list[str]
    states: int  # How many the search reached.
    reached_pairs: list[str]  # The states that the first two machines were in together.
    sample: Report  # The short fuzz that goes with every check.
    seconds: float
    # The callbacks that were not run, and whether the user has vouched for each.
    skipped: dict[str, bool] = field(factory=dict)
    notes: list[str] = field(factory=list)  # What else was tried or left out. None is a fault.
    needed_for_proofs: str | None = None  # What is missing, if nothing of this kind can be proved.

    def findings(self) -> list[Finding]:
        """Each counterexample once."""
        return list({id(finding): finding for finding in self.failures.values()}.values())

    def weaker_than(self, required: Verdict) -> list[str]:
        return [name for name, verdict in self.verdicts.items() if not verdict.reaches(required)]

    def as_json(self) -> Json:
        return {
            "states": self.states,
            "seconds": round(self.seconds, 3),
            "sampled_steps": self.sample.steps,
            "reached_pairs": self.reached_pairs,
            "invariants": {name: self._invariant_as_json(name) for name in self.verdicts},
        }

    def _invariant_as_json(self, name: str) -> Json:
        failure = self.failures.get(name)
        return {
            "verdict": self.verdicts[name],
            "counterexample": failure.as_json() if failure else None,
        }
