"""What the solver adds to a check of a system that has types, and what is said of the rest."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from attrs import Factory, define

from ...fsm.declared import Declared
from ...fsm.parts import Rule
from ...fsm.value_types import ValueType, type_of
from ..findings import Finding
from ..verdicts import MISSING_EXTRA, can_prove
from .search import Search
from .walk import CRASH


class Effort(NamedTuple):
    seconds: int  # For the induction. What follows it gets half as many for each of its parts.
    steps: int  # How far the solver looks for a counterexample.


USUAL_EFFORT = Effort(seconds=20, steps=8)
DEEP_EFFORT = Effort(seconds=300, steps=20)


@define
class Proofs:
    proved: set[str] = Factory(set)
    failures: dict[str, Finding] = Factory(dict)  # Each was replayed from a starting record.
    helping_facts: list[str] = Factory(list)
    # Why an invariant is not proved. Under "", why none is.
    obstacles: dict[str, str] = Factory(dict)
    steps_searched: int | None = None  # With every value of each `int`.
    out_of_reach: str | None = None  # Why no proof was tried, where that is no fault to mend.

    def warnings(self, unproved: Collection[Rule]) -> Iterator[str]:
        if unproved and "" in self.obstacles:
            yield f"not proved: {self.obstacles['']}"
        for rule in unproved:
            if rule.name in self.obstacles:
                yield f"not proved: `{rule.name}`, since {self.obstacles[rule.name]}"

    def notes(self, declared: Declared, unproved: Collection[Rule]) -> Iterator[str]:
        if any(rule.name in self.proved and rule.kind != "reachable" for rule in declared.rules):
            listed = {name: None for name, values in _ranges(declared) if leaves_some_out(values)}
            also = f", with the listed values of {', '.join(listed)}" if listed else ""
            names = ", ".join(dict.fromkeys(name for name, _ in types_in(declared)))
            yield f"Proofs are for any number of steps, and every value of {names}{also}."
        if self.helping_facts:
            yield "\n  ".join(["Helping facts, which were found and proved:", *self.helping_facts])
        rest = [rule.name for rule in unproved if rule.name not in self.obstacles]
        if self.out_of_reach:
            yield self.out_of_reach
        elif rest and "" not in self.obstacles:
            yield f"The solver has no proof of {', '.join(rest)}, so only samples were tried."
        if self.steps_searched and any(rule.kind in ("state", "step") for rule in unproved):
            yield (
                f"The solver tried every value of each `int` for {self.steps_searched} steps, and "
                "found no other way to break an invariant."
            )


def types_in(declared: Declared) -> list[tuple[str, ValueType]]:
    return [(name, kind) for name, values in _ranges(declared) if (kind := type_of(values))]


def _ranges(declared: Declared) -> Iterator[tuple[str, tuple[object, ...]]]:
    yield from declared.values.items()
    for event, among in declared.arguments.items():
        yield from ((n, values) for n, values in among.items() if not declared.is_who(event, n))
    yield from declared.facts.items()


def leaves_some_out(values: tuple[object, ...]) -> bool:
    is_whole = len(values) == 2 and all(type(each) is bool for each in values)
    return not is_whole and not type_of(values)


def needed_for_proofs(declared: Declared) -> str | None:
    if not types_in(declared):
        return (
            "Listed values can only be exhausted. For a proof, give a range as a type, such as "
            "Annotated[int, Ge(1)]." + ("" if can_prove() else f" {MISSING_EXTRA}")
        )
    return None if can_prove() else MISSING_EXTRA


def try_proofs(search: Search, settled: Collection[str], effort: Effort) -> Proofs:
    """`settled` has the rules that already have a counterexample or a witness."""
    declared = search.declared
    types = types_in(declared)
    others = dict.fromkeys(name for name, kind in types if kind.kind is not int)
    proofs = Proofs()
    if CRASH in settled or search.unrepeatable:
        proofs.obstacles[""] = "a step raises, or does not always give the same result."
    elif not others and not can_prove():
        proofs.obstacles[""] = MISSING_EXTRA
    elif can_prove() and any(kind.kind is int for _, kind in types):
        from .proofs.attempt import attempt

        proofs = attempt(search, settled, effort, may_prove=not others)
    if others:
        proofs.steps_searched = None
        proofs.out_of_reach = (
            f"Nothing is proved, since the solver knows only whole numbers, and not every value of "
            f"{', '.join(others)}. For a proof, list those values, or use `int`, as for cents."
        )
    return proofs
