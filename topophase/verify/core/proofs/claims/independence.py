"""Phase and tier never change each other, by induction, nor refuse each other, by what is read."""

# ruff: noqa: SLF001

import inspect
import operator
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from types import FunctionType, ModuleType
from typing import Any, get_args

import z3

from .....invariants import of_steps
from .....memory import calls, gathering
from .....memory.decide import draft, settling
from .....models import operations as ops
from .....models.rows import Row
from .....models.states import Invariant
from .. import terms
from ..claim import Formula, Goal, Method, NotFollowedError, claim
from ..syntax import words_in
from ..terms import AFTER, BEFORE, Store
from ..tracing import is_shipped
from .commit import HOLDER
from .moves import moved
from .writes import of_step

# All that an observation's phase is worked out from, in it and in the records that link to it.
PHASE_DEPENDS_ON = ("type", "status", "phase", "links")
_FIRST = Store("first")
_OF_TIER = {"tier", "Tier", "TIER", "touched_at"}
_OF_PHASE = {"phase", "Phase", "PHASE", "stated", "was_dispersed"}
_READS_ANY_FIELD = {"getattr", "attrgetter", "vars", "asdict", "astuple", "__getattribute__"}
_REFUSES = {"Refused", "_refusals", "NotFound", "AlreadyExists", "InvalidInput"}


@claim(Invariant.INDEPENDENCE, "writes", explains=[of_steps.tier_step_keeps_phase])
def tier_operations_keep_every_phase() -> Iterator[Goal]:
    """Any sequence of tier operations keeps every phase, and all that one is worked out from."""

    def is_as_at_first(store: Store) -> Formula:
        is_alike = terms.same(_FIRST.row(HOLDER), store.row(HOLDER), PHASE_DEPENDS_ON)
        return z3.And(
            _FIRST.has(HOLDER) == store.has(HOLDER), z3.Implies(store.has(HOLDER), is_alike)
        )

    predicates = (
        *(of_steps.tier_step_keeps_phase, of_steps.restore_revives_nothing),
        of_steps.id_is_not_reused,
    )
    # The catalogue would let a move create its target. The rules do not, and change little else.
    rules = {kind: moved(kind) for kind in (ops.Move, ops.Restore)}
    was_allowed = [
        z3.Implies(terms.operation_is(kind), paths.where(lambda puts: puts is not None))
        for kind, paths in rules.items()
    ]
    given = [terms.is_tier_operation(), *was_allowed, of_step(HOLDER, *predicates)]
    yield Goal("one more", [*given, is_as_at_first(BEFORE)], is_as_at_first(AFTER))
    only_moves = [
        paths.where(lambda puts: all(put.keys() <= {"tier", "touched_at"} for put in puts or ()))
        for paths in rules.values()
    ]
    yield Goal("nothing that a phase rule reads", [], z3.And(only_moves))


@claim(Invariant.INDEPENDENCE, "writes", explains=[of_steps.phase_step_keeps_tier])
def other_operations_keep_every_tier() -> Iterator[Goal]:
    """Any sequence of other operations keeps every record in its tier."""
    first = _FIRST.row(HOLDER).tier
    given = [
        z3.Not(terms.is_tier_operation()),
        of_step(HOLDER, of_steps.phase_step_keeps_tier),
        *(BEFORE.has(HOLDER), BEFORE.row(HOLDER).tier == first),
    ]
    yield Goal("one more", given, AFTER.row(HOLDER).tier == first)


def _unwrapped(value: Any) -> Any:
    inner: Any = value.fget if isinstance(value, property) else getattr(value, "__func__", value)
    return inspect.unwrap(inner.func if isinstance(inner, partial) else inner)


def _reached(roots: Iterable[Any]) -> dict[FunctionType, set[str]]:
    """The shipped functions that these could call, with their words.

    A method counts if its name is mentioned anywhere, whatever it is called on.
    """
    found: dict[FunctionType, set[str]] = {}
    holders: dict[int, Any] = {id(each): each for each in (draft.Draft, Row)}
    due, mentioned = list(roots), {"__attrs_post_init__", "__call__"}
    while True:
        size = len(found), len(holders)
        for value in due:
            value = _unwrapped(value)
            if isinstance(value, FunctionType):
                if value not in found and is_shipped(value.__code__, value.__globals__):
                    found[value] = words_in(value)
                    mentioned |= found[value]
                    due += [value.__globals__.get(word) for word in found[value]]
            elif isinstance(value, dict | tuple | list):
                due += value.values() if isinstance(value, dict) else value
            elif isinstance(value, operator.attrgetter):
                raise NotFollowedError(f"a rule may read fields through {value!r}")
            else:
                holder = value if isinstance(value, ModuleType | type) else type(value)
                if getattr(holder, "__module__", holder.__name__).startswith("topophase."):
                    holders[id(holder)] = holder
        if size == (len(found), len(holders)):
            return found
        due = [
            inspect.getattr_static(holder, word, None)
            for holder in holders.values()
            for word in mentioned
        ]


def _mentions(roots: Iterable[Callable[..., Any]], forbidden: set[str]) -> Iterator[str]:
    for function, words in _reached(roots).items():
        # `take` reads the field of the machine that it is given: see `steps_are_declared`.
        if function is draft.Draft.take:
            words = words - {"getattr"}
        if function is not draft._field and words & forbidden:
            yield f"{function.__qualname__}, which mentions {', '.join(sorted(words & forbidden))}"


@claim(Invariant.INDEPENDENCE, "rules", Method.READING)
def neither_axis_reads_the_other() -> Iterator[str]:
    """Nothing that a phase rule can call reads a tier, and nothing of a tier rule reads a phase."""
    phase_rules = [calls.RULES[kind.name] for kind in get_args(ops.PhaseOperation)]
    tier_rules = [calls.RULES[kind.name] for kind in get_args(ops.TierOperation)]
    yield from _mentions([*phase_rules, gathering.choose], _OF_TIER | _READS_ANY_FIELD)
    yield from _mentions(tier_rules, _OF_PHASE | _READS_ANY_FIELD)
    # Settling follows every rule and does read phases, but it has no way to refuse.
    yield from _mentions([settling.settle_draft], _OF_TIER | _REFUSES)
    decide: Any = calls.decide
    for word in words_in(decide) & (_OF_TIER | _OF_PHASE | _READS_ANY_FIELD):
        yield f"decide, which mentions {word}"
