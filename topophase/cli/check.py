"""`topophase check`."""

import sys
from pathlib import Path

import click

from ..verify.results import CheckResult
from ..verify.verdicts import Verdict
from . import failures, output
from .options import itf_option, save_option, system_argument, workers_option
from .output import BAD, GOOD, QUIET, WARNING, many, say
from .subjects import subject_at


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
    subject = subject_at(system)
    if not as_json:
        say(f"Checking {subject.heading}")
    result = subject.check(deep, workers)
    findings = result.findings()
    tapes = failures.keep(findings, subject.name, save, itf)
    too_weak = result.weaker_than(Verdict(require))
    fails_strict = strict and bool(result.warnings)
    if as_json:
        saved = [str(tape) for tape in tapes if tape]
        output.say_json(subject.identity | result.as_json() | {"tapes": saved})
        if too_weak and require == Verdict.PROVED and result.needed_for_proofs:
            say(result.needed_for_proofs, stderr=True)
    else:
        subject.show_check(result)
        if vouched := [name for name, is_vouched_for in result.skipped.items() if is_vouched_for]:
            say(("note: ", QUIET), f"Not run, and vouched for: {', '.join(vouched)}.")
        for note in result.notes:
            say(("note: ", QUIET), note)
        for warning in result.warnings:
            say(("warning: ", WARNING), warning)
        for finding, tape in zip(findings, tapes, strict=True):
            say()
            found_on = "file" if finding.is_on_file else None
            failures.tell_with_replay(finding, tape, subject.replay_options(found_on))
        if not findings:
            _conclude(result, Verdict(require), fails_strict)
    sys.exit(1 if too_weak or fails_strict else 0)


def _conclude(result: CheckResult, required: Verdict, fails_strict: bool) -> None:
    """The last line, when there is no counterexample to end with."""
    took = f" ({result.seconds:.1f} s)."
    if too_weak := result.weaker_than(required):
        is_open = all(result.verdicts[name] == Verdict.UNKNOWN for name in too_weak)
        lead = "No verdict on: " if is_open else f"Weaker than {required}: "
        say((lead, BAD), ", ".join(too_weak))
        if required == Verdict.PROVED and result.needed_for_proofs:
            say(result.needed_for_proofs)
    elif fails_strict:
        say(("Failed: --strict allows no warnings.", BAD))
    elif result.verdicts:
        weakest = min(result.verdicts.values(), key=list(Verdict).index)
        left_out = f", with {many(len(result.skipped), 'callback')} not run"
        say(
            (
                f"Every invariant is {'' if weakest == Verdict.PROVED else 'at least '}{weakest}",
                GOOD,
            ),
            left_out if result.skipped else "",
            took,
        )
    else:
        say(("No invariant is declared", WARNING), took)
