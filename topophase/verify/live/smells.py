"""What breaks no invariant of a real machine, but is probably a mistake."""

import ast
import inspect
from collections.abc import Iterator
from typing import Any

from statemachine.callbacks import CallbackSpec

from ...fsm import source
from ...fsm.compat.binding import LIBRARY_ARGUMENTS
from ..findings import Json
from ..systems.spelling import misspellings, words_in
from ..values import plain, shown
from .chart import callback_name, is_weighted
from .runner import Runner
from .search import LiveSearch

_STATES_FOR_WORDS = 500
_GIVEN = {*LIBRARY_ARGUMENTS, "event_data", "previous_configuration", "new_configuration"}
_GIVEN |= {"ctx", "data", "error"}  # With invoked work and its outcome.


def smells(search: LiveSearch) -> Json:
    chart = search.runner.chart
    unreached = [edge for edge in chart.edges if edge.number not in search.seen.taken]
    return {
        "dead_ends": _dead_ends(search),
        "unreachable_transitions": list(map(chart.edge_name, unreached)),
        "idle_guards": _idle_guards(search),
    }


def _dead_ends(search: LiveSearch) -> list[str]:
    """Nothing can change, and yet the machine has not ended. One for each configuration."""
    chart, graph = search.runner.chart, search.graph
    unfinished = {chart.names[s.value] for s in chart.states if not s.states and not s.final}
    found: dict[frozenset[str], str] = {}
    for number, outcomes in enumerate(graph.outcomes):
        state = graph.states[number]
        active = frozenset(state.active)
        is_stuck = all(isinstance(each, str) or each == number for each in outcomes)
        if is_stuck and active & unfinished and active not in found:
            way = ", ".join(str(step.move) for step in search.steps_to(number)[1:])
            found[active] = (
                f"{shown(state.readable())}, {f'after {way}' if way else 'at the start'}"
            )
    return list(found.values())


def _idle_guards(search: LiveSearch) -> list[str]:
    """Those that never said no. A later choice is asked only once an earlier one has failed."""
    chart = search.runner.chart
    first_choices = {(edge.source, edge.event): edge for edge in reversed(chart.edges)}
    idle = {
        f"{chart.name}: {callback_name(spec)} on {edge.event}": None
        for edge in chart.edges
        if first_choices[edge.source, edge.event] is edge and edge.number in search.seen.taken
        for spec in edge.transition.cond
        if callback_name(spec) not in search.seen.objecting and not is_weighted(spec)
    }
    return list(idle)


def misspelt_names(search: LiveSearch) -> list[str]:
    runner = search.runner
    functions = {rule.name: rule.test for rule in runner.declaration.rules}
    functions |= {r.premise.name: r.premise.test for r in runner.declaration.rules if r.premise}
    if not functions:
        return []
    chart, declaration = runner.chart, runner.declaration
    values = [state.value for state in chart.states]
    data = [state.readable() for state in search.graph.states[:_STATES_FOR_WORDS]]
    ranges = [declaration.facts, *declaration.arguments.values()]
    words = {word.removeprefix("model.") for word in words_in([*data, plain(ranges)])}
    words |= {text for state in chart.states for text in (state.id, state.name)}
    events = [*chart.events, *(f"done.invoke.{state.id}" for state in chart.states)]
    inputs = [name for each in ranges for name in each]
    states = dict.fromkeys(("configuration_values", "current_state_value"), values)
    return misspellings(functions, events, states, words, inputs=inputs)


def arguments_left_out(runner: Runner) -> Iterator[str]:
    """A parameter with a default needs no argument, and so is tried at that value alone."""
    given = _GIVEN | runner.stage.watcher.keywords
    found: dict[str, None] = {}
    for spec in runner.chart.callback_specs():
        if spec.group.name == "PREPARE" and any(functions_of(runner, spec)):
            return  # It can give the callbacks any argument.
        for function in functions_of(runner, spec):
            for name in _optional_arguments(function):
                if name not in given:
                    found[f"{name} of {callback_name(spec)}"] = None
    if found:
        yield f"Only the default was tried for {', '.join(found)}. List values in `arguments`."


def _optional_arguments(function: Any) -> Iterator[str]:
    """Parameters with a default, and what it looks for in `**kwargs` or `event_data`."""
    keywords = {"kwargs", "extended_kwargs"}
    for name, parameter in source.parameters(function).items():
        if parameter.default is not parameter.empty:
            yield name
        elif parameter.kind == parameter.VAR_KEYWORD:
            keywords.add(name)
    tree = source.syntax(inspect.unwrap(function))
    for node in ast.walk(tree) if tree else ():
        match node:
            case ast.Call(
                ast.Attribute(among, "get" | "pop"), [ast.Constant(str(name)), *_]
            ) | ast.Compare(ast.Constant(str(name)), [ast.In() | ast.NotIn()], [among]) if (
                getattr(among, "id", getattr(among, "attr", None)) in keywords
            ):
                yield name


def unread_arguments(search: LiveSearch) -> Iterator[str]:
    """The library drops an argument that no callback takes, so a misspelt one raises nothing."""
    runner, sources = search.runner, search.sources
    parameters = [each for f in sources.functions for each in source.parameters(f).values()]
    if any(each.kind == each.VAR_KEYWORD for each in parameters) or "kwargs" in sources.read:
        return
    specs = list(runner.chart.callback_specs())
    if not all(spec.is_convention or any(functions_of(runner, spec)) for spec in specs):
        return  # An expression, or a chart from a file, may read it.
    known = {each.name for each in parameters} | sources.read
    for event, listed in runner.declaration.arguments.items():
        for name in sorted(listed.keys() - known):
            yield f"misspelt name: no callback takes {name}, which is listed for {event}"


def functions_of(runner: Runner, spec: CallbackSpec) -> Iterator[Any]:
    """The user's functions that the library calls for this callback."""
    machine = runner.machine
    members = [spec.func]
    if isinstance(spec.func, str):
        owners = [machine, machine.model, *machine.active_listeners]
        members = [inspect.getattr_static(each, spec.func, None) for each in owners]
    if callback_name(spec) not in runner.declaration.facts:
        yield from filter(runner.owner.is_own, filter(None, map(source.function_in, members)))
