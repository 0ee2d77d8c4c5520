"""Your own machines on one record: declared once, then run, checked and reviewed."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Generic, TypeVar

from statemachine import StateChart

from ..models.errors import unknown
from .declared import Declared
from .inputs import Required
from .many import Many
from .outcomes import Option, Refusal
from .parts import combinations

R = TypeVar("R")
# Each is an iterable or a type. A type checker has no name for `Annotated[...]` as a value.
Values = Mapping[str, Any]


class System(Generic[R]):
    """Machines, data and invariants for one kind of record. Pure, and safe between threads.

    `values`, `arguments` and `facts` say what checking tries; `step` takes any value. Each range
    is a list of values, or a type such as `Annotated[int, Ge(1)]`.

    Args:
        record: A frozen attrs class, dataclass or pydantic model, or a named tuple, with a field
            for each machine's state and for any data.
        machines: For each such field, the python-statemachine class whose state it holds, or a
            `Many` of one.
        values: For each data field, the values to try. Every combination is a starting record, and
            the search stays within them.
        start: The one value that a data field starts with, where not all its `values` are starts.
        arguments: For each event, its arguments, and the values to try for each.
        facts: What guards may ask of the outside world, and the answers to try for each.
        effects: For each event, a function from the record, and any arguments and facts that it
            names, to the changed record. It may also name the states `source` and `target`.
        guards: For each event that belongs to no machine, a function or a list of functions that
            must be true for it to happen. Each takes the record, and any arguments and facts that
            it names. The event must also have an effect.
        invariants: Functions that must be true of every `(record)`, or of every step `(before,
            event, after)`, which may also name `who`. A step that would break one is refused.
        independent: Pairs of machines whose events must have the same outcome in either order.
        reachable: Functions that must each be true of some reachable record.
        stays_reachable: Functions that must each be able to become true, from every reachable
            record.
        eventually: Functions that must each become true in every run.
        leads_to: Pairs of functions. In every run, whenever the first is true, the second must be
            true then or later.
        fair: Events that do not stay possible for ever without happening, for any one `who`.
        vouched_for: The names of callbacks that checking may leave out, since each changes nothing
            that matters or an effect does the same. Any other gets a warning.
    """

    def __init__(
        self,
        record: type[R],
        *,
        machines: Mapping[str, type[StateChart[Any]] | Many],
        values: Values | None = None,
        start: Mapping[str, Any] | None = None,
        arguments: Mapping[str, Values] | None = None,
        facts: Values | None = None,
        effects: Mapping[str, Callable[..., R]] | None = None,
        guards: Mapping[str, Callable[..., object] | Sequence[Callable[..., object]]] | None = None,
        invariants: Iterable[
            Callable[[R], object]
            | Callable[[R, Any, R], object]
            | Callable[[R, Any, R, Any], object]
        ] = (),
        independent: Iterable[tuple[str, str]] = (),
        reachable: Iterable[Callable[[R], object]] = (),
        stays_reachable: Iterable[Callable[[R], object]] = (),
        eventually: Iterable[Callable[[R], object]] = (),
        leads_to: Iterable[tuple[Callable[[R], object], Callable[[R], object]]] = (),
        fair: Iterable[str] = (),
        vouched_for: Iterable[str] = (),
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
            vouched_for=vouched_for,
            guards=guards,
            eventually=eventually,
            leads_to=leads_to,
            fair=fair,
        )

    def new(self, **fields: Any) -> R:
        """A record with every machine in its first state.

        Args:
            **fields: The record's data. A field that is left out has its default.
        """
        record: R = self._declared.new(**fields)
        return record

    def step(self, record: R, event: str, /, **inputs: Any) -> R | Refusal:
        """The record after this event, given its arguments and any facts that it depends on.

        Args:
            record: It is left as it is.
            event: An event that several machines have moves all of them, or none.
            **inputs: The event's arguments, and the facts that guards, effect or invariants read.
        """
        declared = self._declared
        declared.require_call(record, event, inputs)
        if not declared.facts:
            return self._step(record, event, inputs)
        with Required(inputs) as watched:
            return self._step(record, event, watched)

    def _step(self, record: R, event: str, inputs: dict[str, Any]) -> R | Refusal:
        declared = self._declared
        moved = declared.move(record, event, inputs)
        if isinstance(moved, Refusal):
            return moved
        after: R = moved[0]
        if broken := declared.broken(record, event, inputs, after):
            rule = broken[0]
            reason = f"it would break {rule.name}" + (f": {rule.words}" if rule.words else "")
            return Refusal(event, reason, invariant=rule.name)
        return after

    def options(self, record: R, /, **inputs: Any) -> list[Option]:
        """What can happen now, and why not the rest. Arguments left out take listed values.

        Of a type, only the values at its bounds are tried.

        Args:
            record: The record to try every event on.
            **inputs: The facts that guards ask for, and any arguments that are already known.
        """
        declared = self._declared
        known = {*declared.facts, *(name for each in declared.arguments.values() for name in each)}
        if strangers := inputs.keys() - known:
            raise unknown("argument or fact", min(strangers), sorted(known))
        facts = {name: inputs[name] for name in inputs.keys() & declared.facts.keys()}
        return [self._option(record, event, inputs, facts) for event in declared.movers]

    def _option(
        self, record: R, event: str, inputs: dict[str, Any], facts: dict[str, Any]
    ) -> Option:
        listed = self._declared.arguments.get(event, {})
        among = {name: [inputs[name]] if name in inputs else listed[name] for name in listed}
        accepted, refusals = [], []
        for arguments in combinations("the arguments", among):
            result = self.step(record, event, **arguments, **facts)
            if isinstance(result, Refusal):
                refusals.append(result)
            else:
                accepted.append(arguments)
        if accepted:
            return Option(event, tuple(accepted))
        first = refusals[0]
        return Option(event, (), first.reason, first.guard, first.invariant)


def declaration_of(system: System[Any]) -> Declared:
    """For the checkers. It is no method, so that it is no part of what `System` promises."""
    return system._declared  # noqa: SLF001
