"""The changes to the library and to the user's classes under which a machine is checked.

They are in place only inside `with stage:`, so the rest of a test suite sees the real thing.
"""

import asyncio
import threading
import time
from collections.abc import Callable, Hashable
from contextlib import ExitStack
from copy import deepcopy
from typing import Any
from unittest import mock

from statemachine import StateChart
from statemachine.contrib.weighted import _WeightedGroup
from statemachine.factory import StateMachineMetaclass
from statemachine.utils import _cached_loop

from ...fsm import DeclarationError
from ...fsm.parts import Ranges
from . import engine, loop
from .chart import chart_of
from .facts import StandIns
from .kinds import Owner
from .precaution import start_thread

BRANCH = "weighted branch"
_register_callbacks = StateChart._register_callbacks
_get_engine = StateChart._get_engine


class Stage:
    def __init__(self, facts: Ranges, owner: Owner) -> None:
        self.watcher = engine.Watcher()
        self.stand_ins = StandIns(facts, self.answer, self._replace)
        self._facts = facts
        self._owner = owner
        self._depth = 0
        self._undo = ExitStack()
        self._changes: list[tuple[Any, str, Any]] = [
            (StateMachineMetaclass, "__call__", _as_method(self._construct)),
            (StateChart, "_register_callbacks", _as_method(self._bind)),
            (StateChart, "_get_engine", _as_method(self._watched_engine)),
            (_WeightedGroup, "select", _as_method(self._branch)),
            (threading.Thread, "start", start_thread),
            (time, "sleep", lambda seconds: None),
            (asyncio, "sleep", loop.sleep),
            (_cached_loop, "loop", loop.shared_loop()),
        ]

    def __enter__(self) -> None:
        self._depth += 1
        if self._depth == 1:
            for change in self._changes:
                self._apply(*change)

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        if not self._depth:
            self._undo.close()

    def answer(self, fact: str) -> Any:
        return own_copy(self.watcher.choices.answer(fact, self._facts[fact]))

    def offer_facts_to(self, machine: Any, listeners: list[Any]) -> None:
        owners = [machine, machine.model, *listeners]
        self.stand_ins.put_on(owners)
        self.stand_ins.put_on_helpers(owners, self._owner.is_own)

    def _replace(self, owner: Any, name: str, value: Any) -> None:
        try:
            self._apply(owner, name, value)
        except TypeError:
            raise DeclarationError(
                f"fact {name} cannot be replaced on a {owner.__name__}; call it from a method of "
                "your own, and name that"
            ) from None
        self._changes.append((owner, name, value))

    def _apply(self, owner: Any, name: str, value: Any) -> None:
        self._undo.enter_context(mock.patch.object(owner, name, value, create=True))

    def _construct(self, cls: Any, /, *args: Any, **kwargs: Any) -> Any:
        self._owner.claim(cls)
        specs = list(chart_of(cls).callback_specs())
        engine.forget_earlier_instances(specs)
        self.stand_ins.put_on([cls])
        self.stand_ins.put_in(specs)
        return type.__call__(cls, *args, **kwargs)

    def _bind(self, machine: Any, listeners: list[Any]) -> None:
        self._owner.claim(type(machine.model))
        self.offer_facts_to(machine, listeners)
        _register_callbacks(machine, listeners)

    def _watched_engine(self, machine: Any) -> Any:
        made = _get_engine(machine)  # type: ignore[no-untyped-call]
        engine.watch(made, self.watcher)
        return made

    def _branch(self, group: Any) -> Any:
        choices = self.watcher.choices
        group._selected = choices.answer(choices.unused(BRANCH), range(len(group.weights)))
        return group._selected


def _as_method(bound: Callable[..., Any]) -> Callable[..., Any]:
    """On a class, only a plain function is given the instance."""
    return lambda *args, **kwargs: bound(*args, **kwargs)


def own_copy(value: Any) -> Any:
    """A listed value that can be changed, such as a dict, must be new for each step."""
    return value if isinstance(value, Hashable) else deepcopy(value)
