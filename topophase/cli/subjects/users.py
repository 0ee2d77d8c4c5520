"""What the commands do alike for a user's `System`, `Live` and bare class."""

from abc import abstractmethod
from contextlib import nullcontext

import click

from ...verify.campaign import Target
from ...verify.findings import Json
from ...verify.review import files
from ...verify.review.comparison import Side
from ...verify.review.runnable import Context, Runnable
from ...verify.systems.check import SystemResult
from ...verify.tally import Tally
from .. import output, tables
from ..output import QUIET, many, say
from .base import Subject

_FUZZED = ("state", "step", "independent")


class UsersSubject(Subject):
    fuzz_seconds = 5
    report_seconds = 2

    @abstractmethod
    def target(self) -> Target: ...

    @abstractmethod
    def runnable(self, imports: Context = nullcontext) -> Runnable: ...

    def proofs(self) -> Json | None:
        """The verdicts and helping facts, where there is something that could be proved."""
        return None

    def side(self, imports: Context = nullcontext) -> Side:
        """`imports` puts its own modules in place, if it is the old one of two versions."""

        def proofs() -> Json | None:
            with imports():
                return self.proofs()

        return Side(self.spec, self.runnable(imports), proofs)

    def show_check(self, result: SystemResult) -> None:
        searched, fuzzed = many(result.states, "state"), many(result.sample.steps, "step")
        say(f"Searched {searched}, and fuzzed {fuzzed}.")
        if result.verdicts:
            verdicts = output.table("verdict", "invariant")
            for name, verdict in result.verdicts.items():
                verdicts.add_row(tables.styled(verdict), output.safe(name))
            say()
            output.show(verdicts)
        if result.warnings or result.notes or not result.failures:
            say()

    def fuzz_target(self, backend: str | None = None) -> Target:
        if backend:
            raise click.UsageError("--backend is for the memory core; a SYSTEM has no store")
        return self.target()

    def show_coverage(self, tally: Tally) -> None:
        # Some pairs of states are meant to be impossible, so there is no warning about those.
        tables.show_coverage(tally, self.spec["machines"])
        rules = self.spec["invariants"]
        if left_out := [name for name in rules if rules[name]["kind"] not in _FUZZED]:
            say(("note: ", QUIET), f"Only `check` tries these: {'; '.join(left_out)}.")

    def replay_options(self, backend: str | None = None) -> list[str]:
        return ["--system", self.name]

    def written_spec(self) -> Json:
        return files.read(files.default_path(self.spec["name"]))
