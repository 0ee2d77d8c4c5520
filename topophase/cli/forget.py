"""`topophase forget`."""

from collections.abc import Iterable

import click

from ..memory.memory import Memory, engine_of
from ..models.errors import refused_as
from ..models.records import Record
from ..models.states import Blocked, Erasure
from .output import GOOD, WARNING, json_option, many, say, say_json
from .store import db_option, existing, say_list, scope_option, some

_ERASURE = {
    Erasure.COMPLETE: ("Erasure is complete: the text is out of the store's files.", GOOD),
    Erasure.PENDING: (
        "Erasure is pending: reads hide the text, but another reader keeps it in the log. "
        "Repeat this when that reader is done.",
        WARNING,
    ),
    Erasure.LOGICAL: ("Erasure is logical: the text is out of every row.", WARNING),
}


@click.command()
@click.argument("ids", metavar="ID...", nargs=-1)
@db_option
@scope_option
@click.option("--dry-run", is_flag=True, help="Only list what would go, and what it came from.")
@click.option("--whole-scope", is_flag=True, help="Forget the scope itself, in place of ids.")
@json_option
def forget(
    ids: tuple[str, ...], db: str, scope: str, dry_run: bool, whole_scope: bool, as_json: bool
) -> None:
    """Erase records, and all that may repeat them.

    If one id is unknown, nothing is erased. Backups and exports are not reached.
    """
    if bool(ids) == whole_scope:
        raise click.UsageError("give either some ids or --whole-scope")
    memory = existing(db, scope)
    if whole_scope:
        _forget_scope(memory, scope, dry_run, as_json)
        return
    ids = tuple(dict.fromkeys(ids))
    if dry_run:
        _rehearse(memory, ids, as_json)
        return
    with memory.batch():
        going, _ = _reach(memory, ids)
        also = [record.id for record in going]
        for id in ids:
            memory.forget(id)
    erasure = memory.forget(ids[0]).erasure  # Inside a batch it is always pending.
    if as_json:
        say_json({"ids": ids, "changed": also, "erasure": erasure})
    elif erasure:
        say(f"Forgot {some(ids)}", f", and with that {some(also)}." if also else ".")
        say(_ERASURE[erasure])


def _reach(memory: Memory, ids: tuple[str, ...]) -> tuple[list[Record], list[Record]]:
    """What else would go, and what these ids were drawn from that would stay."""
    with refused_as("forget"):
        around = [memory.connections(id) for id in ids]
    going = _others((each for found in around for each in found.dependents), ids)
    sources = (each for found in around for each in found.drawn_from)
    return going, _others(sources, [*ids, *(record.id for record in going)])


def _others(records: Iterable[Record], besides: Iterable[str]) -> list[Record]:
    found = {record.id: record for record in records if Blocked.FORGOTTEN not in record.blocked}
    return [found[id] for id in sorted(found.keys() - set(besides))]


def _rehearse(memory: Memory, ids: tuple[str, ...], as_json: bool) -> None:
    going, staying = _reach(memory, ids)
    if as_json:
        changed, drawn_from = ([record.id for record in each] for each in (going, staying))
        say_json({"ids": ids, "changed": changed, "drawn_from": drawn_from, "erasure": None})
        return
    say_list("Would forget", map(memory.get, ids))
    say_list("And with that", going)
    say_list("Drawn from these, which would stay and may say the same", staying)
    say("Nothing was changed.")


def _forget_scope(memory: Memory, scope: str, dry_run: bool, as_json: bool) -> None:
    with engine_of(memory).reading() as (_, transaction):
        count = transaction.count()
    erasure = None if dry_run else memory.forget_scope().erasure
    if as_json:
        say_json({"scope": scope, "records": count, "erasure": erasure})
        return
    if not count:
        say(f"Scope {scope!r} had nothing to forget.")
        return
    say(f"{'Would forget' if dry_run else 'Forgot'} scope {scope!r}, with {many(count, 'record')}.")
    say(_ERASURE[erasure] if erasure else "Nothing was changed.")
