"""`topophase spec`."""

from typing import Any

import click
from rich.table import Table
from rich.text import Text

from ..verify.spec import core_spec
from . import output
from .output import QUIET, say


@click.group()
def spec() -> None:
    """Review the transitions, guards and invariants."""


@spec.command()
@output.json_option
def show(as_json: bool) -> None:
    """Print each machine's transitions with their guards in words, and the invariants."""
    described = core_spec()
    if as_json:
        output.say_json(described)
        return
    say(f"The spec of {described['system']}")
    for machine in described["machines"]:
        _heading(machine["name"], f"{machine['words']} It starts {machine['initial']}.")
        for event, moves, guards in _grouped(machine["transitions"]):
            _rule(Text.assemble((event, "bold cyan"), "  ", moves), guards)
    _heading("other guards", "On writes that are no transition.")
    for gate in described["gates"]:
        _rule(Text(gate["name"], "bold cyan"), gate["guards"])
    _heading("invariants", "Where several would refuse an operation, the first is reported.")
    say()
    output.show(_pairs([(each["id"], each["statement"]) for each in described["invariants"]]), 2)


def _heading(name: str, words: str) -> None:
    say()
    say((name.upper(), "bold"))
    output.show(Text(words))


def _grouped(transitions: list[dict[str, Any]]) -> list[tuple[str, str, Any]]:
    """One entry for the edges that differ only in where they start."""
    sources: dict[tuple[str, str, str], list[dict[str, Any]]] = {}
    for edge in transitions:
        sources.setdefault((edge["event"], edge["target"], str(edge["guards"])), []).append(edge)
    return [
        (event, f"{' | '.join(edge['source'] for edge in edges)} → {target}", edges[0]["guards"])
        for (event, target, _), edges in sources.items()
    ]


def _rule(title: Text, guards: list[dict[str, Any]]) -> None:
    say()
    output.show(title, 2)
    rows = [
        (
            f"{'if' if guard['expected'] else 'unless'} {guard['name']}",
            Text.assemble(guard["words"], (f" [{guard['invariant']}]", QUIET)),
        )
        for guard in guards
    ]
    if rows:
        output.show(_pairs(rows, width=30), 4)


def _pairs(rows: list[tuple[str, Any]], width: int | None = None) -> Table:
    grid = Table.grid(padding=(0, 1))
    grid.add_column(min_width=width, no_wrap=True)
    grid.add_column()
    for row in rows:
        grid.add_row(*row)
    return grid
