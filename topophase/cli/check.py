"""`topophase check`."""

import sys
from pathlib import Path

import click
from rich.text import Text

from ..models.states import Invariant
from ..verify.core import check as core
from ..verify.core.proofs import CLAIMS, MISSING_EXTRA, can_prove
from ..verify.core.search import DEEP, DEFAULT
from ..verify.systems.search import DEEP_STATES, MAX_STATES
from ..verify.systems.verdicts import CheckedSystem, check_system
from ..verify.verdicts import Verdict
from . import failures, output
from .fuzz import no_litter
from .options import itf_option, save_option, system_argument, workers_option
from .output import BAD, GOOD, WARNING, say
from .subject import Subject

_STYLES = {Verdict.VIOLATED: BAD, Verdict.UNKNOWN: WARNING, Verdict.SAMPLED: "cyan"}


@click.command()
@system_argument
@click.option("--deep", is_flag=True, help="Search further, for several minutes.")
@click.option(
    "--require",
    type=click.Choice([str(each) for each in Verdict if each != Verdict.VIOLATED]),
    default="sampled",
    help="The weakest verdict that still exits 0.  [default: sampled]",
)
@click.option("--strict", is_flag=True, help="Fail on a SYSTEM's warnings too.")
@workers_option
@save_option
@itf_option
@output.json_option
def check(
    system: str | None,
    deep: bool,
    require: str,
    strict: bool,
    workers: int,
    save: Path,
    itf: Path | None,
    as_json: bool,
) -> None:
    """Search and prove, for a verdict on each invariant.

    SYSTEM is file.py:name or module:name. Without it, the memory core is checked.
    """
    subject = Subject(system)
    if not as_json:
        say(f"Checking {subject.heading}")
    checked = run_checks(subject, deep, workers)
    findings, result = checked.findings(), checked.as_json()
    tapes = failures.keep(findings, subject, save, itf)
    verdicts = {name: each["verdict"] for name, each in result["invariants"].items()}
    short = [name for name, verdict in verdicts.items() if not verdict.reaches(Verdict(require))]
    is_failure = bool(short or (strict and checked.warnings()))
    if as_json:
        output.say_json(subject.identity | result | {"tapes": [str(t) for t in tapes if t]})
        sys.exit(is_failure)
    _show_core(checked) if isinstance(checked, core.Checked) else _show_system(checked)
    for warning in checked.warnings():
        say(("warning: ", WARNING), warning)
    for finding, tape in zip(findings, tapes, strict=True):
        say()
        failures.tell_with_replay(finding, tape, subject)
    if short and not findings:
        is_open = all(verdicts[name] == Verdict.UNKNOWN for name in short)
        say(("No verdict on: " if is_open else f"Weaker than {require}: ", BAD), ", ".join(short))
    elif is_failure and not findings:
        say(("Failed: --strict allows no warnings.", BAD))
    elif not findings:
        weakest = min(verdicts.values(), key=list(Verdict).index, default=None)
        said = f"Every invariant is at least {weakest}" if weakest else "No invariant is declared"
        say((said, GOOD if weakest else WARNING), f" ({checked.seconds:.1f} s).")
    sys.exit(is_failure)


def run_checks(subject: Subject, deep: bool, workers: int) -> core.Checked | CheckedSystem:
    if subject.loaded:
        with no_litter():
            return check_system(subject.loaded, DEEP_STATES if deep else MAX_STATES)
    if not can_prove():
        say(("warning: ", WARNING), f"nothing will be proved. {MISSING_EXTRA}", stderr=True)
    with output.progress(1) as advance, no_litter():
        return core.check(
            DEEP if deep else DEFAULT,
            CLAIMS if can_prove() else [],
            workers,
            lambda done, total: advance(done / total, f"{done} of {total} searches and proofs"),
        )


def _styled(verdict: Verdict) -> Text:
    return Text(verdict, _STYLES.get(verdict, GOOD))


def _show_system(checked: CheckedSystem) -> None:
    graph = checked.search.graph
    say(f"Searched {len(graph.states):,} states, and fuzzed {checked.sample.steps:,} steps.")
    verdicts = output.table("verdict", "invariant")
    for name, verdict in checked.verdicts.items():
        verdicts.add_row(_styled(verdict), output.safe(name))
    if checked.verdicts:
        say()
        output.show(verdicts)
    if checked.warnings() or not checked.failures:
        say()


def _show_core(checked: core.Checked) -> None:
    universes = output.table("universe", "states>", "steps>", "bounds")
    for each in checked.explorations:
        counts = f"{each.states:,}", f"{each.transitions:,}"
        bounds = each.universe.bounds + " (stopped at a failure)" * bool(each.failure)
        universes.add_row(each.universe.name, *counts, bounds)
    verdicts = output.table("invariant", "verdict", "proved for all inputs of")
    for invariant in Invariant:
        proved = ", ".join(checked.proved_of(invariant))
        verdicts.add_row(invariant, _styled(checked.verdict(invariant)), proved)
    for each_table in (universes, verdicts):
        say()
        output.show(each_table)
    say()
    say("proved:    the functions that decide it hold for all inputs, and it is exhausted too")
    say(f"exhausted: it holds in all {checked.states:,} states of the universes above")
    say(f"sampled:   it held in {checked.sample.steps:,} fuzzed steps on a real store")
    say()
    if not checked.failures():
        commuting = sum(each.commuting for each in checked.explorations)
        say(f"A phase step and a tier step commute, in all {commuting:,} cases.")
        say("From every state, every record can be forgotten.")
        if not checked.unreached_pairs:
            say("All nine pairs of phase and tier are reached, by observations and by candidates.")
