"""What holds of the whole graph of states, and not of one state or step."""

from itertools import product
from typing import NamedTuple, NoReturn, Protocol

from attrs import Factory, define

from ....models import operations as ops
from ....models.states import Invariant
from ...graph import Graph, Outcome
from .world import State


class Place(NamedTuple):
    type: str
    phase: str
    tier: str


Places = dict[str, Place]  # By id.


@define
class Explored:
    """A finished search. For each state, where its records are, and which are not forgotten."""

    graph: Graph[State]
    operations: list[ops.Operation | int]
    places: list[Places] = Factory(list)
    remembered: list[set[str]] = Factory(list)


class Fail(Protocol):
    def __call__(
        self, invariant: Invariant, state: int, last: list[int], expected: str, got: str
    ) -> NoReturn: ...


def check(explored: Explored, fail: Fail) -> int:
    """Returns how many pairs of a phase step and a tier step were found to commute."""
    numbered = list(enumerate(explored.operations))
    phases = [n for n, op in numbered if isinstance(op, ops.PhaseOperation)]
    tiers = [n for n, op in numbered if isinstance(op, ops.TierOperation)]
    forgets = {op.id: n for n, op in numbered if isinstance(op, ops.Forget)}
    commuting = 0
    for state, outcomes in enumerate(explored.graph.outcomes):
        for id in sorted(explored.remembered[state]):
            after = outcomes[forgets[id]]
            if not isinstance(after, int) or id in explored.remembered[after]:
                fail(Invariant.FORGET, state, [forgets[id]], f"{id!r} forgotten", "it still there")
        for steps, kept in ((tiers, "phase"), (phases, "tier")):
            for step in steps:
                if moved := _moved(explored, state, outcomes[step], kept):
                    expected, got = f"every {kept} as it was", f"another {kept} for {moved!r}"
                    fail(Invariant.INDEPENDENCE, state, [step], expected, got)
        for phase, tier in product(phases, tiers):
            commutes = _commute(explored, state, phase, tier)
            if commutes is False:
                expected = "the same outcome with the last two steps swapped"
                fail(Invariant.INDEPENDENCE, state, [tier, phase], expected, "another")
            if commutes:
                commuting += 1
    return commuting


def _moved(explored: Explored, state: int, after: Outcome, axis: str) -> str | None:
    """A record whose phase, or whose tier, this step changed."""
    if not isinstance(after, int):
        return None
    old, new = explored.places[state], explored.places[after]
    return next((id for id in old if getattr(old[id], axis) != getattr(new[id], axis)), None)


def _commute(explored: Explored, state: int, phase: int, tier: int) -> bool | None:
    formed, moved = (getattr(explored.operations[step], "id", None) for step in (phase, tier))
    if formed not in explored.places[state] and moved in (None, formed):
        # A candidate cannot be moved before it exists.
        return None
    return explored.graph.commutes(state, phase, tier)
