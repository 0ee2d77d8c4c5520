"""What holds of the whole graph of states, and not of one state or step."""

from itertools import product
from typing import NoReturn, Protocol

from attrs import Factory, define

from ...models import operations as ops
from ...models.states import Invariant

# The number of the next state, the invariant that refused, or `None` if it is out of bounds.
Outcome = int | Invariant | None
Places = dict[str, tuple[str, str, str]]


@define
class Graph:
    """All but `operations` are indexed by state, in the order that they were reached."""

    operations: list[ops.Operation | int]
    outcomes: list[list[Outcome]] = Factory(list)
    places: list[Places] = Factory(list)
    remembered: list[set[str]] = Factory(list)


class Fail(Protocol):
    def __call__(
        self, invariant: Invariant, state: int, last: list[int], *said: str
    ) -> NoReturn: ...


def check(graph: Graph, fail: Fail) -> int:
    """Returns how many pairs of a phase step and a tier step were found to commute."""
    numbered = list(enumerate(graph.operations))
    phases = [n for n, op in numbered if isinstance(op, ops.PhaseOperation)]
    tiers = [n for n, op in numbered if isinstance(op, ops.TierOperation)]
    forgets = {op.id: n for n, op in numbered if isinstance(op, ops.Forget)}
    commuting = 0
    for state, outcomes in enumerate(graph.outcomes):
        for id in sorted(graph.remembered[state]):
            after = outcomes[forgets[id]]
            if not isinstance(after, int) or id in graph.remembered[after]:
                fail(Invariant.FORGET, state, [forgets[id]], f"{id!r} forgotten", "it still there")
        for steps, axis, kept in ((tiers, 1, "phase"), (phases, 2, "tier")):
            for step in steps:
                if moved := _moved(graph, state, outcomes[step], axis):
                    said = f"every {kept} as it was", f"another {kept} for {moved!r}"
                    fail(Invariant.INDEPENDENCE, state, [step], *said)
        for phase, tier in product(phases, tiers):
            commutes = _commute(graph, state, phase, tier)
            if commutes is False:
                said = "the same outcome with the last two steps swapped", "another"
                fail(Invariant.INDEPENDENCE, state, [tier, phase], *said)
            commuting += bool(commutes)
    return commuting


def _moved(graph: Graph, state: int, after: Outcome, axis: int) -> str | None:
    if not isinstance(after, int):
        return None
    old, new = graph.places[state], graph.places[after]
    return next((id for id in old if old[id][axis] != new[id][axis]), None)


def _commute(graph: Graph, state: int, phase: int, tier: int) -> bool | None:
    """Whether both orders give the same refusals and state; `None` if that is not asked."""
    formed, moved = (getattr(graph.operations[step], "id", None) for step in (phase, tier))
    if formed not in graph.places[state] and moved in (None, formed):
        # A candidate cannot be moved before it exists.
        return None
    one, other = _both(graph, state, phase, tier), _both(graph, state, tier, phase)
    return None if one is None and other is None else one == other


def _both(graph: Graph, state: int, *steps: int) -> tuple[int, dict[int, Invariant]] | None:
    refusals = {}
    for step in steps:
        outcome = graph.outcomes[state][step]
        if outcome is None:
            return None
        if isinstance(outcome, int):
            state = outcome
        else:
            refusals[step] = outcome
    return state, refusals
