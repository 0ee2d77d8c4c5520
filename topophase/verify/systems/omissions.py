"""Warnings of what a check of a `System` left out, or of what makes its verdicts say too little."""

import difflib
import inspect
from collections.abc import Iterator
from itertools import combinations

from ...fsm import source
from ...fsm.compat.binding import BoundGuard, mentioned_by
from ...fsm.compat.supported import instance_attributes, through_self
from ...fsm.declared import Declared
from ...fsm.placed import MachineTable
from ...fsm.records import values_of
from ..values import plain
from .search import Search
from .spelling import misspellings, words_in

_STATES_FOR_WORDS = 5000


def omissions(search: Search) -> list[str]:
    declared = search.declared
    hidden = [each for table in declared.tables for each in _hidden_fields(declared, table)]
    misspelt = [*_misspelt(search), *_misspelt_inputs(declared)]
    return [*_skipped(declared), *_in_lockstep(declared), *hidden, *misspelt]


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
                "events moves both or neither. Keep them in one field, as a `Many`."
            )


def _are_one_machine(one: MachineTable, other: MachineTable) -> bool:
    """A subclass or a copy counts too, whatever its guards are."""
    ours, theirs = ({(e.source, e.event, e.target) for e in each.edges} for each in (one, other))
    return bool(ours and theirs) and (ours <= theirs or theirs <= ours)


def _guards(table: MachineTable) -> list[BoundGuard]:
    return [each for edge in table.edges for each in edge.guards if isinstance(each, BoundGuard)]


def _hidden_fields(declared: Declared, table: MachineTable) -> Iterator[str]:
    """Code outside the class may set such an attribute on an instance, which cannot be seen."""
    machine, read = table.machine, set[str]()
    for guard in _guards(table):
        read |= guard.parts.keys()
        for function in filter(None, map(source.function_in, guard.parts.values())):
            read |= through_self(machine, function, declared.facts)
    for name in sorted(read.intersection(declared.fields) - instance_attributes(machine)):
        member = inspect.getattr_static(machine, name, None)
        is_declaration = type(member).__module__.startswith("statemachine")
        if hasattr(machine, name) and not is_declaration and not hasattr(member, "__get__"):
            yield (
                f"hidden field: a guard reads {machine.__name__}.{name}, which is always "
                f"{member!r}, and not the field {name}. Set self.{name} in `__init__`, or read "
                f"self.model.{name}."
            )


def _misspelt_inputs(declared: Declared) -> Iterator[str]:
    """A parameter that has a default goes without the argument or fact that was meant for it."""
    parts = [each for _, guard in declared.every_guard() for each in guard.parts.values()]
    parts += declared.effects.values()
    mentioned = mentioned_by(declared.code())
    inputs = {name for each in (declared.facts, *declared.arguments.values()) for name in each}
    optional = {
        name
        for function in filter(None, map(source.function_in, parts))
        for name, parameter in source.parameters(function).items()
        if parameter.default is not parameter.empty and name not in inputs
    }
    for name in sorted(inputs - mentioned):
        for meant in difflib.get_close_matches(name, sorted(optional), n=1, cutoff=0.75):
            yield f"misspelt name: nothing reads {name}, and nothing supplies {meant}"


def _misspelt(search: Search) -> list[str]:
    declared = search.declared
    functions = {rule.name: rule.test for rule in declared.rules if rule.test}
    functions |= {rule.premise.name: rule.premise.test for rule in declared.rules if rule.premise}
    if not functions:
        return []
    listed = [declared.values, declared.facts, *declared.arguments.values()]
    records = [values_of(record) for record in search.graph.states[:_STATES_FOR_WORDS]]
    words = {*declared.fields, *words_in(plain([*listed, *records]))}
    states = {table.name: table.states for table in declared.tables}
    inputs = [name for each in (declared.facts, *declared.arguments.values()) for name in each]
    return misspellings(functions, list(declared.movers), states, words, [declared.record], inputs)
