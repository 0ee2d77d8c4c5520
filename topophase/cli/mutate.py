"""`topophase mutate`."""

import sys
from typing import Any

import click

from ..models.errors import InvalidInput
from ..verify.core.areas import AREAS
from ..verify.core.mutation import running as mutation
from ..verify.core.mutation.generated import generated, sample
from ..verify.review.reading import CORE
from . import failures, output
from .options import SECONDS, workers_option
from .output import BAD, GOOD, QUIET, say
from .running import no_litter


@click.command()
@click.option("--only", metavar="TEXT", default="", help="Only mutants with this in their name.")
@click.option(
    "--sample",
    "size",
    type=click.IntRange(1),
    metavar="N",
    help="Plant this many of the generated mutants, drawn by the seed, and not the listed ones.",
)
@click.option(
    "--checker",
    type=click.Choice(mutation.CHECKERS),
    help="Use this one alone.  [default: fuzz, then search]",
)
@click.option(
    "--seconds", type=SECONDS, default=30, metavar="N", help="Fuzzing for each.  [default: 30]"
)
@click.option("--seed", type=int, default=0, metavar="N", help="[default: 0]")
@workers_option
@output.json_option
def mutate(
    only: str,
    size: int | None,
    checker: str | None,
    seconds: float,
    seed: int,
    workers: int,
    as_json: bool,
) -> None:
    """Plant faults, and see that the checkers catch them.

    The listed mutants are realistic bugs and every guard dropped or negated, and the fuzzer was
    tuned on them. The generated ones are small edits, made mechanically all over the core.
    """
    listed = [] if size else [name for name in mutation.MUTANTS if only in name]
    names = listed or sample(size or len(generated()), seed, only)
    if not names:
        raise InvalidInput(f"no mutant has {only!r} in its name")
    if not as_json:
        which = "listed mutants" if listed else f"of {len(generated()):,} generated mutants"
        say(f"Mutating {CORE}: {len(names):,} {which}, with the commit-time checks off")
        say(f"Seed {seed}, {seconds:g} s of fuzzing for each")
    checkers = [checker] if checker else mutation.CHECKERS
    catches = []
    with output.progress(len(names)) as advance, no_litter():
        for catch in mutation.mutate(names, checkers, seconds, seed, min(workers, len(names))):
            catches.append(catch)
            advance(len(catches), f"{len(catches)} of {len(names)} mutants")
    survivors = [catch.mutant for catch in catches if not catch.checker]
    if as_json:
        rows = [_row(catch) | _details(catch) for catch in catches]
        output.say_json({"system": CORE, "seed": seed, "survivors": survivors, "mutants": rows})
    else:
        if listed or len(catches) == 1:
            _show_each(catches)
        else:
            _show_by_area(catches)
        if len(catches) == 1 and catches[0].finding:
            failures.tell(catches[0].finding)
        _conclude(catches)
    sys.exit(1 if survivors else 0)


def _row(catch: mutation.Catch) -> dict[str, Any]:
    finding = catch.finding
    return {
        "mutant": catch.mutant,
        "checker": catch.checker,
        "invariant": finding.invariant if finding else None,
        "seconds": round(catch.seconds, 1),
        "steps": len(finding.steps) if finding else None,
    }


def _details(catch: mutation.Catch) -> dict[str, Any]:
    return {"crashed": _crashed(catch), "reason": None if catch.checker else _reason(catch)}


def _crashed(catch: mutation.Catch) -> bool:
    return catch.finding is not None and catch.finding.expected == "no exception"


def _reason(survivor: mutation.Catch) -> str:
    if survivor.error:
        return f"a checker went wrong: {survivor.error}"
    if survivor.has_run is None:
        return "no checker saw a difference"
    if survivor.has_run:
        return "it ran, and no checker saw a difference; it may change no behaviour"
    return "no checker ran this code"


def _show_each(catches: list[mutation.Catch]) -> None:
    made = output.table("mutant", "caught by", "invariant", "seconds>", "steps>")
    for catch in catches:
        cells = [
            "-" if value is None else output.safe(str(value)) for value in _row(catch).values()
        ]
        made.add_row(*cells, style=None if catch.checker else BAD)
    say()
    output.show(made)
    say()


def _show_by_area(catches: list[mutation.Catch]) -> None:
    made = output.table("code", "planted>", "caught>", "survived>")
    for area in AREAS:
        if own := [catch for catch in catches if generated()[catch.mutant].area == area]:
            caught = sum(catch.checker is not None for catch in own)
            made.add_row(area, str(len(own)), str(caught), str(len(own) - caught))
    say()
    output.show(made)
    say()


def _conclude(catches: list[mutation.Catch]) -> None:
    caught = [catch for catch in catches if catch.checker]
    for catch in catches:
        if not catch.checker:
            say(("survived: ", BAD), catch.mutant)
            say((f"          {_reason(catch)}", QUIET))
    headline = (f"Caught {len(caught)} of {len(catches)}", GOOD if caught == catches else BAD)
    if not caught:
        say(headline, ".")
        return
    say(headline, f", the slowest in {max(catch.seconds for catch in caught):.1f} s.")
    crashes = sum(map(_crashed, caught))
    hangs = sum(catch.checker == mutation.HANG for catch in caught)
    if crashes or hangs:
        say(f"Of those, {crashes} raised an exception, and {hangs} made the fuzzer hang.")
