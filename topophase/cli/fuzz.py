"""`topophase fuzz`."""

import random
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from unittest import mock

import click
from rich.columns import Columns
from rich.table import Table

from ..verify.campaign import Report, Target, campaign
from ..verify.core.fuzzing.backends import checked
from ..verify.core.fuzzing.ledger import LedgerTarget
from ..verify.core.fuzzing.target import CoreTarget
from ..verify.findings import Json
from ..verify.systems.fuzzing import SystemTarget
from ..verify.tally import Tally, unseen
from . import failures, fuzz_store, output
from .options import SECONDS, itf_option, save_option, system_argument
from .output import GOOD, WARNING, say
from .subject import Subject


@click.command()
@system_argument
@click.option("--seconds", type=SECONDS, metavar="N", help="[default: 20, or 5 for a SYSTEM]")
@click.option("--seed", type=int, metavar="N", help="Repeat a run.  [default: a new seed]")
@click.option("--workers", type=click.IntRange(1, 256), default=1, metavar="N", help="[default: 1]")
@click.option(
    "--backend", metavar="STORE", help="ram, file or a postgresql:// URL.  [default: ram]"
)
@click.option(
    "--store",
    metavar="ADAPTER",
    help=f"Another memory: file.py:name, {', '.join(fuzz_store.STORES)}.",
)
@save_option
@itf_option
@output.json_option
def fuzz(
    system: str | None,
    seconds: float | None,
    seed: int | None,
    workers: int,
    backend: str | None,
    store: str | None,
    save: Path,
    itf: Path | None,
    as_json: bool,
) -> None:
    """Take random steps, and check each one.

    SYSTEM is file.py:name or module:name. Without it, the memory core is compared with its
    reference model, and with the word `ledger` a Ledger is.
    """
    seed = random.randrange(10**6) if seed is None else seed
    if store and (system or backend or itf or workers > 1):
        raise click.UsageError("--store goes only with --seconds, --seed and --json")
    if store:
        fuzz_store.run(store, seconds or 10, seed, as_json)
    backend = backend and checked(backend)
    is_ledger = system == "ledger"
    subject = Subject(None if is_ledger else system)
    if subject.loaded and backend:
        raise click.UsageError("--backend is for the memory core; a SYSTEM has no store")
    seconds = seconds or (5 if subject.loaded else 20)
    if not as_json:
        say(f"Fuzzing {'a ledger on ' * is_ledger}{subject.heading}")
        say(
            f"Seed {seed}, {seconds:g} s"
            + {None: "", "ram": "", "file": ", on files"}.get(backend, ", on PostgreSQL")
        )
    target = LedgerTarget(backend or "ram") if is_ledger else target_of(subject, backend)
    report = watched_fuzz(target, seconds, seed, workers)
    failure = report.failure
    (tape,) = failures.keep([failure], subject, save, itf) if failure else [None]
    if as_json:
        output.say_json(
            subject.identity
            | ({"system": "ledger"} if is_ledger else {})
            | report.as_json()
            | {"tape": tape and str(tape)}
        )
    elif failure:
        new = "new.db" if backend == "file" else "postgresql://...?schema=new"
        failures.tell_with_replay(
            failure, tape, subject, *["--db", new] * (backend not in (None, "ram"))
        )
    else:
        if is_ledger:
            _ledger_coverage(report.tally)
        else:
            _coverage(report.tally, subject.spec["machines"], is_core=not subject.loaded)
        say(("No failure", GOOD), f" in {summary(report)}.")
    sys.exit(1 if failure else 0)


def target_of(subject: Subject, backend: str | None = None) -> Target:
    return SystemTarget(subject.loaded) if subject.loaded else CoreTarget(backend or "ram")


def summary(report: Report) -> str:
    rate = report.steps / report.seconds
    return f"{report.steps:,} checked steps ({report.seconds:.1f} s, {rate:,.0f} a second)"


def watched_fuzz(target: Target, seconds: float, seed: int, workers: int = 1) -> Report:
    started = time.monotonic()
    with output.progress(seconds) as advance, no_litter():

        def update(tally: Tally) -> None:
            taken = len(tally.transitions) - len(unseen(tally.transitions))
            remark = f"{tally.steps:,} steps"
            remark += f", {taken} of {len(tally.transitions)} transitions" * bool(tally.transitions)
            advance(time.monotonic() - started, remark)

        return campaign(target, seconds, seed, workers, progress=update)


@contextmanager
def no_litter() -> Iterator[None]:
    """Leaves no `.hypothesis` folder behind, and keeps a guard's prints out of the output."""
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict("os.environ", HYPOTHESIS_STORAGE_DIRECTORY=folder),
        redirect_stdout(sys.stderr),
    ):
        yield


def _coverage(tally: Tally, machines: Json, is_core: bool) -> None:
    counted = [("transition", "taken", tally.transitions), ("guard", "refused", tally.guards)]
    say()
    output.show(Columns([_counts(*each) for each in counted if each[2]], padding=(1, 3)))
    say()
    if tally.pairs:
        output.show(_grid(tally.pairs, machines))
        say()
    for what, counts in (
        ("never taken", tally.transitions),
        ("never refused", tally.guards),
        # In a user's system, some pairs are meant to be impossible.
        ("never reached", tally.pairs if is_core else Counter[str]()),
    ):
        if missing := unseen(counts):
            say((f"warning: {what}: ", WARNING), "; ".join(missing))


def _ledger_coverage(tally: Tally) -> None:
    counted = [
        ("operation", "taken", tally.operations),
        ("a slot was unknown", "times", tally.guards),
    ]
    say()
    output.show(Columns([_counts(*each) for each in counted], padding=(1, 3)))
    say()


def _counts(heading: str, verb: str, counts: Counter[str]) -> Table:
    made = output.table(heading, f"{verb}>")
    for name, count in counts.items():
        made.add_row(output.safe(name), f"{count:,}", style=None if count else WARNING)
    return made


def _grid(pairs: Counter[str], machines: Json) -> Table:
    (down, rows), (across, columns) = list(machines.items())[:2]
    made = output.table(f"{down} and {across}", *(f"{state}>" for state in columns["states"]))
    for state in rows["states"]:
        counts = (f"{pairs[f'{state}/{other}']:,}" for other in columns["states"])
        made.add_row(output.safe(str(state)), *counts)
    return made
