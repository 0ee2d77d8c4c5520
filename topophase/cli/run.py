"""`topophase run`."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any

import click

from ..models.errors import InvalidInput, Refused, StorageError
from ..tapes import Line, read_tape
from ..tapes.matching import Mismatch, Played, brief
from ..tracking import ledger  # noqa: F401 (It adds its operations to tapes.)
from ..verify.core.player import Outcome, Player
from .output import BAD, GOOD, QUIET, many, say, say_json


@click.command()
@click.argument("tapes", metavar="TAPE...", nargs=-1, required=True)
@click.option("--db", metavar="FILE", help="Play on this store.  [default: a new one in RAM]")
@click.option("--scope", default="default", metavar="NAME", help="For lines that name none.")
@click.option("--system", metavar="SYSTEM", help="Play on your own machines: file.py:name.")
@click.option("--json", "as_json", is_flag=True, help="Print each line's result as JSON.")
def run(
    tapes: tuple[str, ...], db: str | None, scope: str, system: str | None, as_json: bool
) -> None:
    """Play tapes of operations and check what they expect.

    A tape stops at its first failing line. Give - to read one from standard input.
    """
    if system and db:
        raise click.UsageError("--db is for the memory core; a SYSTEM has no store")
    read: Callable[[IO[bytes], str], list[Any]] = read_tape
    play: Callable[[list[Any]], Iterator[Played]] = partial(_on_memory, db, scope)
    if system:
        # Imported here because it is slow to load, and bulk input has no need of it.
        from ..verify.systems import loading
        from ..verify.systems import tapes as on_system

        read, play = on_system.read, partial(on_system.play, loading.load(system).declared)
    loaded = [(name, _load(read, name)) for name in tapes]
    failed = 0
    for name, lines in loaded:
        wrong = None
        for place, line, result, wrong in play(lines):
            if as_json:
                say_json({"failed": place, **wrong._asdict()} if wrong else result)
            if wrong:
                _report(place, line, wrong, stderr=as_json)
        failed += wrong is not None
        if not wrong and not as_json:
            say(("ok    ", GOOD), name, (f"  {many(len(lines), 'line')}", QUIET))
    if not as_json and len(tapes) > 1:
        say(f"{len(tapes) - failed} of {len(tapes)} tapes hold")
    sys.exit(1 if failed else 0)


def _load(read: Callable[[IO[bytes], str], list[Any]], name: str) -> list[Any]:
    try:
        with click.open_file(name, "rb") as file:
            return read(file, "<stdin>" if name == "-" else name)
    except OSError as error:
        raise InvalidInput(f"cannot read {name}: {error.strerror}") from None


def _on_memory(db: str | None, scope: str, lines: list[Line]) -> Iterator[Played]:
    with Player(db, scope) as player:
        for number, line in enumerate(lines):
            try:
                outcome = player.play(line)
            except (InvalidInput, StorageError) as error:
                kept = "\nThe lines before it were applied, except in an open batch."
                raise type(error)(f"{line.place}: {error}{kept if db and number else ''}") from None
            yield line.place, line.source, _result(outcome), outcome.mismatch
            if outcome.mismatch:
                return


def _result(outcome: Outcome) -> object:
    if isinstance(error := outcome.error, Refused):
        return {"refused": error.invariant, "guard": error.guard, "reason": error.reason}
    return {"fault": True} if error else outcome.result


def _report(place: str, line: object, wrong: Mismatch, stderr: bool) -> None:
    say(("FAIL  ", BAD), place, stderr=stderr)
    for label, text in (("line", brief(line)), ("expected", wrong.expected), ("got", wrong.got)):
        say((f"      {label:<10}", QUIET), text, stderr=stderr)
