"""The panel in which a reviewer picks a start and takes events."""

from attrs import frozen

from ...reading import CORE, title
from ..evidence import Evidence


@frozen
class Drive:
    states: int
    steps: int
    cuts: list[str]
    caveats: list[str]
    axes: list[str]  # Two machines to show as a grid, or none.
    are_independent: bool  # Whether, in these steps, neither of the two ever moved the other.


def drive(evidence: Evidence) -> Drive | None:
    graph = evidence.graph
    if graph is None:
        return None
    axes = ["phase", "tier"] if title(evidence.spec) == CORE else []
    return Drive(
        states=len(graph.states),
        steps=graph.steps,
        cuts=graph.cuts,
        caveats=graph.caveats,
        axes=axes,
        are_independent=all(graph.moved_with[name].isdisjoint(axes) for name in axes),
    )
