"""`topophase ablate`."""

import sys

import click

from ..verify.core.mutation.ablation import CONDITIONS, Result, run_condition, verdict
from ..verify.review.reading import CORE
from . import failures, output
from .output import GOOD, WARNING, say


@click.command()
@output.json_option
def ablate(as_json: bool) -> None:
    """Play the contracts with one mechanism removed at a time.

    Exits 0 if the complete engine holds every tape, whatever the experiment's verdict.
    """
    if not as_json:
        say(f"The contract experiment on {CORE}")
    results = [run_condition(name) for name in CONDITIONS]
    if as_json:
        conditions = {
            result.name: {
                "failed": result.failed,
                "not_evaluable": result.not_evaluable,
                "targets": CONDITIONS[result.name].targets,
                "admissible": result.admissible,
                "shortest": result.shortest and result.shortest.as_json(),
            }
            for result in results
        }
        output.say_json({"system": CORE, "verdict": verdict(results), "conditions": conditions})
    else:
        _show(results)
    sys.exit(0 if results[0].admissible else 1)


def _show(results: list[Result]) -> None:
    made = output.table("condition", "contracts>", "controls>", "admissible", "published", "failed")
    for result in results:
        original = CONDITIONS[result.name].published
        failed = [f"{tape}*" if tape in result.not_evaluable else tape for tape in result.failed]
        made.add_row(
            result.name,
            *(_held(result, letter) for letter in "CO"),
            _yes(result.admissible),
            f"{original.contracts}/10 {original.controls}/6 {_yes(original.admissible)}",
            " ".join(failed),
        )
    say()
    output.show(made)
    say("Published: contracts, controls and admissibility in the original report, which had ten.")
    if any(result.not_evaluable for result in results):
        say("* Not evaluable: the tape stopped while setting its scene.")
    for result in results:
        if result.shortest:
            say()
            say(("With " + result.name, "bold"))
            failures.tell(result.shortest)
    say()
    if verdict(results) == "PASS":
        say(("Verdict: PASS.", GOOD), " Each removal breaks its own contracts and no others.")
        return
    say(("Verdict: FAIL.", WARNING), " This experiment does not show that all three are needed.")
    for result in results:
        if not result.admissible:
            beyond = sorted(set(result.failed) - set(CONDITIONS[result.name].targets))
            reason = f"also fails {', '.join(beyond)}" if beyond else "fails none of its targets"
            say(f"{result.name} {reason}.")
    if results[0].admissible:
        say("The complete engine holds every tape.")


def _held(result: Result, letter: str) -> str:
    held, failed = (sum(t[0] == letter for t in tapes) for tapes in (result.held, result.failed))
    return f"{held}/{held + failed}"


def _yes(value: bool) -> str:
    return "yes" if value else "no"
