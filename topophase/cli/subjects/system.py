"""A user's system, as the commands see it."""

import sys
from contextlib import redirect_stdout

import click

from ...verify.campaign import Target
from ...verify.findings import Json
from ...verify.review import files
from ...verify.review.system_spec import system_spec
from ...verify.review.witness import Side
from ...verify.systems.check import SystemResult, check_system, guards_behind
from ...verify.systems.fuzzing import SystemTarget
from ...verify.systems.loading import load
from ...verify.systems.search import DEEP_STATES, MAX_STATES
from ...verify.tally import Tally
from .. import output, tables
from ..output import say
from ..running import no_litter
from .base import Subject


class SystemSubject(Subject):
    fuzz_seconds = 5
    report_seconds = 2

    def __init__(self, address: str) -> None:
        self.name = address
        # What the user's module prints must not get into JSON output.
        with redirect_stdout(sys.stderr):
            self._loaded = load(address)

    def check(self, deep: bool, workers: int) -> SystemResult:
        with no_litter():
            return check_system(self._loaded, DEEP_STATES if deep else MAX_STATES)

    def show_check(self, result: SystemResult) -> None:
        say(f"Searched {result.states:,} states, and fuzzed {result.sample.steps:,} steps.")
        if result.verdicts:
            verdicts = output.table("verdict", "invariant")
            for name, verdict in result.verdicts.items():
                verdicts.add_row(tables.styled(verdict), output.safe(name))
            say()
            output.show(verdicts)
        if result.warnings or not result.failures:
            say()

    def fuzz_target(self, backend: str | None = None) -> Target:
        if backend:
            raise click.UsageError("--backend is for the memory core; a SYSTEM has no store")
        return SystemTarget(self._loaded)

    def show_coverage(self, tally: Tally) -> None:
        # Some pairs of states are meant to be impossible, so there is no warning about those.
        tables.show_coverage(tally, self.spec["machines"])

    def replay_options(self, backend: str | None = None) -> list[str]:
        return ["--system", self.name]

    def generate_spec(self) -> Json:
        with redirect_stdout(sys.stderr):
            return system_spec(self._loaded)

    def written_spec(self) -> Json:
        return files.read(files.default_path(self.spec["name"]))

    def side(self) -> Side:
        return Side(self.spec, self._loaded.declared)

    def guards_behind(self) -> dict[str, list[str]]:
        with no_litter():
            return guards_behind(self._loaded.declared)
