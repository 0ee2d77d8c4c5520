"""Your own machines on one record: declared once, then run, checked and reviewed."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Generic, TypeVar

from statemachine import StateChart

from ..models.errors import unknown
from .declared import Declared
from .outcomes import Option, Refusal
from .parts import combinations

R = TypeVar("R")
Values = Mapping[str, Iterable[Any] | type[bool]]


class System(Generic[R]):
    """Machines, data and invariants for one kind of record. Pure, and safe between threads.

    `machines` maps a field of the record to the class whose state it holds. `values`,
    `arguments` (by event) and `facts` list what checking tries; `step` takes any value. Every
    combination of `values` is a starting record, except in the fields that `start` fixes.
    """

    def __init__(
        self,
        record: type[R],
        *,
        machines: Mapping[str, type[StateChart[Any]]],
        values: Values | None = None,
        start: Mapping[str, Any] | None = None,
        arguments: Mapping[str, Values] | None = None,
        facts: Values | None = None,
        effects: Mapping[str, Callable[..., R]] | None = None,
        invariants: Iterable[Callable[[R], object] | Callable[[R, Any, R], object]] = (),
        independent: Iterable[tuple[str, str]] = (),
        reachable: Iterable[Callable[[R], object]] = (),
        stays_reachable: Iterable[Callable[[R], object]] = (),
    ) -> None:
        self._declared = Declared(
            record,
            machines=machines,
            values=values,
            start=start,
            arguments=arguments,
            facts=facts,
            effects=effects,
            invariants=invariants,
            independent=independent,
            reachable=reachable,
            stays_reachable=stays_reachable,
        )

    def new(self, **fields: Any) -> R:
        """A record with every machine in its first state."""
        record: R = self._declared.new(**fields)
        return record

    def step(self, record: R, event: str, /, **inputs: Any) -> R | Refusal:
        """The record after this event, given its arguments and any facts that it depends on."""
        declared = self._declared
        declared.require_call(record, event, inputs)
        moved = declared.move(record, event, inputs)
        if isinstance(moved, Refusal):
            return moved
        after: R = moved[0]
        for rule in declared.broken(record, event, inputs, after):
            reason = f"it would break {rule.name}" + (f": {rule.words}" if rule.words else "")
            return Refusal(event, reason, invariant=rule.name)
        return after

    def options(self, record: R, /, **inputs: Any) -> list[Option]:
        """What can happen now, and why not the rest. Arguments left out take listed values."""
        declared = self._declared
        known = {*declared.facts, *(name for each in declared.arguments.values() for name in each)}
        for name in inputs.keys() - known:
            raise unknown("argument or fact", name, sorted(known))
        facts = {name: inputs[name] for name in inputs.keys() & declared.facts.keys()}
        found = []
        for event in declared.movers:
            listed = declared.arguments.get(event, {})
            among = {name: [inputs[name]] if name in inputs else listed[name] for name in listed}
            tries = combinations("the arguments", among)
            results = [self.step(record, event, **each, **facts) for each in tries]
            refusals = [result for result in results if isinstance(result, Refusal)]
            working = [t for t, r in zip(tries, results, strict=True) if not isinstance(r, Refusal)]
            if working:
                found.append(Option(event, tuple(working)))
            else:
                first = refusals[0]
                found.append(Option(event, (), first.reason, first.guard, first.invariant))
        return found
