"""The tables in which `check` and `fuzz` give their results."""

from collections import Counter

from rich.columns import Columns
from rich.table import Table
from rich.text import Text

from ..verify.findings import Json
from ..verify.tally import Tally, unseen
from ..verify.verdicts import Verdict
from . import output
from .output import BAD, GOOD, WARNING, say

_STYLES = {Verdict.VIOLATED: BAD, Verdict.UNKNOWN: WARNING, Verdict.SAMPLED: "cyan"}


def styled(verdict: Verdict) -> Text:
    return Text(verdict, _STYLES.get(verdict, GOOD))


def show_coverage(tally: Tally, machines: Json) -> None:
    """`machines` is that part of a spec."""
    both = [
        counts("transition", "taken", tally.transitions),
        counts("guard", "refused", tally.guards),
    ]
    show_side_by_side(*(table for table in both if table.row_count))
    if tally.pairs:
        output.show(_grid(tally.pairs, machines))
        say()
    warn_of_unseen("never taken", tally.transitions)
    warn_of_unseen("never refused", tally.guards)


def warn_of_unseen(what: str, counted: Counter[str]) -> None:
    if missing := unseen(counted):
        say((f"warning: {what}: ", WARNING), "; ".join(missing))


def show_side_by_side(*tables: Table) -> None:
    say()
    output.show(Columns(tables, padding=(1, 3)))
    say()


def counts(heading: str, verb: str, counted: Counter[str]) -> Table:
    table = output.table(heading, f"{verb}>")
    for name, count in counted.items():
        table.add_row(output.safe(name), f"{count:,}", style=None if count else WARNING)
    return table


def _grid(pairs: Counter[str], machines: Json) -> Table:
    """How often the first two machines were in each pair of states."""
    (down, rows), (across, columns) = list(machines.items())[:2]
    table = output.table(f"{down} and {across}", *(f"{state}>" for state in columns["states"]))
    for state in rows["states"]:
        cells = (f"{pairs[f'{state}/{other}']:,}" for other in columns["states"])
        table.add_row(output.safe(str(state)), *cells)
    return table
