"""Specs and their changes in the terminal."""

from itertools import groupby

from rich.table import Table
from rich.text import Text

from ..verify.findings import Json
from ..verify.review.cases import listed
from ..verify.review.diff import HEADINGS, Change
from ..verify.review.reading import conditions, details, groups, meaning
from . import output
from .output import BAD, GOOD, QUIET, WARNING, safe, say

_STYLES = {"permitted": GOOD, "refused": BAD, "invariant": BAD, "other": "bold"}


def show_spec(spec: Json) -> None:
    width = min(32, max(map(len, spec["guards"]), default=0) + 4)
    for name, machine in spec["machines"].items():
        _heading(name, f"{machine['words']} It starts {machine['initial']}.".strip())
        for event, sources, target, needs in groups(machine):
            route = f"  {listed(sources, ' | ')} → {target}"
            _rule(spec, Text.assemble((event, "bold cyan"), safe(route)), needs, width)
        if machine.get("callbacks"):
            say(
                (
                    f"  Callbacks, which checking does not run: {', '.join(machine['callbacks'])}",
                    QUIET,
                )
            )
    if spec["gates"]:
        _heading("other guards", "On writes that are no transition.")
    for name, precondition in spec["gates"].items():
        _rule(spec, Text(name, "bold cyan"), conditions(precondition), width)
    for heading, rows in (
        ("effects", [(name, meaning(each)) for name, each in spec["effects"].items()]),
        (
            "invariants",
            [(n, meaning(e) * (meaning(e) not in n)) for n, e in spec["invariants"].items()],
        ),
        ("ranges", [(name, listed(values)) for name, values in spec["ranges"].items()]),
    ):
        if rows:
            _heading(heading)
            output.show(_pairs([(name, Text(safe(words))) for name, words in rows]), 2)


def show_changes(found: list[Change]) -> None:
    for kind, alike in groupby(found, lambda change: change.kind):
        say()
        say((HEADINGS[kind], _STYLES.get(kind, WARNING)))
        for change in alike:
            say((f"  {change.summary}", "bold"))
            for label, lines in details(change):
                for number, line in enumerate(lines):
                    lead = label if number == 0 else "or" * (label == "when")
                    say((f"    {lead:>8}  ", QUIET), line.replace("\n", "; "))


def _heading(name: str, words: str = "") -> None:
    say()
    say((name.upper(), "bold"))
    if words:
        output.show(Text(safe(words)))


def _rule(spec: Json, title: Text, needs: list[tuple[str, str]], width: int) -> None:
    output.show(title, 2)
    rows = []
    for key, name in needs:
        guard = spec["guards"][name]
        protects = f" [{guard['protects']}]" if "protects" in guard else ""
        words = meaning(guard) * (meaning(guard) != name)
        rows.append((f"{key} {name}", Text.assemble(safe(words), (protects, QUIET))))
    if rows:
        output.show(_pairs(rows, width), 4)


def _pairs(rows: list[tuple[str, Text]], width: int | None = None) -> Table:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(min_width=width, overflow="fold")
    grid.add_column(overflow="fold")
    for name, words in rows:
        grid.add_row(safe(name), words)
    return grid
