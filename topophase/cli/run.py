"""`topophase run`."""

import sys
from contextlib import redirect_stdout
from typing import Any

import click

from ..models.errors import InvalidInput
from ..tapes.matching import Mismatch, brief
from ..tapes.runner import TapeRunner
from .output import BAD, GOOD, QUIET, many, say, say_json
from .subjects import tape_runner


@click.command()
@click.argument("tapes", metavar="TAPE...", nargs=-1, required=True)
@click.option("--db", metavar="FILE", help="Play on this store.  [default: a new one in RAM]")
@click.option("--scope", default="default", metavar="NAME", help="For lines that name none.")
@click.option("--system", metavar="SYSTEM", help="Play on your own machines: file.py:name.")
@click.option(
    "--implementation", metavar="CLASS", help="Also play on a service for SYSTEM: file.py:Class."
)
@click.option("--json", "as_json", is_flag=True, help="Print each line's result as JSON.")
def run(
    tapes: tuple[str, ...],
    db: str | None,
    scope: str,
    system: str | None,
    implementation: str | None,
    as_json: bool,
) -> None:
    """Play tapes of operations and check what they expect.

    A tape stops at its first failing line. Give - to read one from standard input.
    """
    if implementation is None:
        runner = tape_runner(system, db, scope)
    elif system and not db:
        runner = _service_runner(system, implementation)
    else:
        raise click.UsageError("--implementation needs --system, and takes no --db")
    loaded = [(name, _load(runner, name)) for name in tapes]
    failed = 0
    for name, lines in loaded:
        wrong = None
        for place, line, result, wrong in runner.play(lines):
            if as_json:
                say_json({"failed": place, **wrong._asdict()} if wrong else result)
            if wrong:
                _report(place, line, wrong, stderr=as_json)
        if wrong:
            failed += 1
        elif not as_json:
            say(("ok    ", GOOD), name, (f"  {many(len(lines), 'line')}", QUIET))
    if not as_json and len(tapes) > 1:
        say(f"{len(tapes) - failed} of {len(tapes)} tapes hold")
    sys.exit(1 if failed else 0)


def _service_runner(system: str, implementation: str) -> TapeRunner[Any]:
    # Imported here, since bulk input to the memory has no use for them.
    from ..verify.services.loading import load_both
    from ..verify.services.tapes import ServiceTapes

    with redirect_stdout(sys.stderr):
        return ServiceTapes(load_both(system, implementation)[1])


def _load(runner: TapeRunner[Any], name: str) -> list[Any]:
    try:
        with click.open_file(name, "rb") as file:
            return runner.read(file, "<stdin>" if name == "-" else name)
    except OSError as error:
        raise InvalidInput(f"cannot read {name}: {error.strerror}") from None


def _report(place: str, line: object, wrong: Mismatch, stderr: bool) -> None:
    say(("FAIL  ", BAD), place, stderr=stderr)
    for label, text in (("line", brief(line)), ("expected", wrong.expected), ("got", wrong.got)):
        say((f"      {label:<10}", QUIET), text, stderr=stderr)
