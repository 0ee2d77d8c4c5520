"""`topophase fuzz SYSTEM --implementation`."""

import sys
import time
from pathlib import Path

from ..verify.review.system_spec import system_spec
from ..verify.services.campaign import ServiceReport, compare
from ..verify.services.loading import load_both
from ..verify.services.rounds import Counts
from . import failures, output, tables
from .output import GOOD, WARNING, many, say
from .running import no_litter, summary


def run(
    system: str,
    implementation: str,
    seconds: float,
    seed: int,
    workers: int,
    save: Path,
    itf: Path | None,
    as_json: bool,
) -> None:
    with no_litter():
        loaded, service = load_both(system, implementation)
        spec = system_spec(loaded)
    if not as_json:
        say(f"Fuzzing {implementation} against {system} (spec {spec['digest']})")
        say(f"Seed {seed}, {seconds:g} s")
    started = time.monotonic()
    with output.progress(seconds) as advance, no_litter():

        def update(counts: Counts) -> None:
            remark = f"{counts.toured:,} steps of the tour, {counts.random_steps:,} at random"
            advance(time.monotonic() - started, remark)

        addresses = system, implementation
        report = compare(
            service, seconds, seed, addresses=addresses, workers=workers, progress=update
        )
    tape = failures.keep([report.failure], system, save, itf)[0] if report.failure else None

    if as_json:
        identity = {"system": system, "digest": spec["digest"], "implementation": implementation}
        output.say_json(identity | report.as_json() | {"tape": str(tape) if tape else None})
    elif not report.failure:
        tables.show_coverage(report.tally, spec["machines"])
        _tell_what_held(report)
    elif report.at_fault == "system":
        say("The system itself is at fault. Mend it first: this is no verdict on the service.")
        failures.tell_with_replay(report.failure, tape, ["--system", system])
        _warn_of_limits(report)
    else:
        options = ["--system", system, "--implementation", implementation]
        failures.tell_with_replay(report.failure, tape, options)
        _warn_of_limits(report)
    sys.exit(1 if report.failure else 0)


def _tell_what_held(report: ServiceReport) -> None:
    counts = report.counts
    say(
        f"Toured {counts.toured:,} of the {report.tour_steps:,} transitions and refusals in "
        f"{many(report.states, 'state')}, then took {many(counts.random_steps, 'random step')}."
    )
    if counts.refusals:
        # A crash that is of a listed type passes for a refusal, and only its name gives it away.
        kinds = ", ".join(f"{name} ({count:,})" for name, count in counts.refusals.most_common())
        say(f"The service refused with {kinds}.")
    _warn_of_limits(report)
    partly = "" if report.is_complete else ", but the tour is incomplete"
    say(
        ("No difference", GOOD if report.is_complete else WARNING),
        f" in {summary(report)}{partly}.",
    )


def _warn_of_limits(report: ServiceReport) -> None:
    for limit in report.limits:
        say(("warning: ", WARNING), limit)
