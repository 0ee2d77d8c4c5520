"""`topophase spec report`."""

import sys
from pathlib import Path

import click

from ..verify.review.report import Evidence, explore, page
from . import output
from .options import FILE, SECONDS, system_argument, workers_option
from .output import BAD, say
from .running import no_litter, watched_fuzz
from .sides import compared, files_only_option, old_side
from .subjects import subject_at


@click.command()
@system_argument
@click.option("--against", metavar="OLD", help="Mark the changes since this, as `diff` takes it.")
@files_only_option
@click.option("--out", "-o", type=FILE, help="[default: NAME-report.html]")
@click.option("--seconds", type=SECONDS, metavar="N", help="Of fuzzing.  [default: 10, or 2]")
@workers_option
@output.json_option
def report(
    system: str | None,
    against: str | None,
    files_only: bool,
    out: Path | None,
    seconds: float | None,
    workers: int,
    as_json: bool,
) -> None:
    """Check and fuzz, then write one HTML page for a reviewer, who can drive the machines in it.

    The page is written in any case; the exit status is 1 if an invariant is broken.

    With --against and a git revision, such as main, that revision's code is imported and run, from
    a temporary copy, so use only a revision that you trust. --files-only reads its spec file.
    """
    before = old_side(against, system, files_only) if against else None
    subject = subject_at(system)
    if not as_json:
        say(f"Reporting on {subject.heading}")
    checked = subject.check(deep=False, workers=workers)
    fuzzed = watched_fuzz(subject.fuzz_target(), seconds or subject.report_seconds, seed=0)
    found = [finding for finding in (*checked.findings(), fuzzed.failure) if finding]
    with no_litter():
        graph = explore(subject.runnable(), subject.spec)
    comparison = compared(before, subject.side()) if before else None
    evidence = Evidence(
        subject.spec,
        checked.as_json(),
        fuzzed.as_json(),
        subject.guards_behind(),
        checked.warnings + checked.notes,
        before.spec if before else None,
        tuple(comparison.changes) if comparison else (),
        how_compared=comparison.notes if comparison else [],
        graph=graph,
        # In reverse, so that the search's counterexample takes the place of the fuzzer's.
        tapes={each.invariant: each.tape_lines() for each in reversed(found) if each.tape},
        replay_options=subject.replay_options(),
    )
    path = out or Path(f"{subject.spec['name']}-report.html")
    output.write_file(path, page(evidence))
    broken = list(dict.fromkeys(name for finding in found for name in finding.invariants))
    if as_json:
        output.say_json(subject.identity | {"path": str(path), "broken": broken})
    elif broken:
        say(f"Wrote {path}", (f". Broken: {', '.join(broken)}", BAD))
    else:
        say(f"Wrote {path}")
    sys.exit(bool(broken))
