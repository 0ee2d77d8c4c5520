"""Which states of the first two machines occur together."""

from typing import Any

from attrs import frozen

from ..evidence import Evidence


@frozen
class GridCell:
    is_reached: bool
    times_seen: int | None


@frozen
class GridRow:
    state: Any
    cells: list[GridCell]


@frozen
class StateGrid:
    row_machine: str
    column_machine: str
    column_states: list[Any]
    rows: list[GridRow]


def state_grid(evidence: Evidence) -> StateGrid | None:
    """Which states of the first two machines occur together."""
    by_name = evidence.spec["machines"]
    if len(by_name) < 2:
        return None
    row_machine, column_machine, *_ = by_name
    column_states = by_name[column_machine]["states"]
    rows = []
    for state in by_name[row_machine]["states"]:
        cells = [_grid_cell(evidence, f"{state}/{other}") for other in column_states]
        rows.append(GridRow(state, cells))
    return StateGrid(row_machine, column_machine, column_states, rows)


def _grid_cell(evidence: Evidence, pair: str) -> GridCell:
    seen = evidence.fuzzed["pairs"][pair]
    is_reached = pair in evidence.checked["reached_pairs"] or seen > 0
    return GridCell(is_reached, evidence.fuzz_count(seen))
