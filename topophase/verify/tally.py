"""What a fuzz run has exercised."""

from collections import Counter
from collections.abc import Iterable
from itertools import product
from typing import Any, Self

from attrs import Factory, define, fields

from ..fsm.table import Table
from .values import plain


def transition_name(machine: str, source: object, event: str, target: object) -> str:
    return f"{machine}: {plain(source)} -{event}-> {plain(target)}"


@define
class Tally:
    """Everything that is declared has a count, so what was never seen shows as zero."""

    transitions: Counter[str]
    guards: Counter[str]
    pairs: Counter[str]
    operations: Counter[str] = Factory(Counter)

    @classmethod
    def of(cls, tables: Iterable[Table[Any, Any]], more_guards: Iterable[str] = ()) -> Self:
        """Pairs are of the states of the first two machines."""
        tables = list(tables)
        edges = [(table, edge) for table in tables for edge in table.edges]
        pairs = product(tables[0].states, tables[1].states) if len(tables) > 1 else []
        return cls(
            _zeros(transition_name(t.name, e.source, e.event, e.target) for t, e in edges),
            _zeros([*(guard.name for _, edge in edges for guard in edge.guards), *more_guards]),
            _zeros(f"{plain(one)}/{plain(other)}" for one, other in pairs),
        )

    @property
    def steps(self) -> int:
        return self.operations.total()

    def add(self, other: "Tally") -> None:
        for field in fields(Tally):
            getattr(self, field.name).update(getattr(other, field.name))


def _zeros(names: Iterable[str]) -> Counter[str]:
    return Counter(dict.fromkeys(names, 0))


def unseen(counts: Counter[str]) -> list[str]:
    return [name for name, count in counts.items() if not count]
