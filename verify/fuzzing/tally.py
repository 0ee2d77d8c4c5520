"""What a fuzz run has exercised."""

from collections import Counter
from itertools import product

from attrs import Factory, define, fields

from ...fsm.machines import MACHINES
from ...invariants.gates import GATES
from ...models.states import Phase, Tier


def transition_name(machine: str, source: str, event: str, target: str) -> str:
    return f"{machine}: {source} -{event}-> {target}"


def _transitions() -> list[str]:
    return [transition_name(m.name, e.source, e.event, e.target) for m in MACHINES for e in m.edges]


def _guards() -> list[str]:
    on_edges = [guard for machine in MACHINES for edge in machine.edges for guard in edge.guards]
    return [guard.name for guard in on_edges + [guard for gate in GATES for guard in gate.guards]]


def _zeros(names: list[str]) -> Counter[str]:
    return Counter(dict.fromkeys(names, 0))


@define
class Tally:
    """Everything that is declared has a count, so what was never seen shows as zero."""

    operations: Counter[str] = Factory(Counter)
    transitions: Counter[str] = Factory(lambda: _zeros(_transitions()))
    guards: Counter[str] = Factory(lambda: _zeros(_guards()))
    pairs: Counter[str] = Factory(lambda: _zeros([*map("/".join, product(Phase, Tier))]))

    @property
    def steps(self) -> int:
        return self.operations.total()

    def add(self, other: "Tally") -> None:
        for field in fields(Tally):
            getattr(self, field.name).update(getattr(other, field.name))


def unseen(counts: Counter[str]) -> list[str]:
    return [name for name, count in counts.items() if not count]
