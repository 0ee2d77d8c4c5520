"""Checks the parts of a `System` as they are declared."""

import inspect
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import islice, product
from typing import Any, Literal

import attrs

from ..models.errors import unknown
from . import records, source
from .guard import DeclarationError
from .inputs import Ranges as Ranges
from .many import WHO
from .value_types import is_type, values_of_type

MAX_VALUES = 1000
MAX_COMBINATIONS = 100_000
RuleKind = Literal[
    "state", "step", "independent", "reachable", "stays_reachable", "eventually", "leads_to"
]


@attrs.frozen
class Rule:
    """An invariant. One of kind `independent` has `machines` and no `test`.

    In one of kind `leads_to`, `test` is the goal, and `premise` is what must lead to it.
    """

    name: str
    kind: RuleKind
    words: str
    test: Any = None
    machines: tuple[str, ...] = ()
    premise: "Rule | None" = None
    takes_who: bool = False

    @property
    def functions(self) -> list[Any]:
        """All of the user's code in it."""
        own = [self.test] if self.test else []
        return self.premise.functions + own if self.premise else own

    @property
    def is_liveness(self) -> bool:
        return self.kind in ("eventually", "leads_to")

    def holds(self, *subjects: Any, **named: Any) -> bool:
        """Raises `DeclarationError` if the answer is of a kind that Python always takes as true."""
        answer = self.test(*subjects, **named)
        if answer is True or answer is False:
            return answer
        if slip := _slip_behind(answer):
            raise DeclarationError(f"`{self.name}` could never be false, since it returns {slip}")
        return bool(answer)


def _slip_behind(answer: object) -> str | None:
    if inspect.ismethod(answer) or inspect.isbuiltin(answer):
        return f"the method {answer.__name__}; call it"
    if inspect.isgenerator(answer) or isinstance(answer, map | filter):
        return "an iterator; pass that to all()"
    if type(answer) is list and any(each is False for each in answer):
        return "a list of answers; pass that to all()"
    if type(answer) is tuple and len(answer) == 2 and list(map(type, answer)) == [bool, str]:
        return "a condition and a message; return the condition, and make the message a docstring"
    return None


def require_known(what: str, names: Iterable[str], known: Collection[str], hint: str = "") -> None:
    for name in names:
        if name not in known:
            raise DeclarationError(str(unknown(what, str(name), known)) + hint)


def mapping(name: str, given: Any, shape: str) -> dict[str, Any]:
    if not isinstance(given, Mapping | None):
        raise DeclarationError(f"`{name}` must be a dict such as {shape}")
    return dict(given or {})


def fields_of(record: Any) -> dict[str, records.Field]:
    """The fields of a record class, which must be fit to be a state of the search."""
    if not isinstance(record, type) or not records.is_record(record):
        raise DeclarationError(
            "the record must be a class: one decorated with @attrs.frozen or "
            "@dataclass(frozen=True), a frozen pydantic model, or a named tuple"
        )
    if remedy := records.how_to_freeze(record):
        raise DeclarationError(f"{record.__name__} can be changed; {remedy}")
    fields = records.fields_of(record)
    for name, field in fields.items():
        if not field.init:
            raise DeclarationError(
                f"{record.__name__}.{name} cannot be given a value; "
                "remove its init=False, or make it a property"
            )
    return fields


def by_field_name(given: dict[str, Any], fields: Mapping[str, records.Field]) -> dict[str, Any]:
    """A private field may also go by what the constructor calls it: `tries` for `_tries`."""
    names = {field.alias: name for name, field in fields.items() if field.alias not in fields}
    if twice := [alias for alias in given if names.get(alias) in given]:
        raise DeclarationError(f"{twice[0]} and {names[twice[0]]} are the same field; keep one")
    return {names.get(name, name): value for name, value in given.items()}


def ranges(what: str, given: Any) -> Ranges:
    """For each name, its values or samples: in a fixed order, hashable, and each once."""
    found = {}
    for name, values in mapping(what, given, '{"amount": [1, 2]}').items():
        place = f"{what}[{name!r}]"
        if is_type(values):
            found[name] = values_of_type(place, values)
            continue
        among = listed(place, values)
        require_hashable(place, among)
        found[name] = tuple(records.distinct(among))
    return found


