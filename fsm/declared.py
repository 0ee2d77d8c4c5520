"""A system's declaration, checked and compiled: what both the runtime and the checkers use."""

from collections.abc import Callable, Mapping
from operator import attrgetter
from typing import Any

from attrs import NOTHING
from statemachine import StateChart

from ..models.errors import InvalidInput, unknown
from . import parts, records, source
from .compat import binding, skipped, supported
from .compat.binding import Binder, BoundGuard
from .compat.proxy import GuardInput, MachineContext
from .guard import DeclarationError
from .outcomes import Event, Refusal
from .parts import Rule, require_known
from .table import Denial, Edge, Table

MachineTable = Table[Any, GuardInput]
Taken = tuple[MachineTable, Edge[Any, GuardInput]]

# What the guards let happen, before any invariant is asked: the record, and the edges taken.
Moved = tuple[Any, list[Taken]]


class Declared:
    """Takes the arguments of `System`, and raises `DeclarationError` if they cannot be run."""

    def __init__(
        self,
        record: type,
        *,
        machines: Any,
        values: Any,
        start: Any,
        arguments: Any,
        facts: Any,
        effects: Any,
        invariants: Any,
        independent: Any,
        reachable: Any,
        stays_reachable: Any,
        vouched_for: Any = (),
    ) -> None:
        self.record = record
        self.fields = parts.fields_of(record)
        # Equal for two records only if no code can tell them apart, which `==` does not promise.
        self.key = records.key_function(record)
        self.replace = records.replacer(record)
        self._is_pydantic = records.is_pydantic(record)
        self.values = parts.by_field_name(parts.ranges("values", values), self.fields)
        self.facts = parts.ranges("facts", facts)
        self.arguments = {
            event: parts.ranges(f"arguments[{event!r}]", given)
            for event, given in parts.mapping("arguments", arguments, '{"pay": {...}}').items()
        }
        self._require_distinct_inputs()
        classes = parts.mapping("machines", machines, '{"status": StatusMachine}')
        classes = parts.by_field_name(classes, self.fields)
        self.tables = [self._compile(field, machine) for field, machine in classes.items()]
        if not self.tables:
            raise DeclarationError("`machines` is empty; map a field of the record to a class")
        self._states_of = attrgetter(*classes)
        self.callbacks = {t.name: supported.callbacks(t.machine, record) for t in self.tables}
        # Each callback that the library would run, and whether the user has vouched for it.
        self.skipped = skipped.vouched(list(classes.values()), record, vouched_for)
        events = dict.fromkeys(event for table in self.tables for event in table.events)
        # For each event, the machines that have it.
        self.movers = {e: [table for table in self.tables if e in table.events] for e in events}
        require_known("event in `arguments`", self.arguments, events)
        self.effects = parts.mapping("effects", effects, '{"pay": function}')
        require_known("event in `effects`", self.effects, events)
        self._effect_ends = {event: self._ends_asked_for(event) for event in self.effects}
        self._effect_inputs = {event: self._bind_effect(event) for event in self.effects}
        self.rules = [
            *parts.rules("invariants", invariants),
            *(parts.independence(pair, classes) for pair in independent),
            *parts.rules("reachable", reachable),
            *parts.rules("stays_reachable", stays_reachable),
        ]
        parts.require_distinct(self.rules)
        self._at_runtime = [rule for rule in self.rules if rule.kind in ("state", "step")]
        start = parts.by_field_name(parts.mapping("start", start, '{"paid": 0}'), self.fields)
        self.starts = self._starting_records(start)
        self.inputs = {event: self._inputs_of(event) for event in events}

    def new(self, /, **fields: Any) -> Any:
        initial = {table.name: table.initial for table in self.tables}
        return records.build(self.record, initial | fields)

    def move(self, record: Any, event: str, inputs: Mapping[str, Any]) -> Moved | Refusal:
        """An event that several machines have moves all of them, or none."""
        guard_input = (record, inputs)
        edges, states = [], {}
        for table in self.movers[event]:
            state = getattr(record, table.name)
            outcome = table.step(state, event, guard_input)
            if isinstance(outcome, Denial):
                return _refusal(table, state, event, outcome)
            edges.append((table, outcome))
            if outcome.target is not state:
                states[table.name] = outcome.target
        if event in self.effects:
            record = self._affected(event, guard_input, edges[0])
        if states:
            record = self.replace(record, **states)
        return record, edges

    def _affected(self, event: str, guard_input: GuardInput, taken: Taken) -> Any:
        """The record after the event's effect, which may change data but no machine's state."""
        before, effect, asked = guard_input[0], self.effects[event], self._effect_inputs[event]
        if ends := self._effect_ends[event]:
            table, edge = taken
            states = {end: table.machine.states_map[getattr(edge, end)] for end in ends}
            after = effect(before, **asked(guard_input), **states)
        elif asked is binding.no_keywords:
            after = effect(before)
        else:
            after = effect(before, **asked(guard_input))
        if not isinstance(after, self.record):
            raise DeclarationError(
                f"the effect of {event} must return a changed copy of the {self.record.__name__}, "
                f"not {type(after).__name__}"
            )
        if self._states_of(after) != self._states_of(before):
            name = next(
                t.name for t in self.tables if getattr(after, t.name) != getattr(before, t.name)
            )
            raise DeclarationError(f"the effect of {event} set {name}; only edges may")
        if self._is_pydantic and (strays := records.tidy_copy(before, after)):
            require_known(f"field in the effect of {event}", strays, self.fields)
        return after

    def broken(self, before: Any, event: str, inputs: Mapping[str, Any], after: Any) -> list[Rule]:
        """The state and step invariants that this step breaks."""
        found = []
        for rule in self._at_runtime:
            if rule.kind == "state":
                holds = rule.holds(after)
            else:
                holds = rule.holds(before, Event.of(event, inputs, self.facts), after)
            if not holds:
                found.append(rule)
        return found

    def require_call(self, record: object, event: str, inputs: Mapping[str, Any]) -> None:
        """Raises `InvalidInput` unless this is a well-formed call of `step`."""
        if not isinstance(record, self.record):
            raise InvalidInput(f"expected a {self.record.__name__}, not {type(record).__name__}")
        if event not in self.movers:
            raise unknown("event", str(event), list(self.movers))
        arguments = self.arguments.get(event, ())
        for name in inputs:
            if name not in arguments and name not in self.facts:
                raise unknown(f"input to {event}", name, [*arguments, *self.facts])
        for name in arguments:
            if name not in inputs:
                raise InvalidInput(f"{event} needs {name}=...")
        for table in self.tables:
            if (state := getattr(record, table.name)) not in table.states:
                raise unknown(f"{table.name} state", str(state), list(map(str, table.states)))

    def _require_distinct_inputs(self) -> None:
        for name in [*self.facts, *(name for each in self.arguments.values() for name in each)]:
            if name in (*binding.LIBRARY_ARGUMENTS, "event_data"):
                raise DeclarationError(f"the library already gives guards a `{name}`; rename yours")
        for name in self.facts:
            if name in self.fields or any(name in each for each in self.arguments.values()):
                raise DeclarationError(f"fact {name} is also a field or an argument; keep one")

    def _compile(self, field: str, machine: Any) -> MachineTable:
        require_known(f"field of {self.record.__name__} in `machines`", [field], self.fields)
        if not (isinstance(machine, type) and issubclass(machine, StateChart)):
            raise DeclarationError(
                f"machines[{field!r}] must be a StateMachine class, not an object"
            )
        on_instances = supported.instance_attributes(machine)
        context = MachineContext(machine, field, self.record, frozenset(self.facts), on_instances)
        binder = Binder(context, self.arguments)
        table: MachineTable = Table(
            field, machine, binder, short_circuit=True, allow_validators=True
        )
        if self.fields[field].default not in (NOTHING, None, table.initial):
            raise DeclarationError(
                f"the default of {self.record.__name__}.{field} must be {table.initial!r}, "
                f"where {machine.__name__} starts"
            )
        return table

    def _ends_asked_for(self, event: str) -> list[str]:
        """Which of `source` and `target` the event's effect takes."""
        effect, place = self.effects[event], f"the effect of {event}"
        if not callable(effect) or not source.parameters(effect):
            raise DeclarationError(f"{place} must be a function from a record to a record")
        ends = [
            each.name
            for each in list(source.parameters(effect).values())[1:]
            # One with a value of its own, as in `target=target`, keeps that value.
            if each.name in ("source", "target")
            and (each.default is each.empty or each.default is None)
        ]
        if ends and len(self.movers[event]) > 1:
            fields = " and ".join(table.name for table in self.movers[event])
            raise DeclarationError(
                f"{place} takes `{ends[0]}`, but {fields} each have one; read the record instead"
            )
        return ends

    def _bind_effect(self, event: str) -> Callable[[GuardInput], dict[str, Any]]:
        effect, place = self.effects[event], f"the effect of {event}"
        parameters = list(source.parameters(effect).values())[1:]
        parameters = [each for each in parameters if each.name not in self._effect_ends[event]]
        on_offer = binding.inputs_on_offer([*self.arguments.get(event, ()), *self.facts])
        return binding.keywords(f"{place}, {source.name_of(effect)},", parameters, on_offer)

    def _starting_records(self, start: dict[str, Any]) -> list[Any]:
        data = [name for name in self.fields if name not in self.callbacks]
        require_known("data field in `values`", self.values, data)
        require_known("data field in `start`", start, data)
        for name in data:
            if self.fields[name].default is NOTHING and name not in {**self.values, **start}:
                raise DeclarationError(f"field {name} has no default, so list it in `values`")
            if name in start and start[name] not in self.values.get(name, [start[name]]):
                raise DeclarationError(f"start[{name!r}] is not among its `values`; add it there")
        among = self.values | {name: (value,) for name, value in start.items()}
        starts = [self.new(**each) for each in parts.combinations("`values`", among)]
        parts.require_hashable(self.record.__name__, self.key(starts[0]))
        return records.distinct(starts, self.key)

    def _inputs_of(self, event: str) -> parts.Ranges:
        """Its arguments, and the facts that its guards, effect or the step invariants mention.

        This is where checking begins. `inputs.py` has how it finds the facts that this misses.
        """
        others = [self.effects.get(event), *(r.test for r in self.rules if r.kind == "step")]
        names = set(binding.mentioned_by(others))
        for table in self.movers[event]:
            for guard in (g for edge in table.edges if edge.event == event for g in edge.guards):
                if isinstance(guard, BoundGuard):
                    names |= guard.mentions
        facts = {name: values for name, values in self.facts.items() if name in names}
        return self.arguments.get(event, {}) | facts


def _refusal(table: MachineTable, state: Any, event: str, denial: Denial[GuardInput]) -> Refusal:
    if not denial.has_edge:
        return Refusal(event, f"{table.name} is {state}, and {event} has no edge from there")
    said = [
        f"`{guard.name}` is {'false' if guard.expected else 'true'}"
        + (f" ({guard.words})" if guard.words else "")
        for guard in denial.guards
    ]
    return Refusal(
        event, "guard " + ", and ".join(said), tuple(guard.name for guard in denial.guards)
    )
