"""One source program, and the four families that are made from it."""

import hashlib
from collections.abc import Iterator
from random import Random
from typing import Any

from attrs import astuple, evolve, frozen

from .interchange import as_record
from .programs import FAMILIES, Program, Update, dependency_lengths, run, sensitivity, slot_names
from .prompts import FORMS, prompt


@frozen(kw_only=True)
class Recipe:
    """How to generate source programs. Every field, in this order, goes into their seeds and ids.

    Attributes:
        seed: Another seed gives other programs.
        length: How many updates. The first `slots` of them give each slot its first value.
        slots: How many slots, besides the scratch one that swaps go through.
        values: How many values a slot can hold, counting from 0.
        swaps: The chance that a step is a swap, and not a constant.
        queries: How many slots to ask about.
    """

    seed: int = 0
    length: int = 20
    slots: int = 4
    values: int = 100
    swaps: float = 0.8
    queries: int = 1


def source(recipe: Recipe, number: int) -> Program:
    """This recipe's `number`th program of constants and swaps, which is the same every time."""
    key = repr((*astuple(recipe), number))
    random = Random(key)
    scratch = recipe.slots  # It comes after the other slots.

    def constant(slot: int) -> Update:
        return Update("constant", slot, random.randrange(recipe.values))

    updates = [constant(slot) for slot in range(recipe.slots)]
    while len(updates) < recipe.length:
        one, other = random.sample(range(recipe.slots), 2)
        has_room_for_swap = recipe.length - len(updates) >= 3
        if has_room_for_swap and random.random() < recipe.swaps:
            updates.append(Update("variable", scratch, one))
            updates.append(Update("variable", one, other))
            updates.append(Update("variable", other, scratch))
        else:
            updates.append(constant(one))
    has_swap = any(update.target == scratch for update in updates)
    slots = slot_names(recipe.slots + 1 if has_swap else recipe.slots, scratch)
    query = tuple(sorted(random.sample(range(recipe.slots), recipe.queries)))
    id = _id(key)
    return Program(id, slots, updates, query, recipe.values, family="periodic", source=id)


def variant(program: Program, family: str) -> Program:
    """A source program rewritten for a family, with the same targets in the same order.

    - `periodic` is the source itself.
    - `aperiodic` states each value that was written as a constant.
    - `solvable` reaches each value by a step from the slot's own, where that changes.
    - `r-trivial` writes each slot's first value again, so only its states can differ.
    """
    if family == "periodic":
        return program
    first: dict[int, int] = {}
    latest: dict[int, int] = {}
    updates = []
    modulus = program.values or 1
    for update, value in zip(program.updates, run(program).written, strict=True):
        assert value is not None
        slot = update.target
        before = latest.get(slot, value)
        latest[slot] = value
        first.setdefault(slot, value)
        if family == "solvable" and before != value:
            updates.append(Update("increment", slot, (value - before) % modulus, modulus))
        elif family == "r-trivial":
            updates.append(Update("constant", slot, first[slot]))
        else:
            updates.append(Update("constant", slot, value))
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
                "final_dependency_lengths": dependency_lengths(program, done),
                "sensitivity": sensitivity(program, done),
                "filler": filler,
                "prompts": {form: prompt(program, form, filler, done) for form in FORMS},
            }


def _id(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:20]