def listed(place: str, values: Any) -> tuple[Any, ...]:
    values = (False, True) if values is bool else values
    if isinstance(values, str | bytes) or is_type(values) or not isinstance(values, Iterable):
        raise DeclarationError(f"{place} must list values, such as [0, 1] or range(3)")
    # A set has no order of its own, and specs and seeds need one.
    ordered = sorted(values, key=repr) if isinstance(values, set | frozenset) else values
    found = tuple(islice(ordered, MAX_VALUES + 1))
    if not 1 <= len(found) <= MAX_VALUES:
        raise DeclarationError(
            f"{place} must have 1 to {MAX_VALUES:,} values; list those on each side of a limit"
        )
    return found


def require_distinct(rules: list[Rule]) -> None:
    names = [rule.name for rule in rules]
    if twice := [name for name in names if names.count(name) > 1]:
        raise DeclarationError(f"two invariants are called {twice[0]}; rename or remove one")


def require_hashable(place: str, value: object) -> None:
    try:
        hash(value)
    except TypeError as error:
        raise DeclarationError(f"{place} has an {error}; use a tuple or frozenset") from None


def combinations(place: str, among: Mapping[str, Collection[Any]]) -> list[dict[str, Any]]:
    found = list(islice(product(*among.values()), MAX_COMBINATIONS + 1))
    if len(found) > MAX_COMBINATIONS:
        raise DeclarationError(f"{place} make over {MAX_COMBINATIONS:,} combinations; list fewer")
    return [dict(zip(among, values, strict=True)) for values in found]


def rules(kind: str, functions: Any, has_who: bool = False, has_many: bool = False) -> list[Rule]:
    """With `has_who`, some event has that argument. With `has_many`, a `Many` gave it."""
    if callable(functions) or not isinstance(functions, Iterable):
        raise DeclarationError(f"`{kind}` must be a list of functions")
    return [_rule(kind, function, has_who, has_many) for function in functions]


def _rule(
    kind: Any, function: Callable[..., Any], has_who: bool = False, has_many: bool = False
) -> Rule:
    if inspect.iscoroutinefunction(function):
        name = source.name_of(function)
        raise DeclarationError(f"`{kind}` must hold plain functions, and {name} is async")
    if not callable(function):
        raise DeclarationError(f"`{kind}` must hold plain functions, not {function!r}")
    name, parameters = source.name_of(function), source.parameters(function).values()
    needed = sum(parameter.default is parameter.empty for parameter in parameters)
    if has_who and (who := next((each for each in parameters if each.name == WHO), None)):
        # One with a value of its own, as in `who=who`, keeps that value.
        is_needed = who.default is who.empty
        if needed - is_needed == 3 and (is_needed or (has_many and who.default is None)):
            return Rule(name, "step", source.words_of(function), function, takes_who=True)
    if kind == "invariants" and needed in (1, 3):
        return Rule(name, "state" if needed == 1 else "step", source.words_of(function), function)
    if needed != 1:
        other = " or (before, event, after)" if kind == "invariants" else ""
        raise DeclarationError(f"{name} in `{kind}` must take (record){other}")
    prefix = kind.replace("_", " ")
    return Rule(f"{prefix}: {name}", kind, source.words_of(function), function)


def liveness(eventually: Any, leads_to: Any) -> list[Rule]:
    found = rules("eventually", eventually)
    pairs = list(leads_to) if isinstance(leads_to, Iterable) else [None]
    for pair in pairs:
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise DeclarationError("`leads_to` must list pairs, such as [(is_due, is_paid)]")
        premise, goal = rules("leads_to", pair)
        first, then = map(source.name_of, pair)
        words = f"Whenever {first} holds, {then} holds then or later."
        name = f"leads to: {first} → {then}"
        found.append(Rule(name, "leads_to", words, goal.test, premise=premise))
    return found


def fair_events(given: Any) -> tuple[str, ...]:
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [None]
    if not all(isinstance(name, str) for name in names):
        raise DeclarationError('`fair` must be a list of event names, such as ["retry"]')
    return tuple(sorted({str(getattr(name, "id", name)) for name in names}))


def independence(pair: Any, machines: Collection[str]) -> Rule:
    if isinstance(pair, str) or len(set(pair)) != 2:
        raise DeclarationError('`independent` must list pairs, such as [("payment", "shipping")]')
    one, other = pair
    require_known("machine in `independent`", pair, machines)
    words = f"An event of {one} and one of {other} have the same outcome in either order."
    return Rule(f"independent: {one}, {other}", "independent", words, machines=(one, other))
