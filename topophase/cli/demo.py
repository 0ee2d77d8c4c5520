"""`topophase demo`. Every value that it prints was read back from a real file."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import click

from ..memory.memory import Memory, engine_of
from ..models.errors import Refused
from ..verify.core.fuzzing.target import core_target
from . import output
from .options import SECONDS
from .output import BAD, GOOD, QUIET, say
from .running import summary, watched_fuzz

_WORDS = ("Old Street", "New Avenue", "harbour")


class Fact(NamedTuple):
    label: str
    value: str
    as_expected: bool = True


@click.command()
@click.option("--seconds", type=SECONDS, default=3, metavar="N", help="Of fuzzing.  [default: 3]")
@output.json_option
def demo(seconds: float, as_json: bool) -> None:
    """Follow an address from being heard to being erased."""
    chapters: dict[str, list[Fact]] = {}
    with tempfile.TemporaryDirectory() as folder, Memory(Path(folder, "demo.db")) as memory:
        for part in _story(memory, seconds):
            if isinstance(part, str):
                facts = chapters[part] = []
            else:
                facts.append(part)
            if not as_json:
                _print(part, len(chapters))
    holds = all(fact.as_expected for facts in chapters.values() for fact in facts)
    if as_json:
        story = {title: {f.label: f.value for f in facts} for title, facts in chapters.items()}
        output.say_json({"holds": holds, "story": story})
    elif holds:
        say()
        say(("All as promised.", GOOD), " Next: topophase spec show, fuzz or check.")
    sys.exit(0 if holds else 1)


def _print(part: str | Fact, chapter: int) -> None:
    if isinstance(part, str):
        if chapter > 1:
            say()
        say((f"{chapter}. {part}", "bold"))
    else:
        surprise = ("" if part.as_expected else "  <- not as promised", BAD)
        say((f"   {part.label:<13}", QUIET), part.value, surprise)


def _story(memory: Memory, seconds: float) -> Iterator[str | Fact]:
    def show(id: str, field: str, status: str) -> Fact:
        record: Any = memory.get(id)
        text = getattr(record, field)
        return Fact(
            id,
            f"{record.status:<12} {'(no text)' if text is None else repr(text)}",
            record.status == status,
        )

    def place(tier: str, phase: str) -> Fact:
        record: Any = memory.get("address")
        where = f"tier {record.tier:<5} phase {record.phase:<13} {record.content or '(no text)'}"
        return Fact("address", where, (record.tier, record.phase) == (tier, phase))

    def search(query: str, *ids: str) -> Fact:
        found = sorted(hit.id for hit in memory.search(query))
        return Fact("search", f"{query!r} finds {', '.join(found) or 'nothing'}", found == [*ids])

    def scan(*expected: str) -> Fact:
        image = engine_of(memory).store.image().lower()
        found = [word for word in _WORDS if word.lower().encode() in image]
        return Fact(
            "file",
            f"a scan of its bytes finds {', '.join(found) or 'nothing'}",
            found == [*expected],
        )

    def insight(id: str, statement: str) -> None:
        memory.assemble([memory.get("address")], id=id)
        memory.crystallize(id, statement, uncertainty="one report", falsifiers=["a move"])

    yield "Alice gives her address. It is summarised, and crystallized into an insight."
    heard = memory.observe(
        "I live at 12 Old Street", id="address", kind="user_self_report", speaker="alice"
    )
    memory.derive("summary", "Lives on Old Street", id="summary", sources=[heard], loss="number")
    insight("insight", "Can walk to the harbour")
    yield show("address", "content", "current")
    yield show("summary", "body", "fresh")
    yield show("insight", "statement", "live")

    yield "It was wrong. Correcting it ends what was made from it."
    memory.correct("address", "I live at 90 New Avenue")
    yield show("address", "content", "current")
    yield show("summary", "body", "stale")
    yield show("insight", "statement", "invalidated")
    yield search("Old Street")
    try:
        memory.derive("summary", "Lives on Old Street", sources=[heard], loss="number")
        yield Fact("late write", "a summary of the old version is accepted", False)
    except Refused as refusal:
        yield Fact("late write", f"a summary of the old version is refused: {refusal.invariant}")

    yield "With a new insight, it goes cold and comes back. Its phase does not change."
    insight("commute", "Takes the tram to work")
    memory.move("address", "cold")
    yield place("cold", "crystallized")
    memory.restore("address")
    yield place("hot", "crystallized")

    yield "Alice asks to be forgotten."
    yield scan(*_WORDS)._replace(label="file before")
    receipt = memory.forget("address")
    changed = ", ".join(receipt.changed)
    yield Fact(
        "forget",
        f"also reaches {changed}; erasure {receipt.erasure}",
        receipt.erasure == "complete",
    )
    yield show("address", "content", "forgotten")
    yield scan()._replace(label="file after")

    yield "Fuzzing: random operations, each checked against an independent model."
    report = watched_fuzz(core_target(), seconds, seed=0)
    outcome = f"broke {report.failure.invariant}" if report.failure else "no failure"
    yield Fact("fuzz", f"{outcome} in {summary(report)}", report.failure is None)
