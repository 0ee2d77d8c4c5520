"""`topophase mutate`."""

import sys
from typing import Any

import click

from ..models.errors import InvalidInput
from ..verify.core.mutation import running as mutation
from ..verify.review.reading import CORE
from . import failures, output
from .options import SECONDS, workers_option
from .output import BAD, GOOD, say
from .running import no_litter


@click.command()
@click.option("--only", metavar="TEXT", default="", help="Only mutants with this in their name.")
@click.option(
    "--checker",
    type=click.Choice(mutation.CHECKERS),
    help="Use this one alone.  [default: fuzz, then search]",
)
@click.option(
    "--seconds", type=SECONDS, default=40, metavar="N", help="Fuzzing for each.  [default: 40]"
)
@click.option("--seed", type=int, default=0, metavar="N", help="[default: 0]")
@workers_option
@output.json_option
def mutate(
    only: str, checker: str | None, seconds: float, seed: int, workers: int, as_json: bool
) -> None:
    """Plant faults, and see that the checkers catch them."""
    names = [name for name in mutation.MUTANTS if only in name]
    if not names:
        raise InvalidInput(f"no mutant has {only!r} in its name")
    if not as_json:
        say(f"Mutating {CORE}: {len(names)} planted in turn, with the commit-time checks off")
    checkers = [checker] if checker else mutation.CHECKERS
    catches = []
    with output.progress(len(names)) as advance, no_litter():
        for catch in mutation.mutate(names, checkers, seconds, seed, min(workers, len(names))):
            catches.append(catch)
            advance(len(catches), f"{len(catches)} of {len(names)} mutants")
    survivors = [catch.mutant for catch in catches if not catch.finding]
    rows = [_row(catch) for catch in catches]
    if as_json:
        output.say_json({"system": CORE, "seed": seed, "survivors": survivors, "mutants": rows})
    else:
        _show(rows)
        if len(catches) == 1 and catches[0].finding:
            failures.tell(catches[0].finding)
        if survivors:
            say((f"{len(survivors)} of {len(rows)} survived: ", BAD), "; ".join(survivors))
        else:
            slowest, longest = (max(row[key] for row in rows) for key in ("seconds", "steps"))
            say(
                (f"Caught {len(rows)} of {len(rows)}", GOOD),
                f", within {slowest} s and {longest} steps.",
            )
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


def _show(rows: list[dict[str, Any]]) -> None:
    made = output.table("mutant", "caught by", "invariant", "seconds>", "steps>")
    for row in rows:
        cells = ["-" if value is None else str(value) for value in row.values()]
        made.add_row(*cells, style=None if row["checker"] else BAD)
    say()
    output.show(made)
    say()
