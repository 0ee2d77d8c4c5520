"""`topophase monitor`."""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from typing import IO

import click

from ..files.dates import ORDERS
from ..files.source import Source
from ..models.errors import InvalidInput
from ..verify.monitor.checking import Monitor
from ..verify.monitor.columns import Columns
from ..verify.monitor.history import History
from ..verify.monitor.machine import SystemMachine
from ..verify.monitor.report import Group, Report
from ..verify.systems.loading import load
from . import output
from .output import BAD, GOOD, QUIET, WARNING, json_option, many, say

_KINDS_SHOWN = 25
_WIDEST = 100


@click.command()
@click.argument("system")
@click.argument("log")
@click.option("--id", "id_column", required=True, metavar="COLUMN", help="Names each entity.")
@click.option("--event", "event_column", required=True, metavar="COLUMN", help="Names each event.")
@click.option("--ignore", multiple=True, metavar="EVENT", help="Pass over it. Can be repeated.")
@click.option("--dates", type=click.Choice(ORDERS), help="The order in a date like 01/02/2026.")
@click.option("--encoding", metavar="NAME", help="For text that is not UTF-8 or UTF-16.")
@json_option
def monitor(
    system: str,
    log: str,
    id_column: str,
    event_column: str,
    ignore: tuple[str, ...],
    dates: str | None,
    encoding: str | None,
    as_json: bool,
) -> None:
    """Check a log of real events against a system.

    SYSTEM is file.py:name or module:name. LOG is CSV or JSON Lines, or - for standard input. Its
    other columns give starting fields, arguments and facts.

    Exit status: 1 if there is a violation, 2 if any of the log could not be checked.
    """
    with ExitStack() as files:
        listing = files.enter_context(tempfile.TemporaryFile()) if as_json else None
        history = History(files.enter_context(tempfile.TemporaryFile()))
        report = Report("<stdin>" if log == "-" else log, listing)
        # What the user's code prints must not get into JSON output.
        with redirect_stdout(sys.stderr):
            machine = SystemMachine(load(system).declared)
            columns = Columns(machine, id_column, event_column, dates)
            checker = Monitor(machine, columns, ignore, history, report)
            with _opened(log) as file, _progress(file, report) as progress:
                checker.check(Source(file, report.name, encoding, progress, command="monitor"))
        if as_json:
            sys.stdout.writelines(report.json_pieces())
            sys.stdout.flush()
        elif report.events:
            _tell(report)
    for error in report.errors():
        say(("error: ", BAD), error, stderr=True)
    if report.errors():
        sys.exit(2)
    sys.exit(1 if report.violations else 0)


def _opened(log: str) -> IO[bytes]:
    try:
        return click.open_file(log, "rb")
    except OSError as error:
        raise InvalidInput(f"cannot read {log}: {error.strerror}") from None


@contextmanager
def _progress(file: IO[bytes], report: Report) -> Iterator[Callable[[int], None] | None]:
    """Gives a function of the bytes read so far, if there is a terminal to show them on."""
    if not sys.stderr.isatty():
        yield None
        return
    size = os.fstat(file.fileno()).st_size if file.seekable() else None
    with output.progress(size) as advance:
        yield lambda done: advance(
            done, f"{many(report.events, 'event')}, {many(report.violations, 'violation')}"
        )


def _tell(report: Report) -> None:
    groups = sorted(report.groups.values(), key=lambda group: -group.count)[:_KINDS_SHOWN]
    for group in groups:
        _tell_group(group)
    if others := report.violations - sum(group.count for group in groups):
        say((f"{many(others, 'violation')} of other kinds", BAD), "; --json lists them all.\n")
    if report.left_out:
        say("Left out:")
        for sentence in report.left_out:
            say(f"  {sentence}")
        say()
    events = many(report.events, "event")
    if report.checked < report.events:
        events = f"{report.checked:,} of {events}"
    extent = f"Checked {events} of {_entities(report.entities)}"
    if report.stopped:
        extent += ", and stopped before the end"
    if report.violations:
        found = f"{many(report.violations, 'violation')} in {_entities(report.violators)}."
        say(f"{extent}: ", (found, BAD))
    elif report.errors():
        say(f"{extent}: ", ("no verdict.", WARNING))
    else:
        say(f"{extent}: ", ("no violations.", GOOD))


def _tell_group(group: Group) -> None:
    say((f"{many(group.count, 'violation')}: ", BAD), _one_line(group.reason, 1000))
    if group.count > 1:
        more = ", ..." if group.count > len(group.lines) else ""
        say((f"  At lines {', '.join(map(str, group.lines))}{more}", QUIET))
    steps = f"The last {len(group.steps)} steps" if group.is_cut else "The history"
    say(f"  {steps} of {_one_line(group.id)}:")
    width = len(str(group.steps[-1].line))
    for step in group.steps:
        call = _one_line(f"{step.event} ({step.inputs})" if step.inputs else step.event)
        outcome = (f" → {step.outcome}", BAD if step is group.steps[-1] else "")
        say((f"    line {step.line:>{width}}  ", QUIET), call, outcome)
    if group.data:
        say(f"  It had {_one_line(group.data, 1000)}.")
    say()


def _entities(count: int) -> str:
    return "1 entity" if count == 1 else f"{count:,} entities"


def _one_line(text: str, widest: int = _WIDEST) -> str:
    """So that a cell of the log cannot pass for a line of the report."""
    text = text.replace("\n", "\\n")
    return text if len(text) <= widest else f"{text[:widest]}..."
