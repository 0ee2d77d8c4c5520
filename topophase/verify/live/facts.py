"""Puts a stand-in in the place of each method that is named as a fact.

It goes on the class, where slots and frozen instances are no obstacle and no snapshot sees it.
"""

import inspect
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

from statemachine import Event, State
from statemachine.callbacks import CallbackSpec

from ...fsm import DeclarationError, source
from .chart import callback_name

Replace = Callable[[Any, str, Any], None]  # Like `setattr`, and undone when checking pauses.
_ABSENT = object()


class StandIns:
    def __init__(
        self, names: Collection[str], answer: Callable[[str], Any], replace: Replace
    ) -> None:
        self.found: set[str] = set()
        self._names = names
        self._answer = answer
        self._replace = replace
        self._done: set[tuple[type, str]] = set()
        self._made: dict[int, Any] = {}  # By the `id` of the member that each replaces.

    def put_on(self, owners: Iterable[Any], names: Collection[str] | None = None) -> None:
        """`owners` are objects or classes."""
        for owner in owners:
            cls = owner if isinstance(owner, type) else type(owner)
            for name in self._names if names is None else names:
                member = inspect.getattr_static(owner, name, _ABSENT)
                if member is _ABSENT or (cls, name) in self._done:
                    continue
                if isinstance(member, Event | State):
                    raise DeclarationError(f"fact {name} is an event or a state, and no method")
                is_method = callable(member) or isinstance(member, classmethod)
                is_on_class = name not in getattr(owner, "__dict__", ()) or owner is cls
                stand_in = self._for(name, member, is_method, is_on_class)
                self._replace(cls, name, stand_in)
                self._done.add((cls, name))
                self.found.add(name)

    def put_in(self, specs: Iterable[CallbackSpec]) -> None:
        """A transition may hold the function itself, as it does when that is decorated."""
        for spec in specs:
            name = callback_name(spec)
            if not isinstance(spec.func, str) and name in self._names:
                if not any(spec.func is each for each in self._made.values()):
                    is_method = not isinstance(spec.func, property)
                    self._replace(spec, "func", self._for(name, spec.func, is_method, True))
                self.found.add(name)

    def put_on_helpers(self, owners: Iterable[Any], is_own: Callable[[Any], bool]) -> None:
        """A fact that no owner has may be a method of something that one of them holds."""
        if missing := [name for name in self._names if name not in self.found]:
            self.put_on((each for each in _held_by(owners) if is_own(type(each))), missing)

    def _for(self, name: str, member: Any, is_method: bool, is_on_class: bool) -> Any:
        def method(*args: Any, **kwargs: Any) -> Any:
            return self._answer(name)

        async def async_method(*args: Any, **kwargs: Any) -> Any:
            return self._answer(name)

        chosen = async_method if inspect.iscoroutinefunction(source.function_in(member)) else method
        chosen.__name__ = name
        if is_method and is_on_class:
            return self._made.setdefault(id(member), chosen)
        # `__init__` may still assign to it.
        attribute = property((lambda _: chosen) if is_method else chosen, lambda *_: None)
        if isinstance(member, property):
            return self._made.setdefault(id(member), attribute)
        return attribute


def _held_by(owners: Iterable[Any]) -> Iterator[Any]:
    for owner in owners:
        for _, value in inspect.getmembers_static(owner, inspect.ismemberdescriptor):
            yield getattr(owner, value.__name__, None)
        yield from getattr(owner, "__dict__", {}).values()
