"""The contract experiment: is each of three mechanisms needed, and for its own contracts only?"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from importlib import resources

from attrs import frozen

from ....tapes.lines import Line, read_tape
from ...findings import Finding
from ..check import shortest_failure
from ..player import Player
from ..search import DEFAULT
from . import removals


@frozen
class Published:
    """The original report's figures, on its own ten contracts and six controls."""

    contracts: int
    controls: int
    admissible: bool


@frozen
class Condition:
    remove: Callable[[], AbstractContextManager[object]]
    targets: tuple[str, ...]
    published: Published


CONDITIONS = {
    "complete": Condition(nullcontext, (), Published(10, 6, True)),
    "derived_authority": Condition(
        removals.derived_authority, ("C01", "C02", "C11"), Published(8, 6, True)
    ),
    "coupled_axes": Condition(removals.coupled_axes, ("C06", "C07"), Published(7, 5, False)),
    "delayed_governance": Condition(
        removals.delayed_governance, ("C02", "C09", "C10", "C11", "C12"), Published(7, 6, True)
    ),
}
# The operation that each contract is about. The lines before it only set the scene.
_PIVOTS = {
    "C01": "restore",
    "C02": "withdraw",
    "C03": "search",
    "C04": "observe",
    "C05": "rebalance",
    "C06": "move",
    "C07": "assemble",
    "C08": "correct",
    "C09": "reject",
    "C10": "forget",
    "C11": "correct",
    "C12": "correct",
}


@frozen
class Result:
    name: str
    held: list[str]
    failed: list[str]
    not_evaluable: list[str]  # Among the failed.
    shortest: Finding | None

    @property
    def admissible(self) -> bool:
        targets = CONDITIONS[self.name].targets
        return set(self.failed) <= set(targets) and bool(self.failed) == bool(targets)


def verdict(results: list[Result]) -> str:
    return "PASS" if all(result.admissible for result in results) else "FAIL"


def run_condition(name: str) -> Result:
    held: list[str] = []
    failed: list[str] = []
    not_evaluable: list[str] = []
    with CONDITIONS[name].remove():
        for contract, lines in _tapes().items():
            played = _play(lines)
            (held if played == len(lines) else failed).append(contract)
            operations = [line.op for line in lines]
            if contract in _PIVOTS and played < operations.index(_PIVOTS[contract]):
                not_evaluable.append(contract)
        shortest = shortest_failure(DEFAULT) if CONDITIONS[name].targets else None
    return Result(name, held, failed, not_evaluable, shortest)


def _tapes() -> dict[str, list[Line]]:
    tapes = {}
    for path in (resources.files("topophase.specs") / "contracts").iterdir():
        with path.open("rb") as file:
            tapes[path.name[:3]] = read_tape(file, path.name)
    return dict(sorted(tapes.items()))


def _play(lines: list[Line]) -> int:
    """How many lines hold before the first that does not."""
    with Player() as player:
        return next((n for n, line in enumerate(lines) if player.play(line).mismatch), len(lines))
