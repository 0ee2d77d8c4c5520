"""`topophase search`, `show`, `disclose` and `mentions`."""

from collections.abc import Callable

import click

from ..files.json_rows import parse
from ..models.errors import refused_as
from ..models.records import Record, View
from ..models.serialization import to_json
from .output import QUIET, WARNING, json_option, many, say, say_json
from .store import db_option, existing, one_line, say_list, scope_option, what

_MOST_LISTED = 50
_IN_HEADING = ("id", "version", "kind", "type", "status", "blocked", "overtaken", "a", "b")
_SAME_IN_EVERY_VERSION = ("phase", "tier", "consent")


@click.command()
@click.argument("query", nargs=-1, required=True)
@db_option
@scope_option
@click.option("--limit", type=click.IntRange(0), default=10, metavar="N", show_default=True)
@click.option("--where", metavar="JSON", help='A filter, as in {"speaker": "alice"}.')
@click.option("--as-of", metavar="TIME", help="Find what was valid at this instant.")
@json_option
def search(
    query: tuple[str, ...],
    db: str,
    scope: str,
    limit: int,
    where: str | None,
    as_of: str | None,
    as_json: bool,
) -> None:
    """Find current records by their words.

    Cold and expired records are not found; `mentions` finds those too.
    """
    conditions = None if where is None else parse(where, " of --where, which must be JSON")
    hits = existing(db, scope).search(" ".join(query), limit=limit, where=conditions, as_of=as_of)
    if as_json:
        say_json(hits)
        return
    width = max((len(hit.id) for hit in hits), default=0)
    for hit in hits:
        speaker = getattr(hit.record, "speaker", None)
        text = ("[no_consent]", WARNING) if hit.text is None else one_line(hit.text)
        who = f"{one_line(speaker)}: " if speaker else ""
        mark = ("  [overtaken]" if hit.record.overtaken else "", WARNING)
        say(f"{hit.id:<{width}}", (f"  {hit.score:5.2f}  {who}", QUIET), text, mark)
    if not hits:
        say("Nothing was found.", stderr=True)


@click.command()
@click.argument("id")
@db_option
@scope_option
@json_option
def show(id: str, db: str, scope: str, as_json: bool) -> None:
    """Show a record with its versions, its sources and its dependents."""
    memory = existing(db, scope)
    with refused_as("show"):
        versions, around = memory.history(id), memory.connections(id)
    latest = versions[-1]
    if as_json:
        say_json({"record": latest, "versions": versions, **to_json(around)})
        return
    say((latest.id, "bold"), f"  {what(latest)}")
    _say_fields(latest, lambda name: name in _SAME_IN_EVERY_VERSION)
    for version in reversed(versions):
        say(f"Version {version.version}", *_status_parts(version))
        _say_fields(version, lambda name: name not in _IN_HEADING + _SAME_IN_EVERY_VERSION)
    say_list("Drawn from", around.drawn_from, _MOST_LISTED)
    say_list("Dependents", around.dependents, _MOST_LISTED)


@click.command()
@db_option
@scope_option
@json_option
def disclose(db: str, scope: str, as_json: bool) -> None:
    """List all text still stored in a scope, even what reads hide.

    For a person who asks to see their data, and for finding what to forget. It is audited.
    """
    _say_stored(existing(db, scope).disclose(), as_json)


@click.command()
@click.argument("query", nargs=-1, required=True)
@db_option
@scope_option
@json_option
def mentions(query: tuple[str, ...], db: str, scope: str, as_json: bool) -> None:
    """Find stored text with all these words, even what reads hide.

    For finding what to forget. It is audited.
    """
    _say_stored(existing(db, scope).mentions(" ".join(query)), as_json)


def _say_stored(records: list[Record], as_json: bool) -> None:
    if as_json:
        say_json(records)
        return
    for record in records:
        say(
            (f"{record.id}", "bold"),
            f"  {what(record)}, version {record.version}",
            *_status_parts(record),
        )
        _say_fields(
            record, lambda name: name not in (*_IN_HEADING, *_SAME_IN_EVERY_VERSION, "form")
        )
    say(f"{many(len(records), 'version')} with text", stderr=True)


def _status_parts(record: Record) -> list[tuple[str, str]]:
    """The end of a heading, as styled text: the record's status, and why it is blocked."""
    status = getattr(record, "status", None)
    reasons = [*record.blocked, *(["overtaken"] if getattr(record, "overtaken", False) else [])]
    if isinstance(record, View) and record.successor:
        reasons.append("replaced")
    blocked = f"  [{', '.join(reasons)}]" if reasons else ""
    return [(f", {status}" if status else "", ""), (blocked, WARNING)]


def _say_fields(record: Record, is_wanted: Callable[[str], bool]) -> None:
    """Print the wanted fields that are not empty, with the main text first."""
    text = record.text
    fields = sorted(to_json(record).items(), key=lambda field: field[1] != text)
    for name, value in fields:
        if is_wanted(name) and value not in (None, []):
            shown = " ".join(value) if name == "consent" else one_line(value)
            say((f"  {name:<16}", QUIET), shown)
