"""Warnings of what a check of a `System` left out, or of what makes its verdicts say too little."""

from collections.abc import Iterator
from itertools import combinations

from ...fsm.declared import Declared, MachineTable
from ...fsm.records import values_of
from ..values import plain
from .search import Search
from .spelling import misspellings, words_in

_STATES_FOR_WORDS = 5000


def omissions(search: Search) -> list[str]:
    declared = search.declared
    return [*_skipped(declared), *_in_lockstep(declared), *_misspelt(search)]


def _skipped(declared: Declared) -> Iterator[str]:
    for callback, is_vouched_for in declared.skipped.items():
        if not is_vouched_for:
            _, _, name = callback.partition(".")
            yield (
                f"skipped callback: {callback} was not run. If it changes nothing that matters, "
                f"or an effect does the same, add {name!r} to `vouched_for`."
            )


def _in_lockstep(declared: Declared) -> Iterator[str]:
    for one, other in combinations(declared.tables, 2):
        if _are_one_machine(one, other):
            yield (
                f"lockstep: {one.name} and {other.name} have the same machine, so each of its "
                "events moves both or neither. Give each a class with events of its own."
            )


def _are_one_machine(one: MachineTable, other: MachineTable) -> bool:
    """A subclass or a copy counts too, whatever its guards are."""
    ours, theirs = ({(e.source, e.event, e.target) for e in each.edges} for each in (one, other))
    return bool(ours and theirs) and (ours <= theirs or theirs <= ours)


def _misspelt(search: Search) -> list[str]:
    declared = search.declared
    functions = {rule.name: rule.test for rule in declared.rules if rule.test}
    if not functions:
        return []
    listed = [declared.values, declared.facts, *declared.arguments.values()]
    records = [values_of(record) for record in search.graph.states[:_STATES_FOR_WORDS]]
    words = {*declared.fields, *words_in(plain([*listed, *records]))}
    states = {table.name: table.states for table in declared.tables}
    inputs = [name for each in (declared.facts, *declared.arguments.values()) for name in each]
    return misspellings(functions, list(declared.movers), states, words, [declared.record], inputs)
