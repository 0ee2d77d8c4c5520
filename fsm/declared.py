"""A system's declaration, checked and compiled: what both the runtime and the checkers use."""

from collections.abc import Iterator, Mapping
from operator import attrgetter
from typing import Any

from attrs import NOTHING

from ..models.errors import InvalidInput, unknown
from . import parts, records
from .compat import binding, skipped, supported
from .compat.binding import BoundGuard
from .compat.proxy import GuardInput
from .effects import Effect, Taken
from .guard import DeclarationError, Guard, failing
from .many import WHO, instance_state, with_instance_state
from .outcomes import Event, Refusal
from .parts import Rule, require_known
from .placed import MachineTable
from .table import Denial
from .value_types import type_of

# What the guards let happen, before any invariant is asked: the record, and the edges taken.
Moved = tuple[Any, list[Taken]]

_HOW_TO_ADD_AN_EVENT = " (an event of no machine is declared in `guards`)"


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
        guards: Any = None,
        eventually: Any = (),
        leads_to: Any = (),
        fair: Any = (),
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
        require_known(f"field of {record.__name__} in `machines`", classes, self.fields)
        self.tables = [
            MachineTable(record, field, machine, self.arguments, self.facts)
            for field, machine in classes.items()
        ]
        if not self.tables:
            raise DeclarationError("`machines` is empty; map a field of the record to a class")
        self._states_of = attrgetter(*classes)
        # Those whose methods a guard may call.
        self.classes = [record, *(table.machine for table in self.tables)]
        self.callbacks = {t.name: supported.callbacks(t.machine, record) for t in self.tables}
        # Each callback that the library would run, and whether the user has vouched for it.
        self.skipped = skipped.vouched([t.machine for t in self.tables], record, vouched_for)
        events = dict.fromkeys(event for table in self.tables for event in table.events)
        # For each event, the machines that have it.
        self.movers = {e: [table for table in self.tables if e in table.events] for e in events}
        self.effects = parts.mapping("effects", effects, '{"pay": function}')
        # For each event that no machine has, its guards.
        self.guards = self._guards_of_no_machine(guards)
        self.movers |= {event: [] for event in self.guards}
        require_known("event in `arguments`", self.arguments, self.movers)
        require_known("event in `effects`", self.effects, self.movers, _HOW_TO_ADD_AN_EVENT)
        self._add_who()
        self._effects = {
            event: Effect(function, event, self.movers[event], self._on_offer(event))
            for event, function in self.effects.items()
        }
        has_who = any(WHO in each for each in self.arguments.values())
        self.rules = [
            *parts.rules("invariants", invariants, has_who, any(t.count for t in self.tables)),
            *(parts.independence(pair, classes) for pair in independent),
            *parts.rules("reachable", reachable),
            *parts.rules("stays_reachable", stays_reachable),
            *parts.liveness(eventually, leads_to),
        ]
        parts.require_distinct(self.rules)
        self.fair = parts.fair_events(fair)
        require_known("event in `fair`", self.fair, self.movers)
        self._at_runtime = [rule for rule in self.rules if rule.kind in ("state", "step")]
        start = parts.mapping("start", start, '{"paid": 0}')
        self.start = parts.by_field_name(start, self.fields)
        self._require_first_values()
        self.starts = self.starting_records()
        self.inputs = {event: self._inputs_of(event) for event in self.movers}

    def new(self, /, **fields: Any) -> Any:
        first = {table.name: table.first for table in self.tables}
        return records.build(self.record, first | fields)

    def move(self, record: Any, event: str, inputs: Mapping[str, Any]) -> Moved | Refusal:
        edges = self.choose(record, event, inputs)
        if isinstance(edges, Refusal):
            return edges
        return self.follow(record, event, inputs, edges), edges

    def choose(self, record: Any, event: str, inputs: Mapping[str, Any]) -> list[Taken] | Refusal:
        """What the guards say. An event that several machines have moves all of them, or none."""
        guard_input = (record, inputs)
        edges = []
        for table in self.movers[event]:
            state = table.state_for(record, inputs)
            outcome = table.step(state, event, guard_input)
            if isinstance(outcome, Denial):
                place = f"{table.name}[{inputs[WHO]}]" if table.count else table.name
                return _refusal(place, state, event, outcome)
            edges.append((table, outcome))
        if not edges and (objections := failing(self.guards[event], guard_input, first_only=True)):
            return _refused_by(objections, event)
        return edges

    def follow(self, record: Any, event: str, inputs: Mapping[str, Any], edges: list[Taken]) -> Any:
        """The record after the event's effect, with each machine at the end of its edge."""
        states = {}
        for table, edge in edges:
            name, target = table.name, edge.target
            if table.count:
                if target is not instance_state(record, name, inputs):
                    states[name] = with_instance_state(record, name, inputs, target)
            elif target is not getattr(record, name):
                states[name] = target
        if event in self._effects:
            record = self._affected(event, (record, inputs), edges)
        return self.replace(record, **states) if states else record

    def _affected(self, event: str, guard_input: GuardInput, edges: list[Taken]) -> Any:
        """The record after the event's effect, which may change data but no machine's state."""
        before, after = guard_input[0], self._effects[event].apply(guard_input, edges)
        if not isinstance(after, self.record):
            raise DeclarationError(
                f"the effect of {event} must return a changed copy of the {self.record.__name__}, "
                f"not {type(after).__name__}"
            )
        if not self.have_same_states(before, after):
            name = next(
                t.name for t in self.tables if getattr(after, t.name) != getattr(before, t.name)
            )
            raise DeclarationError(f"the effect of {event} set {name}; only edges may")
        if self._is_pydantic and (strays := records.tidy_copy(before, after)):
            require_known(f"field in the effect of {event}", strays, self.fields)
        return after

    def have_same_states(self, one: Any, other: Any) -> bool:
        ours, theirs = self._states_of(one), self._states_of(other)
        return ours is theirs or bool(ours == theirs)

    def broken(self, before: Any, event: str, inputs: Mapping[str, Any], after: Any) -> list[Rule]:
        """The state and step invariants that this step breaks."""
        found = []
        for rule in self._at_runtime:
            if rule.kind == "state":
                holds = rule.holds(after)
            else:
                holds = self.holds_of_step(rule, before, event, inputs, after)
            if not holds:
                found.append(rule)
        return found

    def holds_of_step(
        self, rule: Rule, before: Any, event: str, inputs: Mapping[str, Any], after: Any
    ) -> bool:
        subjects = before, Event.of(event, inputs, self.facts), after
        if rule.takes_who:
            return rule.holds(*subjects, who=inputs.get(WHO))
        return rule.holds(*subjects)

    def every_guard(self) -> Iterator[tuple[str, BoundGuard]]:
        """Each with its event, once for every edge that it stands on."""
        on_edges = [(e.event, e.guards) for table in self.tables for e in table.edges]
        for event, guards in [*on_edges, *self.guards.items()]:
            yield from ((event, guard) for guard in guards if isinstance(guard, BoundGuard))

    def is_who(self, event: str, argument: str) -> bool:
        """Whether a `Many` gave the event this argument."""
        return argument == WHO and any(table.count for table in self.movers[event])

    def code(self) -> list[Any]:
        """The user's functions and constants behind every guard, effect and invariant."""
        of_guards = [part for _, guard in self.every_guard() for part in guard.parts.values()]
        of_rules = [function for rule in self.rules for function in rule.functions]
        return [*of_guards, *self.effects.values(), *of_rules]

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
            table.require_states(record)
        if WHO in arguments:
            for table in self.movers[event]:
                table.require_instance(inputs[WHO])

    def _require_distinct_inputs(self) -> None:
        for name in [*self.facts, *(name for each in self.arguments.values() for name in each)]:
            if name in (*binding.LIBRARY_ARGUMENTS, "event_data"):
                raise DeclarationError(f"the library already gives guards a `{name}`; rename yours")
        for name in self.facts:
            if name in self.fields or any(name in each for each in self.arguments.values()):
                raise DeclarationError(f"fact {name} is also a field or an argument; keep one")

    def _guards_of_no_machine(self, given: Any) -> dict[str, tuple[Guard[GuardInput], ...]]:
        found: dict[str, tuple[Guard[GuardInput], ...]] = {}
        for event, tests in parts.mapping("guards", given, '{"expire": function}').items():
            if tables := self.movers.get(event):
                raise DeclarationError(
                    f"`guards` is for events of no machine, and {tables[0].machine.__name__} has "
                    f"{event}; put the guard on its transition"
                )
            if event not in self.effects:
                raise DeclarationError(
                    f"{event} in `guards` belongs to no machine and has no effect, so it would do "
                    "nothing; add it to `effects`"
                )
            found[event] = tuple(
                binding.guard_of_no_machine(test, event, self._on_offer(event))
                for test in (tests if isinstance(tests, list | tuple) else [tests])
            )
        return found

    def _add_who(self) -> None:
        """From here on, `who` is an argument like any other."""
        for event, tables in self.movers.items():
            many = [table for table in tables if table.count]
            if not many:
                continue
            if len({table.count for table in many}) > 1:
                names = " and ".join(table.name for table in many)
                raise DeclarationError(f"{names} share {event}, so their counts must be the same")
            if WHO in self._on_offer(event):
                raise DeclarationError(f"Many gives {event} its `{WHO}`; remove or rename yours")
            who = {WHO: tuple(range(many[0].count or 0))}
            self.arguments[event] = who | self.arguments.get(event, {})

    def _on_offer(self, event: str) -> list[str]:
        return [*self.arguments.get(event, ()), *self.facts]

    def _require_first_values(self) -> None:
        start, data = self.start, [name for name in self.fields if name not in self.callbacks]
        require_known("data field in `values`", self.values, data)
        require_known("data field in `start`", start, data)
        for name in data:
            if self.fields[name].default is NOTHING and name not in {**self.values, **start}:
                raise DeclarationError(f"field {name} has no default, so list it in `values`")
            if name in start and name in self.values:
                values = self.values[name]
                if start[name] not in (type_of(values) or values):
                    raise DeclarationError(
                        f"start[{name!r}] is not among its `values`; add it there"
                    )

    def starting_records(self) -> list[Any]:
        """Of a type's values, those that the record's own validators refuse are no starts."""
        among = self.values | {name: (value,) for name, value in self.start.items()}
        has_types = any(map(type_of, among.values()))
        starts, refusals = [], []
        for each in parts.combinations("`values`", among):
            try:
                starts.append(self.new(**each))
            except (ValueError, AssertionError) as error:
                if not has_types:
                    raise
                refusals.append(error)
        if not starts:
            raise DeclarationError(
                f"{self.record.__name__} refuses the values at the bounds of `values`; give the "
                f"types the bounds that it has. It said: {refusals[0]}"
            )
        parts.require_hashable(self.record.__name__, self.key(starts[0]))
        return records.distinct(starts, self.key)

    def _inputs_of(self, event: str) -> parts.Ranges:
        """Its arguments, and the facts that its guards, effect or the step invariants mention.

        This is where checking begins. `inputs.py` has how it finds the facts that this misses.
        """
        others = [self.effects.get(event), *(r.test for r in self.rules if r.kind == "step")]
        names = set(binding.mentioned_by(others))
        for guarded, guard in self.every_guard():
            if guarded == event:
                names |= guard.mentions
        facts = {name: values for name, values in self.facts.items() if name in names}
        return self.arguments.get(event, {}) | facts


def _refusal(place: str, state: Any, event: str, denial: Denial[GuardInput]) -> Refusal:
    if not denial.has_edge:
        return Refusal(event, f"{place} is {state}, and {event} has no edge from there")
    return _refused_by(denial.guards, event)


def _refused_by(guards: tuple[Guard[GuardInput], ...], event: str) -> Refusal:
    said = [
        f"`{guard.name}` is {'false' if guard.expected else 'true'}"
        + (f" ({guard.words})" if guard.words else "")
        for guard in guards
    ]
    return Refusal(event, "guard " + ", and ".join(said), tuple(guard.name for guard in guards))
