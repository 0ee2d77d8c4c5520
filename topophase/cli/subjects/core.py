"""The memory core, and a ledger on it, as the commands see them."""

from importlib import resources

from ...verify.campaign import Target
from ...verify.core.check import CoreResult, check
from ...verify.core.driving import RunnableCore
from ...verify.core.fuzzing.target import core_target, ledger_target
from ...verify.core.proofs import CLAIMS
from ...verify.core.search import DEEP, DEFAULT
from ...verify.core.spec import core_spec
from ...verify.findings import Json
from ...verify.review import files
from ...verify.review.comparison import Side
from ...verify.review.reading import CORE
from ...verify.review.runnable import Runnable
from ...verify.tally import Tally
from ...verify.verdicts import LIMIT_HEADINGS, MISSING_EXTRA, Verdict, can_prove
from .. import output, tables
from ..output import WARNING, say
from ..running import no_litter
from .base import Subject


def _extent_of_proofs(result: CoreResult, invariant: str) -> str:
    parts, missing = result.proved_of(invariant), result.not_proved(invariant)
    if result.verdicts[invariant] == Verdict.PROVED:
        return "every predicate"
    if not parts or result.verdicts[invariant] != Verdict.EXHAUSTED:
        return ""
    return f"{', '.join(parts)} proved" + (f"; not {', '.join(missing)}" if missing else "")


def _show_limits(limits: dict[str, list[str]]) -> None:
    for key, heading in LIMIT_HEADINGS.items():
        say(f"{heading}:")
        for line in limits[key]:
            say(f"  - {line}")
    say()


class CoreSubject(Subject):
    name = CORE
    fuzz_seconds = 20
    report_seconds = 10

    def check(self, deep: bool, workers: int) -> CoreResult:
        claims = CLAIMS if can_prove() else []
        if not can_prove():
            say(("warning: ", WARNING), f"nothing will be proved. {MISSING_EXTRA}", stderr=True)
        with output.progress(1) as advance, no_litter():

            def report(done: int, total: int) -> None:
                advance(done / total, f"{done} of {total} searches and proofs")

            return check(DEEP if deep else DEFAULT, claims, workers, report)

    def show_check(self, result: CoreResult) -> None:
        universes = output.table("universe", "states>", "steps>", "bounds")
        for each in result.explorations:
            bounds = each.universe.bounds
            if each.failure:
                bounds += " (stopped at a failure)"
            universes.add_row(
                each.universe.name, f"{each.states:,}", f"{each.transitions:,}", bounds
            )
        verdicts = output.table("invariant", "verdict", "proofs")
        for name, verdict in result.verdicts.items():
            verdicts.add_row(name, tables.styled(verdict), _extent_of_proofs(result, name))
        for table in (universes, verdicts):
            say()
            output.show(table)
        say()
        say("proved:    all its predicates hold in a store of any size, and it is exhausted too")
        say(f"exhausted: it holds in all {result.states:,} states of the universes above")
        say(f"sampled:   it held in {result.sample.steps:,} fuzzed steps on a real store")
        say()
        if Verdict.PROVED in result.verdicts.values():
            _show_limits(result.limits())
        if result.failures:
            return
        say(f"A phase step and a tier step commute, in all {result.commuting:,} cases.")
        say("From every state, every record can be forgotten.")
        if not result.unreached_pairs:
            say("All nine pairs of phase and tier are reached, by observations and by candidates.")

    def fuzz_target(self, backend: str | None = None) -> Target:
        return core_target(backend)

    def show_coverage(self, tally: Tally) -> None:
        tables.show_coverage(tally, self.spec["machines"])
        tables.warn_of_unseen("never reached", tally.pairs)

    def replay_options(self, backend: str | None = None) -> list[str]:
        if not backend or backend == "ram":
            return []
        return ["--db", "new.db" if backend == "file" else "postgresql://...?schema=new"]

    def generate_spec(self) -> Json:
        return core_spec()

    def written_spec(self) -> Json:
        packaged = resources.files("topophase.specs") / "core.spec.json"
        return files.parse(packaged.read_bytes(), packaged.name)

    def side(self) -> Side:
        return Side(self.spec)

    def runnable(self) -> Runnable:
        return RunnableCore()

    def guards_behind(self) -> dict[str, list[str]]:
        guards = self.spec["guards"]
        return {
            id: [name for name, guard in guards.items() if guard["protects"] == id]
            for id in self.spec["invariants"]
        }


class LedgerSubject(CoreSubject):
    @property
    def heading(self) -> str:
        return f"a ledger on {super().heading}"

    @property
    def identity(self) -> Json:
        return super().identity | {"system": "ledger"}

    def fuzz_target(self, backend: str | None = None) -> Target:
        return ledger_target(backend)

    def show_coverage(self, tally: Tally) -> None:
        tables.show_side_by_side(
            tables.counts("operation", "taken", tally.operations),
            tables.counts("a slot was unknown", "times", tally.guards),
        )
