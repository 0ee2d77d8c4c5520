"""`topophase doctor`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

import click

from ..memory.memory import Memory, engine_of
from ..models.errors import InvalidInput
from ..models.states import Erasure
from ..transfer import doctor as checkup
from .output import BAD, GOOD, QUIET, WARNING, json_option, many, progress, say, say_json
from .store import db_option

_MOST_SHOWN, _MOST_FOUND = 30, 10_000


@click.command()
@db_option
@click.option("--scope", metavar="NAME", help="Check this scope's records only.  [default: all]")
@click.option("--rebuild", is_flag=True, help="First rebuild all indexes from the records.")
@json_option
def doctor(db: str, scope: str | None, rebuild: bool, as_json: bool) -> None:
    """Check a store's file, its indexes and every invariant on its records.

    The built-in views are computed from the records and the indexes, so --rebuild mends them all.
    """
    with Memory(db, create=False) as memory:
        store, scopes = engine_of(memory).store, memory.scopes()
        if scope is not None and scope not in scopes:
            raise InvalidInput(f"the store has no scope {scope!r}")
        if rebuild:
            with counting("indexed", checkup.size(store, scopes)) as advance:
                checkup.rebuild(store, advance)
        scopes = scopes if scope is None else [scope]
        records = checkup.size(store, scopes)
        with counting("checked", records) as advance:
            problems = list(islice(checkup.examine(store, scopes, advance), _MOST_FOUND))
        erasure = store.finish_erasure()
    if as_json:
        counts = {"scopes": len(scopes), "records": records, "rebuilt": rebuild, "erasure": erasure}
        say_json({"ok": not problems, **counts, "problems": [p._asdict() for p in problems]})
    else:
        say(
            "Rebuilt the indexes, and checked" if rebuild else "Checked",
            f" {many(records, 'record')} in {many(len(scopes), 'scope')}.",
        )
        if erasure == Erasure.PENDING:
            say(("An erasure is pending. Another reader may be holding the log.", WARNING))
        _tell(problems, rebuild)
    sys.exit(1 if problems else 0)


@contextmanager
def counting(verb: str, total: int) -> Iterator[checkup.Progress]:
    done = 0
    with progress(total) as advance:

        def count(more: int) -> None:
            nonlocal done
            done += more
            advance(done, f"{verb} {done:,} of {total:,} records")

        yield count


def _tell(problems: list[checkup.Problem], was_rebuilt: bool) -> None:
    for check, detail, scope, id in problems[:_MOST_SHOWN]:
        place = f"scope {scope!r}: " if scope else ""
        if id:
            place = f"{id!r} in {place}"
        say((f"{check:<12}", BAD), f" {place}{detail}")
    if len(problems) > _MOST_SHOWN:
        say(("... --json lists more", QUIET))
    if not problems:
        say(("No problems.", GOOD))
        return
    at_least = "At least " if len(problems) == _MOST_FOUND else ""
    say((f"{at_least}{many(len(problems), 'problem')}.", BAD))
    if not was_rebuilt and any(problem.check in ("index", "file") for problem in problems):
        say("--rebuild mends indexes. For damaged records, go back to a backup.")
    else:
        say("Records are never repaired by guessing: go back to a backup.")
