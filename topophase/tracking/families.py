"""One source program, and the four families that are made from it."""

import hashlib
from collections.abc import Iterator
from random import Random
from typing import Any

from attrs import astuple, evolve, frozen

from .interchange import as_record
from .programs import FAMILIES, Program, Update, run, sensitivity, slot_names
from .prompts import FORMS, prompt


@frozen(kw_only=True)
class Recipe:
    """`length` counts updates, of which the first `slots` give each slot its first value."""

    seed: int = 0
    length: int = 20
    slots: int = 4
    values: int = 100
    swaps: float = 0.8
    queries: int = 1


def source(recipe: Recipe, number: int) -> Program:
    key = repr((*astuple(recipe), number))
    chance, scratch = Random(key), recipe.slots

    def constant(slot: int) -> Update:
        return Update("constant", slot, chance.randrange(recipe.values))

    updates = [*map(constant, range(recipe.slots))]
    while (left := recipe.length - len(updates)) > 0:
        one, other = chance.sample(range(recipe.slots), 2)
        if left >= 3 and chance.random() < recipe.swaps:
            moves = [(scratch, one), (one, other), (other, scratch)]
            updates += [Update("variable", *move) for move in moves]
        else:
            updates.append(constant(one))
    has_swap = any(update.target == scratch for update in updates)
    query = tuple(sorted(chance.sample(range(recipe.slots), recipe.queries)))
    slots, id = slot_names(recipe.slots + has_swap, scratch), _id(key)
    return Program(id, slots, updates, query, recipe.values, "periodic", id)


def variant(program: Program, family: str) -> Program:
    """The same targets in the same order."""
    if family == "periodic":
        return program
    first: dict[int, int] = {}
    latest: dict[int, int] = {}
    updates, modulus = [], program.values or 1
    for update, value in zip(program.updates, run(program).written, strict=True):
        assert value is not None
        slot, before = update.target, latest.get(update.target, value)
        latest[slot] = value
        first.setdefault(slot, value)
        if family == "solvable" and before != value:
            updates.append(Update("increment", slot, (value - before) % modulus, modulus))
        else:
            updates.append(
                Update("constant", slot, first[slot] if family == "r-trivial" else value)
            )
    return evolve(program, id=_id(f"{program.id} {family}"), updates=updates, family=family)


def problems(
    recipe: Recipe, count: int, filler: int = 0, families: tuple[str, ...] = FAMILIES
) -> Iterator[dict[str, Any]]:
    """Canonical records, with prompts. Filler changes the prompts and ids, and no program."""
    for number in range(count):
        original = source(recipe, number)
        mark = f"+{filler}" if filler else ""
        for family in families:
            program = variant(original, family)
            done = run(program)
            yield as_record(evolve(program, id=program.id + mark)) | {
                "source_example_id": f"{recipe.seed}-{recipe.slots}-{recipe.length}-{number}{mark}",
                "source_instance_id": original.id + mark,
                "final_state": done.state,
                "final_dependency_lengths": done.lengths,
                "sensitivity": sensitivity(program, done),
                "filler": filler,
                "prompts": {form: prompt(program, form, filler, done) for form in FORMS},
            }


def _id(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:20]
