"""What holds of the whole graph of states, and not of one state or step."""

from itertools import product
from typing import NoReturn, Protocol

from attrs import Factory, define

from ....models import operations as ops
from ....models.states import Invariant
from ...graph import Graph, Outcome
from .world import State

Places = dict[str, tuple[str, str, str]]


@define
class Survey:
    """`places` and `remembered` are indexed by state."""

    graph: Graph[State]
    operations: list[ops.Operation | int]
    places: list[Places] = Factory(list)
    remembered: list[set[str]] = Factory(list)


class Fail(Protocol):
    def __call__(
        self, invariant: Invariant, state: int, last: list[int], *said: str
    ) -> NoReturn: ...


def check(survey: Survey, fail: Fail) -> int:
    """Returns how many pairs of a phase step and a tier step were found to commute."""
    numbered = list(enumerate(survey.operations))
    phases = [n for n, op in numbered if isinstance(op, ops.PhaseOperation)]
    tiers = [n for n, op in numbered if isinstance(op, ops.TierOperation)]
    forgets = {op.id: n for n, op in numbered if isinstance(op, ops.Forget)}
    commuting = 0
    for state, outcomes in enumerate(survey.graph.outcomes):
        for id in sorted(survey.remembered[state]):
            after = outcomes[forgets[id]]
            if not isinstance(after, int) or id in survey.remembered[after]:
                fail(Invariant.FORGET, state, [forgets[id]], f"{id!r} forgotten", "it still there")
        for steps, axis, kept in ((tiers, 1, "phase"), (phases, 2, "tier")):
            for step in steps:
                if moved := _moved(survey, state, outcomes[step], axis):
                    said = f"every {kept} as it was", f"another {kept} for {moved!r}"
                    fail(Invariant.INDEPENDENCE, state, [step], *said)
        for phase, tier in product(phases, tiers):
            commutes = _commute(survey, state, phase, tier)
            if commutes is False:
                said = "the same outcome with the last two steps swapped", "another"
                fail(Invariant.INDEPENDENCE, state, [tier, phase], *said)
            commuting += bool(commutes)
    return commuting


def _moved(survey: Survey, state: int, after: Outcome, axis: int) -> str | None:
    if not isinstance(after, int):
        return None
    old, new = survey.places[state], survey.places[after]
    return next((id for id in old if old[id][axis] != new[id][axis]), None)


def _commute(survey: Survey, state: int, phase: int, tier: int) -> bool | None:
    formed, moved = (getattr(survey.operations[step], "id", None) for step in (phase, tier))
    if formed not in survey.places[state] and moved in (None, formed):
        # A candidate cannot be moved before it exists.
        return None
    return survey.graph.commutes(state, phase, tier)
