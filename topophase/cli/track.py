"""`topophase track`."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import product
from typing import IO, Any, TypeVar

import click

from ..models.errors import InvalidInput, unknown
from ..tracking import scoring
from ..tracking.families import Recipe, problems
from ..tracking.interchange import read_programs
from ..tracking.problem_set import ProblemSet
from ..tracking.programs import FAMILIES, Program, as_code, dependency_lengths, run, sensitivity
from ..tracking.prompts import MAX_VALUES
from ..tracking.readers import READERS
from ..transfer.files import opened
from .output import QUIET, WARNING, json_option, many, progress, safe, say, say_json, show, table

Command = TypeVar("Command", bound=Callable[..., None])
_MOST = 10**7


@click.group()
def track() -> None:
    """Generate, solve and score state-tracking problems."""


def _open(file: str) -> AbstractContextManager[IO[bytes]]:
    return nullcontext(sys.stdin.buffer) if file == "-" else opened(file)


def _programs(file: str) -> Iterator[Program]:
    with _open(file) as stream:
        yield from read_programs(stream, "<stdin>" if file == "-" else file)


def _size_option(name: str, least: int, default: int, help: str) -> Callable[[Command], Command]:
    """An option of `generate` that can be given several times, to get problems of each size."""
    kind = click.IntRange(least, _MOST)
    help = f"{help} Can be repeated.  [default: {default}]"
    return click.option(name, type=kind, multiple=True, default=[default], metavar="N", help=help)


@track.command()
@click.option(
    "--count",
    type=click.IntRange(1),
    default=10,
    metavar="N",
    help="Sources of each size.  [default: 10]",
)
@click.option("--seed", type=int, default=0, metavar="N", show_default=True)
@_size_option("--length", 2, 20, "Updates in a program.")
@_size_option("--slots", 2, 4, "Slots, besides the scratch one.")
@_size_option("--filler", 0, 0, "Lines in a prompt that change nothing.")
@click.option("--family", type=click.Choice(FAMILIES), multiple=True, help="[default: all four]")
@click.option(
    "--values", type=click.IntRange(2, MAX_VALUES), default=100, metavar="N", show_default=True
)
@click.option(
    "--swaps",
    type=click.FloatRange(0, 1),
    default=0.8,
    metavar="P",
    show_default=True,
    help="The chance that a step is a swap, not a constant.",
)
@click.option(
    "--queries",
    type=click.IntRange(1),
    default=1,
    metavar="N",
    help="Slots to ask about.  [default: 1]",
)
@click.option("-o", "--output", default="-", metavar="FILE", help="[default: standard output]")
@click.option("--json", "_", is_flag=True, help="It is always JSON Lines.")
def generate(
    count: int,
    length: tuple[int, ...],
    slots: tuple[int, ...],
    filler: tuple[int, ...],
    family: tuple[str, ...],
    output: str,
    _: bool,
    **rest: Any,
) -> None:
    """Write problems as JSON Lines, with prompts and answers."""
    if min(length) < max(slots) or rest["queries"] > min(slots):
        raise click.UsageError("--length must be at least --slots, and --queries at most --slots")
    families = tuple(dict.fromkeys(family)) or FAMILIES
    sizes = dict.fromkeys(product(length, slots, filler))
    try:
        with click.open_file(output, "w", encoding="utf-8") as file:
            for updates, width, lines in sizes:
                recipe = Recipe(length=updates, slots=width, **rest)
                for problem in problems(recipe, count, lines, families):
                    file.write(json.dumps(problem) + "\n")
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InvalidInput(f"cannot write {output}: {error.strerror}") from None
    if output != "-":
        total = count * len(sizes) * len(families)
        say(f"Wrote {many(total, 'problem')} to {output}.", stderr=True)


@track.command()
@click.argument("file")
@click.option("--explain", metavar="SLOT", help="List the updates that this slot came through.")
@click.option(
    "--miss", type=click.IntRange(1), metavar="N", help="Say what changes without update N."
)
@click.option(
    "--miss-line", type=click.IntRange(1), metavar="N", help="Or without line N of a code file."
)
@json_option
def solve(
    file: str, explain: str | None, miss: int | None, miss_line: int | None, as_json: bool
) -> None:
    """Work out the final values of canonical records, or of a program in code."""
    for program in _programs(file):
        done = run(program)
        result: dict[str, Any] = {
            "instance_id": program.id,
            "final_state": done.state,
            "final_dependency_lengths": dependency_lengths(program, done),
            "slots": program.slots,
            "sensitivity": sensitivity(program, done),
        }
        if program.example is not None:
            result["example_id"] = program.example
        if explain is not None:
            result["explanation"] = [
                {
                    "update": n + 1,
                    "code": as_code(program.updates[n], program.slots),
                    "value": done.written[n],
                }
                for n in done.chain(_slot(program, explain))
            ]
        if miss or miss_line:
            without = run(program, _missed(program, miss, miss_line))
            states = zip(program.slots, done.state, without.state, strict=True)
            result["changed"] = {
                slot: {"was": was, "now": now} for slot, was, now in states if was != now
            }
        if as_json:
            say_json(result)
        else:
            _say_solution(result)


def _slot(program: Program, name: str) -> int:
    """The number of the slot that is given by its name, or by that number."""
    if name in program.slots:
        return program.slots.index(name)
    if name.isascii() and name.isdigit() and len(name) < 10 and int(name) < len(program.slots):
        return int(name)
    raise unknown(f"slot of {program.id[:40]}", name, program.slots[:30])


def _missed(program: Program, update: int | None, line: int | None) -> set[int]:
    """The places, from 0, of the updates that `--miss` and `--miss-line` name."""
    found = {n for n, each in enumerate(program.updates) if n + 1 == update or each.line == line}
    if not found:
        where = f"update {update}" if update else f"update on line {line}; --miss counts updates"
        raise InvalidInput(f"{program.id[:40]} has no {where}")
    return found


def _say_solution(result: dict[str, Any]) -> None:
    def shown(value: int | None) -> str:
        return "unknown" if value is None else str(value)

    pairs = zip(result["slots"], result["final_state"], strict=True)
    say(
        (f"{result['instance_id']}: ", QUIET),
        " ".join(f"{slot}={shown(value)}" for slot, value in pairs),
    )
    for step in result.get("explanation", ()):
        say(
            (f"  {step['update']:>4}. ", QUIET),
            f"{step['code']:<26}",
            (f" writes {step['value']}", QUIET),
        )
    if "changed" in result:
        changes = [
            f"{slot}={shown(each['now'])} (not {each['was']})"
            for slot, each in result["changed"].items()
        ]
        say("  If that is missed: ", ", ".join(changes) or "nothing changes")


@track.command()
@click.argument("file", metavar="PROBLEMS")
@click.argument("answers", nargs=-1)
@click.option(
    "--reader",
    "readers",
    type=click.Choice(list(READERS)),
    multiple=True,
    help="Also score this reference reader.",
)
@json_option
def score(file: str, answers: tuple[str, ...], readers: tuple[str, ...], as_json: bool) -> None:
    """Score files of answers, by family, length and form.

    An answer is a line of JSON or a row of CSV: instance_id or example_id, answer and, if you
    like, form.
    """
    if not answers and not readers:
        raise click.UsageError("give a file of ANSWERS, or a --reader")
    problem_set = ProblemSet(_programs(file), file)
    programs = problem_set.programs
    reports = {}
    for name in answers:
        with _open(name) as stream:
            reports[name] = scoring.score(programs, scoring.read_answers(stream, name, problem_set))
    for name in readers:
        reports[name] = scoring.score(programs, _read_by(name, programs))
    if as_json:
        for name, report in reports.items():
            say_json({"reader": name, **report})
    else:
        _say_scores(reports)


def _read_by(reader: str, programs: dict[str, Program]) -> Iterator[scoring.Answer]:
    """A reference reader's answer to each program, with a progress bar."""
    with progress(len(programs)) as advance:
        for number, (name, program) in enumerate(programs.items()):
            advance(number, f"{reader} has read {number:,} of {len(programs):,}")
            yield scoring.Answer(name, scoring.UNNAMED_FORM, READERS[reader](program))


