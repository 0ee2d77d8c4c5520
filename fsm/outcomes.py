"""What a system answers."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any, Literal, Self

from attrs import frozen

from .inputs import missing


@frozen
class Refusal:
    """Why an event did not happen. With no `guard` or `invariant`, it has no edge from here.

    It is false, so `if result:` tells it from a record.

    Attributes:
        event: The event that was refused.
        reason: Why, in words.
        guards: For each edge that was tried, the guard that said no. `guard` is the first.
        invariant: The invariant that the step would have broken.
    """

    event: str
    reason: str
    guards: tuple[str, ...] = ()
    invariant: str | None = None

    @property
    def guard(self) -> str | None:
        return self.guards[0] if self.guards else None

    def __bool__(self) -> Literal[False]:
        return False

    def __str__(self) -> str:
        return f"{self.event} refused: {self.reason}"


@frozen
class Option:
    """Whether an event can happen now: with which `arguments` or, if with none, why not.

    Attributes:
        event: The event's name.
        arguments: Each combination of arguments with which it is accepted.
        reason: Why it is refused, in words. `None` if it is `allowed`.
        guard: The guard that said no, if one did.
        invariant: The invariant that it would have broken, if any.
    """

    event: str
    arguments: tuple[dict[str, Any], ...]
    reason: str | None = None
    guard: str | None = None
    invariant: str | None = None

    @property
    def allowed(self) -> bool:
        return self.reason is None


class Event(str):
    """An event's name, as a step invariant gets it. Its arguments and facts are attributes."""

    __slots__ = ("__given",)
    __given: tuple[Mapping[str, Any], Collection[str]]

    @classmethod
    def of(cls, name: str, inputs: Mapping[str, Any], facts: Collection[str] = ()) -> Self:
        """To read one of `facts` that `inputs` cannot supply raises `InvalidInput`."""
        event = cls(name)
        event.__given = inputs, facts
        return event

    def __getattribute__(self, name: str) -> Any:
        # Not `__getattr__`, since an argument may be called `count` or `title`, as methods are.
        inputs, facts = super().__getattribute__("_Event__given")
        if name in inputs or name in facts:
            try:
                return inputs[name]
            except KeyError:
                raise missing(name) from None
        if name == "__dict__":  # For `vars(event)`, which reads them all.
            found = dict(inputs)
            for fact in facts:
                with suppress(KeyError):
                    found[fact] = inputs[fact]
            return found
        return super().__getattribute__(name)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.of, (str(self), vars(self))
