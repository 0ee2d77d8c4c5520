"""`topophase check`."""

import sys
from pathlib import Path
from typing import Any

import click
from rich.text import Text

from ..models.states import Invariant
from ..verify import check as checks
from ..verify.proofs import CLAIMS, MISSING_EXTRA, can_prove
from ..verify.search import DEEP, DEFAULT
from ..verify.spec import CORE
from ..verify.verdicts import Verdict
from . import output
from .fuzz import no_litter
from .options import save_option, workers_option
from .output import BAD, GOOD, WARNING, say

_STYLES = {Verdict.VIOLATED: BAD, Verdict.UNKNOWN: WARNING, Verdict.SAMPLED: "cyan"}


@click.command()
@click.option("--deep", is_flag=True, help="Search larger universes, for several minutes.")
@click.option(
    "--require",
    type=click.Choice([str(each) for each in Verdict if each != Verdict.VIOLATED]),
    default="sampled",
    help="The weakest verdict that still exits 0.  [default: sampled]",
)
@workers_option
@save_option
@output.json_option
def check(deep: bool, require: str, workers: int, save: Path, as_json: bool) -> None:
    """Search and prove, for a verdict on each invariant."""
    if not as_json:
        say(f"Checking {CORE}")
    if not can_prove():
        say(("warning: ", WARNING), f"nothing will be proved. {MISSING_EXTRA}", stderr=True)
    with output.progress(1) as advance, no_litter():
        checked = checks.check(
            DEEP if deep else DEFAULT,
            CLAIMS if can_prove() else [],
            workers,
            lambda done, total: advance(done / total, f"{done} of {total} searches and proofs"),
        )
    findings = {each.invariant: each for each in checked.failures().values()}.values()
    tapes = [output.save_tape(finding, save) for finding in findings]
    short = [each for each in Invariant if not checked.verdict(each).reaches(Verdict(require))]
    if as_json:
        output.say_json(_as_json(checked) | {"tapes": [str(tape) for tape in tapes if tape]})
        sys.exit(1 if short else 0)
    _tables(checked)
    for finding, tape in zip(findings, tapes, strict=True):
        output.tell(finding)
        if tape:
            say(f"Replay it: topophase run {tape}")
    for proof in checked.proofs:
        if proof.verdict != Verdict.PROVED:
            say(
                (f"{proof.verdict}: ", _STYLES[proof.verdict]),
                f"{proof.claim.words} {proof.detail}",
            )
    if short:
        say((f"Weaker than {require}: ", BAD), ", ".join(short))
    else:
        say((f"Every invariant is at least {require}", GOOD), f" ({checked.seconds:.0f} s).")
    sys.exit(1 if short else 0)


def _proved_of(checked: checks.Checked, invariant: Invariant) -> list[str]:
    proved = [each for each in checked.proofs_of(invariant) if each.verdict == Verdict.PROVED]
    return list(dict.fromkeys(proof.claim.of for proof in proved))


def _tables(checked: checks.Checked) -> None:
    universes = output.table("universe", "states>", "steps>", "bounds")
    for each in checked.explorations:
        counts = f"{each.states:,}", f"{each.transitions:,}"
        bounds = each.universe.bounds + " (stopped at a failure)" * bool(each.failure)
        universes.add_row(each.universe.name, *counts, bounds)
    verdicts = output.table("invariant", "verdict", "proved for all inputs of")
    for invariant in Invariant:
        verdict = checked.verdict(invariant)
        styled = Text(verdict, _STYLES.get(verdict, GOOD))
        verdicts.add_row(invariant, styled, ", ".join(_proved_of(checked, invariant)))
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
        if checked.unreached_pairs:
            say(("Never reached: ", BAD), ", ".join(checked.unreached_pairs))
        else:
            say("All nine pairs of phase and tier are reached, by observations and by candidates.")


def _as_json(checked: checks.Checked) -> dict[str, Any]:
    failures = checked.failures()
    return {
        "system": CORE,
        "states": checked.states,
        "seconds": round(checked.seconds, 3),
        "sampled_steps": checked.sample.steps,
        "commuting": sum(each.commuting for each in checked.explorations),
        "unreached_pairs": checked.unreached_pairs,
        "universes": {
            each.universe.name: {
                "bounds": each.universe.bounds,
                "states": each.states,
                "steps": each.transitions,
                "complete": each.failure is None,
            }
            for each in checked.explorations
        },
        "invariants": {
            str(invariant): {
                "verdict": checked.verdict(invariant),
                "proved_of": _proved_of(checked, invariant),
                "proofs": [
                    {"claim": each.claim.words, "of": each.claim.of, "verdict": each.verdict}
                    for each in checked.proofs_of(invariant)
                ],
                "counterexample": failures[invariant].as_json() if invariant in failures else None,
            }
            for invariant in Invariant
        },
    }