def _say_scores(reports: dict[str, dict[str, Any]]) -> None:
    """Print a table with a column for each report. A group is named only on its first row."""

    def share(counts: dict[str, Any] | None) -> str:
        return f"{counts['accuracy']:.0%} of {counts['total']:,}" if counts else ""

    every = list(reports.values())
    scores = table("", "", *(f"{safe(name)}>" for name in reports))
    scores.add_row("all", "", *map(share, every))
    for group in ("family", "length", "form"):
        keys = list(dict.fromkeys(key for report in every for key in report[f"by_{group}"]))
        if group == "length":
            keys.sort(key=int)
        for n, key in enumerate(keys):
            heading = group if n == 0 else ""
            shares = [share(report[f"by_{group}"].get(key)) for report in every]
            scores.add_row(heading, safe(key), *shares)
    words = ("both right", "lost the reference", "lost the last mention")
    for family in every[0]["paired"]:
        for n, outcome in enumerate(scoring.OUTCOMES):
            heading = f"{family} and its aperiodic twin" if n == 0 else ""
            counts = [f"{report['paired'][family][outcome]:,}" for report in every]
            scores.add_row(heading, words[n], *counts)
    show(scores)
    for name, report in reports.items():
        if report["unanswered"]:
            say((f"{name}: {report['unanswered']:,} unanswered, counted as wrong", WARNING))
