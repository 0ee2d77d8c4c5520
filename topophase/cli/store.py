"""What the commands that work on a store share: their options, and how a record is printed."""

import json
from collections.abc import Iterable
from typing import Any

import click

from ..memory.memory import Memory
from ..models.records import Candidate, Observation, Record, Relation
from .output import QUIET, WARNING, say

db_option = click.option(
    "--db",
    required=True,
    metavar="STORE",
    envvar="TOPOPHASE_DB",
    show_envvar=True,
    help="A file, or a postgresql:// URL.",
)
scope_option = click.option(
    "--scope", default="default", metavar="NAME", show_default=True, help="The user or tenant."
)
_BRIEF = 100  # Characters.


def existing(db: str, scope: str) -> Memory:
    """Open a store until the command ends.

    A mistyped path creates nothing, and a mistyped scope gets a hint.
    """
    memory = Memory(db, scope=scope, create=False)
    click.get_current_context().call_on_close(memory.close)
    if scope not in (others := memory.scopes()):
        hint = f"; this store has {some(map(repr, others))}" if others else ""
        say((f"scope {scope!r} is empty{hint}", WARNING), stderr=True)
    return memory


def some(names: Iterable[str], most: int = 10) -> str:
    """The first few names, and how many more there are."""
    every = list(names)
    listed = ", ".join(every[:most])
    if len(every) > most:
        listed += f" and {len(every) - most:,} more"
    return listed


def one_line(value: Any) -> str:
    """Text, or anything else as JSON, with no line breaks or tabs."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.replace("\n", "\\n").replace("\t", " ")


def brief(value: Any) -> str:
    """`one_line`, cut short if it is long."""
    text = one_line(value)
    return text if len(text) <= _BRIEF else text[: _BRIEF - 1] + "…"


def what(record: Record) -> str:
    """What sort of record this is, in a few words."""
    if isinstance(record, Relation):
        return f"{record.type} between {record.a} and {record.b}"
    if isinstance(record, Candidate):
        return f"{record.phase} candidate"
    return record.kind if isinstance(record, Observation) else f"{record.kind} view"


def say_briefly(record: Record, indent: str = "  ") -> None:
    """Print a record on one line."""
    text = record.text
    blocked = f"[{', '.join(record.blocked)}]" if record.blocked else ""
    shown = "" if text is None else brief(text)
    say(indent, record.id, (f"  {what(record)}  ", QUIET), shown, (blocked, WARNING))


def say_list(heading: str, records: Iterable[Record], most: int | None = None) -> None:
    """Print up to `most` records under a heading, or nothing if there are none."""
    every = list(records)
    if every:
        say(f"{heading} ({len(every):,}):")
    for record in every[:most]:
        say_briefly(record)
    if most is not None and len(every) > most:
        say((f"  and {len(every) - most:,} more; --json lists them all", QUIET))
