"""A bare class: its states and transitions, run by the library with none of its methods.

Each guard is free: wherever the library asks, both answers are tried.
"""

import ast
from collections.abc import Callable
from functools import partial
from typing import Any

from statemachine import StateChart
from statemachine.callbacks import CallbackSpec
from statemachine.spec_parser import replace_operators

from ...fsm.live import LiveDeclaration
from .chart import callback_name, chart_of

Ask = Callable[[str], bool]
_BORROWED = (
    *("name", "states", "states_map", "initial_state", "start_configuration_values", "prepare"),
    *("_events", "_abstract", "enable_self_transition_entries", "atomic_configuration_update"),
)


def structure_of(machine: type[StateChart[Any]]) -> LiveDeclaration:
    chart = chart_of(machine)
    attributes = {name: getattr(machine, name) for name in _BORROWED}
    # Not through the metaclass, which would declare the states a second time.
    skeleton = type.__new__(type(_Skeleton), machine.__name__, (_Skeleton,), attributes)
    # With no callback to fail or finish, the events that stand for that are sent from outside.
    events = [each for each in chart.events if not each.startswith("done.state.")]
    return LiveDeclaration(
        skeleton, {event: {} for event in events}, {}, frozenset(), [], is_bare=True
    )


def is_true(spec: CallbackSpec, ask: Ask) -> bool:
    """A guard's answer. In an expression such as `a and not b`, it is `a` and `b` that are free."""
    if not isinstance(spec.func, str):
        return ask(callback_name(spec))
    return _evaluated(_parsed(spec.func), ask)


def free_parts(spec: CallbackSpec) -> list[str]:
    if not isinstance(spec.func, str):
        return [callback_name(spec)]
    return list(dict.fromkeys(_parts(_parsed(spec.func))))


def _parsed(text: str) -> ast.expr:
    try:
        return ast.parse(replace_operators(text).strip(), mode="eval").body
    except SyntaxError:
        return ast.Name(text)


def _operands(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        return [node.operand]
    return node.values if isinstance(node, ast.BoolOp) else []


def _parts(node: ast.expr) -> list[str]:
    return [part for each in _operands(node) for part in _parts(each)] or [ast.unparse(node)]


def _evaluated(node: ast.expr, ask: Ask) -> bool:
    answers = (_evaluated(each, ask) for each in _operands(node))
    if isinstance(node, ast.BoolOp):
        return all(answers) if isinstance(node.op, ast.And) else any(answers)
    return not next(answers) if _operands(node) else ask(ast.unparse(node))


class _Skeleton(StateChart[Any]):
    catch_errors_as_events = False

    def _register_callbacks(self, listeners: list[object]) -> None:
        for transition in chart_of(type(self)).transitions:
            for number, spec in enumerate(transition.cond):
                guard = partial(_free_guard, spec)
                self._callbacks[transition.cond.key].add(str(number), spec, lambda it=guard: it)  # type: ignore[misc]


def _free_guard(spec: CallbackSpec, *_: Any, machine: Any, transition: Any, **__: Any) -> bool:
    watcher = machine._engine.watcher
    # Once round a loop of transitions with no event reaches all that more rounds would.
    if any(taken is transition for taken, _ in watcher.taken):
        return not spec.expected_value
    # A callback may change the answer between one transition and the next.
    turn = f" ({len(watcher.taken) + 1})" if watcher.taken else ""
    return is_true(spec, lambda name: watcher.choices.answer(name + turn, (False, True)))
