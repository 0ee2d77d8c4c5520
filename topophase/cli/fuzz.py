"""`topophase fuzz`."""

import random
import sys
from pathlib import Path

import click

from . import failures, fuzz_service, fuzz_store, output
from .options import SECONDS, itf_option, save_option, system_argument
from .output import GOOD, say
from .running import summary, watched_fuzz
from .subjects import subject_to_fuzz
from .subjects.base import Subject

_BACKENDS = {"ram": "", "file": ", on files"}


@click.command()
@system_argument
@click.option(
    "--implementation", metavar="CLASS", help="Compare a service with SYSTEM: file.py:Class."
)
@click.option("--seconds", type=SECONDS, metavar="N", help="[default: 20, or 5 for a SYSTEM alone]")
@click.option("--seed", type=int, metavar="N", help="Repeat a run.  [default: a new seed]")
@click.option("--workers", type=click.IntRange(1, 256), default=1, metavar="N", help="[default: 1]")
@click.option(
    "--backend",
    metavar="STORE",
    help="ram, file or a postgresql:// URL.  [default: ram, and file for some runs]",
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
    implementation: str | None,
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

    With --implementation, the service is taken through every transition and refusal that a search
    of SYSTEM finds, and then at random. It must accept, refuse and apply each step as SYSTEM does.
    """
    seed = random.randrange(10**6) if seed is None else seed
    if store and (system or implementation or backend or itf or workers > 1):
        raise click.UsageError("--store goes only with --seconds, --seed and --json")
    if store:
        fuzz_store.run(store, seconds or 10, seed, as_json)
    elif implementation is not None:
        if not system or backend:
            raise click.UsageError("--implementation needs a SYSTEM, and takes no --backend")
        fuzz_service.run(system, implementation, seconds or 20, seed, workers, save, itf, as_json)
    else:
        subject = subject_to_fuzz(system)
        _run(subject, seconds or subject.fuzz_seconds, seed, workers, backend, save, itf, as_json)


def _run(
    subject: Subject,
    seconds: float,
    seed: int,
    workers: int,
    backend: str | None,
    save: Path,
    itf: Path | None,
    as_json: bool,
) -> None:
    target = subject.fuzz_target(backend)
    if not as_json:
        say(f"Fuzzing {subject.heading}")
        say(f"Seed {seed}, {seconds:g} s", _BACKENDS.get(backend or "ram", ", on PostgreSQL"))
    report = watched_fuzz(target, seconds, seed, workers)
    failure, tape = report.failure, None
    if failure:
        (tape,) = failures.keep([failure], subject.name, save, itf)
    if as_json:
        output.say_json(subject.identity | report.as_json() | {"tape": str(tape) if tape else None})
    elif failure:
        found_on = "file" if failure.is_on_file else backend
        failures.tell_with_replay(failure, tape, subject.replay_options(found_on))
    else:
        subject.show_coverage(report.tally)
        say(("No failure", GOOD), f" in {summary(report)}.")
    sys.exit(1 if failure else 0)
