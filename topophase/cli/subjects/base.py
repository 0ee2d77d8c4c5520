"""What `check`, `fuzz` and `spec` need of the thing that they are about."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ...verify.findings import Json

if TYPE_CHECKING:  # These load Hypothesis, which `topophase run` has no need of.
    from ...verify.campaign import Target
    from ...verify.results import CheckResult
    from ...verify.review.comparison import Side
    from ...verify.review.runnable import Runnable
    from ...verify.tally import Tally


class Subject(ABC):
    name: str
    # How long to fuzz when the user does not say: under `fuzz`, and for a report.
    fuzz_seconds: float
    report_seconds: float

    @cached_property
    def spec(self) -> Json:
        return self.generate_spec()

    @property
    def heading(self) -> str:
        return f"{self.name} (spec {self.spec['digest']})"

    @property
    def identity(self) -> Json:
        """What every JSON result about it begins with."""
        return {"system": self.name, "digest": self.spec["digest"]}

    @abstractmethod
    def check(self, deep: bool, workers: int) -> "CheckResult": ...

    @abstractmethod
    def show_check(self, result: Any) -> None:
        """Print the verdicts that `check` gave, and what they rest on."""

    @abstractmethod
    def fuzz_target(self, backend: str | None = None) -> "Target": ...

    @abstractmethod
    def show_coverage(self, tally: "Tally") -> None:
        """Print what a fuzz run exercised, and what it never did."""

    @abstractmethod
    def replay_options(self, backend: str | None = None) -> list[str]:
        """What `topophase run` needs, besides the tape, to replay a failure."""

    @abstractmethod
    def generate_spec(self) -> Json: ...

    @abstractmethod
    def written_spec(self) -> Json:
        """The reviewed spec, from where it is kept by default."""

    @abstractmethod
    def side(self) -> "Side":
        """It as one side of a diff."""

    @abstractmethod
    def runnable(self) -> "Runnable":
        """It as the report drives it."""

    @abstractmethod
    def guards_behind(self) -> dict[str, list[str]]:
        """For each invariant, the guards that it depends on."""
