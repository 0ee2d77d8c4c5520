"""Takes each guard away in turn, to see which invariants depend on it."""

from contextlib import suppress

from attrs import evolve

from ...fsm import DeclarationError
from ...fsm.declared import Declared
from .search import Search
from .walk import CRASH


def guards_behind(declared: Declared, limit: int = 20_000) -> dict[str, list[str]]:
    """For each invariant, the guards without any one of which it would break."""
    needed: dict[str, list[str]] = {rule.name: [] for rule in declared.rules}
    already = _broken(declared, limit)

    def try_without(event: str, label: str) -> None:
        # The guard may keep the system from code that cannot be run.
        with suppress(DeclarationError):
            for name in _broken(declared, limit) - already - {CRASH}:
                needed[name].append(f"{label} on {event}")

    for table in declared.tables:
        edges = table.edges
        for event, label in dict.fromkeys((e.event, g.label) for e in edges for g in e.guards):
            fewer = [
                evolve(e, guards=tuple(g for g in e.guards if (e.event, g.label) != (event, label)))
                for e in edges
            ]
            table.load(tuple(fewer))
            try:
                try_without(event, label)
            finally:
                table.load(edges)
    for event, guards in list(declared.guards.items()):
        for guard in guards:
            declared.guards[event] = tuple(each for each in guards if each is not guard)
            try:
                try_without(event, guard.label)
            finally:
                declared.guards[event] = guards
    return needed


def _broken(declared: Declared, limit: int) -> set[str]:
    search = Search(declared, limit)
    return {rule.name for rule in declared.rules if search.judge(rule) is False}
