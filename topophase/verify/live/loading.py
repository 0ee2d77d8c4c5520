"""A `Live` or a bare class, ready to be run."""

from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any

from statemachine import StateChart

from ...fsm import Live, System
from ...fsm.live import declaration_of
from ..systems.loading import Loaded, found_at
from .bare import structure_of
from .runner import Runner


class LoadedLive:
    """With its name, and the address that a worker can load it from."""

    def __init__(self, given: Live | type[StateChart[Any]], address: str = "") -> None:
        self.given = given
        self.address = address
        self.is_bare = not isinstance(given, Live)

    @cached_property
    def runner(self) -> Runner:
        given = self.given
        return Runner(declaration_of(given) if isinstance(given, Live) else structure_of(given))

    @property
    def name(self) -> str:
        return self.address.rpartition(":")[2]

    def notes(self) -> Iterator[str]:
        """What the declaration leaves out of any check."""
        declaration = self.runner.declaration
        if self.is_bare:
            name = self.name or self.runner.chart.name
            yield (
                "Structure only: none of its methods ran, and each guard was treated as free. "
                f"To run the real code, check Live(lambda: {name}())."
            )
        if declaration.facts:
            yield f"Not run, but replaced by facts: {', '.join(declaration.facts)}."
        if declaration.ignore:
            yield f"Not compared: {', '.join(sorted(declaration.ignore))}."

    def __reduce__(self) -> tuple[Any, ...]:
        """Machines need not pickle, so a worker loads it again."""
        return _load_once, (self.address,)


def load_any(address: str) -> Loaded | LoadedLive:
    found = found_at(address)
    return Loaded.of(found, address) if isinstance(found, System) else LoadedLive(found, address)


@cache
def _load_once(address: str) -> LoadedLive:
    return LoadedLive(found_at(address), address)
