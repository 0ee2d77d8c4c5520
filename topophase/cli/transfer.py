"""`topophase import`, `export`, `backup` and `copy`."""

import os
import sys
from contextlib import ExitStack
from typing import IO, Any

import click

from ..files.dates import ORDERS
from ..memory.memory import Memory, engine_of
from ..models.errors import InvalidInput, TopoPhaseError
from ..transfer.copying import copy_store
from ..transfer.doctor import size
from ..transfer.files import export_file, opened
from ..transfer.importing import Importing
from ..transfer.report import Imported
from .doctor import counting
from .output import QUIET, WARNING, json_option, many, progress, say, say_json
from .store import db_option, existing, scope_option, some

_OUT_OF_REACH = ("A later `forget` does not reach it.", QUIET)


def _columns(_: object, __: object, pairs: tuple[str, ...]) -> dict[str, list[str]]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("write FIELD=NAME, such as content=Comment")
    named: dict[str, list[str]] = {}
    for field, name in (pair.split("=", 1) for pair in pairs):
        named.setdefault(field.strip(), []).append(name)
    return named


@click.command("import")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@db_option
@scope_option
@click.option(
    "--column",
    "columns",
    multiple=True,
    callback=_columns,
    metavar="FIELD=NAME",
    help="The column or key NAME holds this field, as in content=Comment, or scope=user_id for a "
    "scope each. Can be repeated.",
)
@click.option("--source", metavar="TEXT", help="The source of rows that name none.")
@click.option("--thread", metavar="NAME", help="The thread of rows that name none.")
@click.option("--timezone", metavar="ZONE", help="For times with no offset, as in Asia/Tokyo.")
@click.option("--dates", type=click.Choice(ORDERS), help="The order in a date like 01/02/2026.")
@click.option("--encoding", metavar="NAME", help="For text that is not UTF-8 or UTF-16.")
@json_option
def import_(
    files: tuple[str, ...],
    db: str,
    scope: str,
    timezone: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Add observations from CSV, JSON, a chat log, a tape or an export.

    ChatGPT's and Claude's conversations.json, OpenAI Responses items, LangChain messages, mem0's
    results and the MCP memory server's file need no options.

    All is added or nothing is. Rows whose ids are already there, or were forgotten, are left out
    and reported. Give - to read standard input.
    """
    reports = []
    with ExitStack() as stack:
        streams = [sys.stdin.buffer if f == "-" else stack.enter_context(opened(f)) for f in files]
        memory = stack.enter_context(Memory(db, scope=scope, timezone=timezone))
        importing = Importing(memory, **options, has_several=len(files) > 1)
        try:
            with memory.batch():
                reports = [_import(importing, stream) for stream in streams]
                importing.check_columns()
        except TopoPhaseError as error:
            error.add_note("Nothing was imported.")
            raise
    for name, report in zip(files, reports, strict=True):
        if as_json:
            say_json(report)
        else:
            _tell(name, None if "scope" in options["columns"] else scope, report)


def _import(importing: Importing, stream: IO[bytes]) -> Imported:
    total = os.fstat(stream.fileno()).st_size if stream.seekable() else 0
    of = f" of {total / 1e6:,.1f}" if total else ""
    with progress(total or None) as advance:
        return importing.read(stream, lambda done: advance(done, f"read {done / 1e6:,.1f}{of} MB"))


def _tell(name: str, scope: str | None, report: Imported) -> None:
    """`scope` is `None` if the rows name their own."""
    scopes = report.scopes or ([scope] if scope else [])
    noun = "scopes" if len(scopes) > 1 else "scope"
    into = f" into {noun} {some(map(repr, scopes))}" if scopes else ""
    say(f"Imported {many(report.added, 'row')} from {name}{into}.")
    if report.erased:
        say((f"Forgot {some(report.erased, 50)}, as the tape says.", WARNING))
    if report.already_there:
        say(f"Skipped {report.already_there:,} already there.")
    if report.forgotten:
        say((f"Skipped {len(report.forgotten):,} forgotten: {some(report.forgotten, 50)}", WARNING))
    if report.without_text:
        say(f"Skipped {many(report.without_text, 'message')} with no text.")
    if report.dropped:
        counts = (f"{kind} ({count:,})" for kind, count in sorted(report.dropped.items()))
        say(f"Dropped: {', '.join(counts)}")
    if report.kept_as_metadata:
        say(f"Kept as metadata: {some(report.kept_as_metadata)}")
    if report.ignored:
        say(f"Ignored, beside the rows: {some(report.ignored)}")
    for warning in report.warnings:
        say((f"Warning: {warning}", WARNING))


@click.command()
@click.argument("file", required=False)
@db_option
@scope_option
@click.option("-o", "--output", metavar="FILE", help="The same as giving FILE.")
@json_option
def export(file: str | None, db: str, scope: str, output: str | None, as_json: bool) -> None:
    """Write a scope's shareable text, and the structure of the rest.

    It is JSON Lines, which `import` reads. Without FILE it goes to standard output.
    """
    memory, file = existing(db, scope), file or output or "-"
    if file == "-":
        try:
            export_file(memory, sys.stdout.buffer)
            sys.stdout.buffer.flush()
        except BrokenPipeError:
            raise
        except OSError as error:
            raise InvalidInput(f"cannot write the export: {error.strerror}") from None
        return
    count = export_file(memory, file)
    if as_json:
        say_json({"file": file, "records": count})
    else:
        say(f"Exported {many(count, 'record')} to {file}. ", _OUT_OF_REACH)


@click.command()
@click.argument("file", required=False)
@db_option
@click.option("-o", "--output", metavar="FILE", help="The same as giving FILE.")
@json_option
def backup(file: str | None, db: str, output: str | None, as_json: bool) -> None:
    """Copy a whole store to a new FILE, even while it is in use."""
    if not (file := file or output) or file == "-":
        raise click.UsageError("name the new FILE to copy the store to")
    with Memory(db, create=False) as memory:
        memory.backup(file)
    with Memory(file, create=False) as copy:
        scopes = len(copy.scopes())
    if as_json:
        say_json({"file": file, "scopes": scopes})
    else:
        say(f"Copied {many(scopes, 'scope')} to {file}. ", _OUT_OF_REACH)


@click.command()
@click.argument("destination")
@db_option
@json_option
def copy(destination: str, db: str, as_json: bool) -> None:
    """Copy a whole store to PostgreSQL, or from it to a file.

    Tombstones, vectors and the audit go too. Stop its writers first. DESTINATION must have none of
    its scopes.
    """
    with Memory(db, create=False) as old, Memory(destination) as new:
        source, target = engine_of(old).store, engine_of(new).store
        records = size(source, old.scopes())
        with counting("copied", records) as advance:
            scopes = copy_store(source, target, advance)
    if as_json:
        say_json({"records": records, "scopes": scopes})
    else:
        say(f"Copied {many(records, 'record')} in {many(scopes, 'scope')}. ", _OUT_OF_REACH)
