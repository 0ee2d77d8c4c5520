"""`topophase forget`."""

from collections.abc import Iterable

import click

from ..memory.memory import Memory, engine_of
from ..models.errors import refused_as
from ..models.records import Receipt, Record
from ..models.serialization import to_json
from ..models.states import Blocked, Erasure
from .output import GOOD, WARNING, json_option, many, say, say_json
from .store import db_option, existing, say_list, scope_option, some

_MOST_LISTED = 50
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
@click.option("--dry-run", is_flag=True, help="Only list what would go, and what would stay.")
@click.option("--whole-scope", is_flag=True, help="Forget the scope itself, in place of ids.")
@json_option
def forget(
    ids: tuple[str, ...], db: str, scope: str, dry_run: bool, whole_scope: bool, as_json: bool
) -> None:
    """Erase records, and all that may repeat them.

    It lists what stays and may say the same. If one id is unknown, nothing is erased. Backups and
    exports are not reached.
    """
    if bool(ids) == whole_scope:
        raise click.UsageError("give either some ids or --whole-scope")
    memory = existing(db, scope)
    if whole_scope:
        _forget_scope(memory, scope, dry_run, as_json)
        return
    ids = tuple(dict.fromkeys(ids))
    with refused_as("forget"):
        around = [memory.connections(id) for id in ids]
        receipt = memory.forget_all(ids, dry_run=dry_run)
    going = _others((each for found in around for each in found.dependents), ids)
    also = [record.id for record in going]
    if as_json:
        result = {"ids": ids, **to_json(receipt), "changed": also}
        del result["version"]
        if dry_run:
            sources = (each for found in around for each in found.drawn_from)
            result["drawn_from"] = [record.id for record in _others(sources, [*ids, *also])]
        say_json(result)
        return
    if receipt.erasure:
        say(f"Forgot {some(ids)}", f", and with that {some(also)}." if also else ".")
        say(_ERASURE[receipt.erasure])
    else:
        say_list("Would forget", map(memory.get, ids))
        say_list("And with that", going)
    _say_remaining(memory, receipt, "would stay" if dry_run else "stay")
    if dry_run:
        say("Nothing was changed.")


def _say_remaining(memory: Memory, receipt: Receipt, verb: str) -> None:
    records = map(memory.get, receipt.remaining)
    say_list(f"These {verb}, and may say the same", records, _MOST_LISTED)
    if receipt.unsearched:
        count = many(receipt.unsearched, "record")
        say((f"{count} were not looked at; `topophase mentions` reads them all.", WARNING))


def _others(records: Iterable[Record], besides: Iterable[str]) -> list[Record]:
    found = {record.id: record for record in records if Blocked.FORGOTTEN not in record.blocked}
    return [found[id] for id in sorted(found.keys() - set(besides))]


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
