"""`Live`: a machine as it is, to be run by python-statemachine itself."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from . import parts
from .compat.binding import LIBRARY_ARGUMENTS
from .guard import DeclarationError
from .parts import Ranges, Rule

# What `send` takes for itself, or gives to every callback.
_RESERVED = {*LIBRARY_ARGUMENTS, "event_data", "delay", "send_id", "internal"}


class LiveDeclaration(NamedTuple):
    """The arguments of `Live`, checked as far as they can be without a machine."""

    make: Callable[[], Any]
    arguments: dict[str, Ranges]
    facts: Ranges
    ignore: frozenset[str]
    rules: list[Rule]
    is_bare: bool = False  # `make` gives a class's states and transitions, without its methods.
    fair: tuple[str, ...] = ()


class Live:
    """A class as it is. Checking runs its `__init__`, guards, callbacks, validators and listeners.

    Declaring it runs nothing: `make` is first called by `check`, `fuzz`, `run`, `spec` or
    `as_test`.

    Args:
        make: Builds a new machine each time it is called, as `lambda: Checkout(Cart())` does.
        arguments: For each event, the values to try for each of its keyword arguments.
        facts: Methods or properties to replace, each with the answers to try in its place.
        ignore: Attributes that are no part of the state, such as a log or a timestamp.
        invariants: Functions of `(machine)` or of `(before, event, after)` that must be true.
        reachable: Functions of `(machine)` that some sequence of events must make true.
        stays_reachable: Functions of `(machine)` that can still be made true from every state.
        eventually: Functions of `(machine)` that must each become true in every run.
        leads_to: Pairs of such functions. In every run, whenever the first is true, the second must
            be true then or later.
        fair: Events that do not stay possible for ever without happening.
    """

    def __init__(
        self,
        make: Callable[[], Any],
        *,
        arguments: Mapping[str, Mapping[str, Any]] | None = None,
        facts: Mapping[str, Any] | None = None,
        ignore: Iterable[str] = (),
        invariants: Iterable[Callable[..., object]] = (),
        reachable: Iterable[Callable[[Any], object]] = (),
        stays_reachable: Iterable[Callable[[Any], object]] = (),
        eventually: Iterable[Callable[[Any], object]] = (),
        leads_to: Iterable[tuple[Callable[[Any], object], Callable[[Any], object]]] = (),
        fair: Iterable[str] = (),
    ) -> None:
        if not callable(make):
            raise DeclarationError(
                "`make` must build a machine each time it is called, as `lambda: Checkout()` does"
            )
        listed = {
            event: _listed(f"arguments[{event!r}]", given)
            for event, given in parts.mapping("arguments", arguments, '{"pay": {...}}').items()
        }
        answers = _listed("facts", facts)
        for name in (name for each in listed.values() for name in each):
            if name in _RESERVED:
                raise DeclarationError(f"the library has its own use for `{name}`; rename yours")
            if name in answers:
                raise DeclarationError(f"fact {name} is also an argument; keep one")
        rules = [
            *parts.rules("invariants", invariants),
            *parts.rules("reachable", reachable),
            *parts.rules("stays_reachable", stays_reachable),
            *parts.liveness(eventually, leads_to),
        ]
        parts.require_distinct(rules)
        self._declaration = LiveDeclaration(
            make, listed, answers, _names(ignore), rules, fair=parts.fair_events(fair)
        )


def declaration_of(live: Live) -> LiveDeclaration:
    return live._declaration  # noqa: SLF001


def _listed(what: str, given: Any) -> Ranges:
    """Unlike a record's fields, these may be lists and dicts: each step gets its own copy."""
    return {
        name: parts.listed(f"{what}[{name!r}]", values)
        for name, values in parts.mapping(what, given, '{"amount": [1, 2]}').items()
    }


def _names(ignore: Any) -> frozenset[str]:
    names = list(ignore) if isinstance(ignore, Iterable) and not isinstance(ignore, str) else [None]
    if not all(isinstance(name, str) for name in names):
        raise DeclarationError('`ignore` must be a list of attribute names, such as ["log"]')
    return frozenset(map(str, names))
