"""`topophase run`."""

import sys

import click

from ..engine.tapes import Line, Outcome, Player, read_tape
from ..engine.tapes.matching import brief
from ..models.errors import InvalidInput, Refused, StorageError
from .output import BAD, GOOD, QUIET, say, say_json


@click.command()
@click.argument("tapes", metavar="TAPE...", nargs=-1, required=True)
@click.option("--db", metavar="FILE", help="Play on this store.  [default: a new one in RAM]")
@click.option("--scope", default="default", metavar="NAME", help="For lines that name none.")
@click.option("--json", "as_json", is_flag=True, help="Print each line's result as JSON.")
def run(tapes: tuple[str, ...], db: str | None, scope: str, as_json: bool) -> None:
    """Play tapes of operations and check what they expect.

    A tape stops at its first failing line. Give - to read one from standard input.
    """
    loaded = [(name, _load(name)) for name in tapes]
    failed = 0
    for name, lines in loaded:
        with Player(db, scope) as player:
            failure = _play(player, lines, as_json, is_kept=db is not None)
        failed += failure is not None
        if failure:
            _report(failure, stderr=as_json)
        elif not as_json:
            say(("ok    ", GOOD), name, (f"  {_many(len(lines), 'line')}", QUIET))
    if not as_json and len(tapes) > 1:
        say(f"{len(tapes) - failed} of {len(tapes)} tapes hold")
    sys.exit(1 if failed else 0)


def _load(name: str) -> list[Line]:
    try:
        with click.open_file(name, "rb") as file:
            return read_tape(file, "<stdin>" if name == "-" else name)
    except OSError as error:
        raise InvalidInput(f"cannot read {name}: {error.strerror}") from None


def _play(player: Player, lines: list[Line], as_json: bool, is_kept: bool) -> Outcome | None:
    for number, line in enumerate(lines):
        try:
            outcome = player.play(line)
        except (InvalidInput, StorageError) as error:
            kept = "\nThe lines before it were applied, except in an open batch."
            raise type(error)(
                f"{line.place}: {error}{kept if is_kept and number else ''}"
            ) from None
        if as_json:
            say_json(_as_json(outcome))
        if outcome.mismatch:
            return outcome
    return None


def _as_json(outcome: Outcome) -> object:
    if outcome.mismatch:
        return {"failed": outcome.line.place, **outcome.mismatch._asdict()}
    if isinstance(error := outcome.error, Refused):
        return {"refused": error.invariant, "guard": error.guard, "reason": error.reason}
    return {"fault": True} if error else outcome.result


def _report(failure: Outcome, stderr: bool) -> None:
    assert failure.mismatch is not None
    say(("FAIL  ", BAD), failure.line.place, stderr=stderr)
    say(("      line      ", QUIET), brief(failure.line.source), stderr=stderr)
    say(("      expected  ", QUIET), failure.mismatch.expected, stderr=stderr)
    say(("      got       ", QUIET), failure.mismatch.got, stderr=stderr)


def _many(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
