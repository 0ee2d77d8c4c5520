"""`topophase fuzz`."""

import random
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import click
from rich.columns import Columns
from rich.table import Table

from ..models.states import Phase, Tier
from ..verify.fuzzing import campaign
from ..verify.fuzzing.tally import Tally, unseen
from ..verify.fuzzing.trial import BACKENDS
from ..verify.spec import CORE
from . import output
from .options import SECONDS, save_option
from .output import GOOD, WARNING, say


@click.command()
@click.option("--seconds", type=SECONDS, default=20, metavar="N", help="How long.  [default: 20]")
@click.option("--seed", type=int, metavar="N", help="Repeat a run.  [default: a new seed]")
@click.option("--workers", type=click.IntRange(1, 256), default=1, metavar="N", help="[default: 1]")
@click.option("--backend", type=click.Choice(BACKENDS), default="ram", help="[default: ram]")
@save_option
@output.json_option
def fuzz(
    seconds: float, seed: int | None, workers: int, backend: str, save: Path, as_json: bool
) -> None:
    """Compare the engine with a reference model on random steps."""
    seed = random.randrange(10**6) if seed is None else seed
    if not as_json:
        say(f"Fuzzing {CORE}: seed {seed}, {seconds:g} s, {backend} store")
    report = watched_fuzz(seconds, seed, backend, workers)
    failure, tally = report.failure, report.tally
    tape = failure and output.save_tape(failure, save)
    if as_json:
        output.say_json(
            {
                "system": CORE,
                "seed": seed,
                "backend": backend,
                "steps": report.steps,
                "seconds": round(report.seconds, 3),
                "untaken_transitions": unseen(tally.transitions),
                "silent_guards": unseen(tally.guards),
                "unreached_pairs": unseen(tally.pairs),
                "operations": tally.operations,
                "transitions": tally.transitions,
                "guards": tally.guards,
                "pairs": tally.pairs,
                "failure": failure and failure.as_json() | {"tape": tape and str(tape)},
            }
        )
    elif failure:
        output.tell(failure)
        if tape:
            say(f"Replay it: topophase run {tape}" + " --db new.db" * (backend == "file"))
    else:
        _coverage(tally)
        say(("No failure", GOOD), f" in {summary(report)}.")
    sys.exit(1 if failure else 0)


def summary(report: campaign.Report) -> str:
    rate = report.steps / report.seconds
    return f"{report.steps:,} checked steps ({report.seconds:.1f} s, {rate:,.0f} a second)"


def watched_fuzz(seconds: float, seed: int, backend: str, workers: int = 1) -> campaign.Report:
    started = time.monotonic()
    with output.progress(seconds) as advance, no_litter():

        def update(tally: Tally) -> None:
            taken = len(tally.transitions) - len(unseen(tally.transitions))
            remark = f"{tally.steps:,} steps, {taken} of {len(tally.transitions)} transitions"
            advance(time.monotonic() - started, remark)

        return campaign.fuzz(
            seconds=seconds, seed=seed, backend=backend, workers=workers, progress=update
        )


@contextmanager
def no_litter() -> Iterator[None]:
    """Hypothesis would otherwise leave a `.hypothesis` folder wherever the command is run."""
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict("os.environ", HYPOTHESIS_STORAGE_DIRECTORY=folder),
    ):
        yield


def _coverage(tally: Tally) -> None:
    pairs = output.table("phase and tier", *(f"{tier}>" for tier in Tier))
    for phase in Phase:
        pairs.add_row(phase, *(f"{tally.pairs[f'{phase}/{tier}']:,}" for tier in Tier))
    counted = [
        _counts("transition", "taken", tally.transitions),
        _counts("guard", "refused", tally.guards),
    ]
    say()
    output.show(Columns(counted, padding=(1, 3)))
    say()
    output.show(pairs)
    say()
    for what, counts in (
        ("never taken", tally.transitions),
        ("never refused", tally.guards),
        ("never reached", tally.pairs),
    ):
        if missing := unseen(counts):
            say((f"warning: {what}: ", WARNING), "; ".join(missing))


def _counts(heading: str, verb: str, counts: Counter[str]) -> Table:
    made = output.table(heading, f"{verb}>")
    for name, count in counts.items():
        made.add_row(name, f"{count:,}", style=None if count else WARNING)
    return made
