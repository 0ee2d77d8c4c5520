"""Which operations met in a search.

One operation meets another if some path takes the first and later the second, each changes the
state, and the second is on a record that the first was on, or on one linked with that. A write is
on the records that it changes or makes a link to, and the clock on those that it takes into or out
of their windows. Being in the same universe is not enough: a step may always be refused there.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import product

from .world import World


class Meetings:
    """A set of pairs of an operation and a record is held as the bits of a number, for speed."""

    def __init__(self, operations: Iterable[str], ids: Iterable[str]) -> None:
        pairs = product(set(operations), set(ids))
        self._bits = {pair: 1 << position for position, pair in enumerate(pairs)}
        self._on_record: dict[str, int] = defaultdict(int)
        for (_, id), bit in self._bits.items():
            self._on_record[id] |= bit
        # For each step that changed a state: from, to, its operation, what it did, and what an
        # earlier step must have done to meet it.
        self._steps: list[tuple[int, int, str, int, int]] = []

    def note(
        self, source: int, target: int, operation: str, records: frozenset[str], world: World
    ) -> None:
        """This operation, on these records of `world`, led from one state to another."""
        done = sum(self._bits[operation, id] for id in records)
        near = sum(self._on_record[id] for id in world.near(records))
        self._steps.append((source, target, operation, done, near))

    def pairs(self) -> frozenset[tuple[str, str]]:
        """Each pair that met, as the first operation and the second."""
        before = self._done_before()
        met: dict[str, int] = defaultdict(int)
        for source, _, second, _, near in self._steps:
            met[second] |= before[source] & near
        return frozenset(
            (first, second)
            for second, bits in met.items()
            for (first, _), bit in self._bits.items()
            if bits & bit
        )

    def _done_before(self) -> dict[int, int]:
        """For each state, all that was done on any path to it."""
        before: dict[int, int] = defaultdict(int)
        has_grown = True
        while has_grown:
            has_grown = False
            for source, target, _, done, _ in self._steps:
                if news := (before[source] | done) & ~before[target]:
                    before[target] |= news
                    has_grown = True
        return before
