"""Says which helping facts a proof used, and why a step could not be proved."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations

from ....fsm import Refusal
from ....fsm.declared import Declared
from ....fsm.inputs import drawn
from ...values import fields, plain, shown
from .facts import Fact, Facts
from .induction import Obstacle
from .shapes import Fixed, Shape
from .tracing import NOT_FOLLOWED

_WHAT_IS_FOLLOWED = (
    "It follows comparisons, +, -, and *, // and % by a constant; not a number that goes into a "
    "float, a text, a set or a dict's key, or that is the length of a loop; nor into a "
    "pydantic model's constructor, so use `model_copy`."
)


def facts_in_words(used: dict[Shape, list[Fact]], proved: dict[Shape, Facts]) -> list[str]:
    """Each with as short a condition as is true, such as `when payment is 'paid'`."""
    shapes: dict[Fact, list[Shape]] = {}
    for shape, facts in used.items():
        for fact in facts:
            shapes.setdefault(fact, []).append(shape)
    said = {(fact, when): None for fact in shapes for when in _whens(fact, shapes[fact], proved)}
    lines = []
    for fact, when in sorted(said, key=lambda each: (each[1], each[0].complexity)):
        is_equality = not fact.modulus and (fact.opposite(), when) in said
        if not is_equality or fact.sum[0][1] > 0:
            lines.append(fact.in_words(is_equality) + when)
    return lines


def _whens(fact: Fact, users: list[Shape], proved: dict[Shape, Facts]) -> Iterator[str]:
    against = [_fixed(shape) for shape, facts in proved.items() if not facts.imply(fact)]
    if not against:
        yield ""
        return
    # For each set of fields, the values of them with which the fact holds.
    found: dict[tuple[str, ...], dict[tuple[Fixed, ...], None]] = {}
    for own in map(_fixed, users):
        few = (each for size in (1, 2, 3) for each in combinations(own, size))
        apart = (n for n in few if all(any(own[k] != o.get(k) for k in n) for o in against))
        names = next(apart, tuple(own))
        found.setdefault(names, {})[tuple(own[name] for name in names)] = None
    for names, mixes in found.items():
        texts = [[repr(plain(part.value)) for part in mix] for mix in mixes]
        if len(names) == 1:
            texts = [[" or ".join(each for (each,) in texts)]]
        for values in texts:
            pairs = zip(names, values, strict=True)
            yield ", when " + (" and ".join(f"{n} is {v}" for n, v in pairs) or "it has that form")


def _fixed(shape: Shape) -> dict[str, Fixed]:
    return {name: part for name, part in shape.by_field().items() if isinstance(part, Fixed)}


def obstacle_in_words(obstacle: Obstacle, declared: Declared, name: str | None = None) -> str:
    """`name` is that of the one invariant that the step stands in the way of."""
    path, numbers = obstacle
    if numbers is None:
        return (
            f"the solver could not decide about {path.call.event or 'the start'}. To multiply or "
            "divide two unknown numbers is often the cause; list the values of one of them."
        )
    move = path.call.move(numbers)
    step = f"starting with {shown(move.inputs)}"
    if path.before:
        step = f"{move} from {shown(fields(path.before.filled(numbers)))}"
    if path.trouble == NOT_FOLLOWED:
        return f"{step} {NOT_FOLLOWED}. {_WHAT_IS_FOLLOWED}"
    if name and not _really_breaks(obstacle, declared, name):
        return f"after {step}, the invariant itself {NOT_FOLLOWED}. {_WHAT_IS_FOLLOWED}"
    if path.trouble and not path.trouble.startswith("may raise"):
        return f"{step} {path.trouble}."
    advice = " If no such record can be reached, add an invariant that says why."
    return f"{step} {path.trouble or 'would break it'}.{advice if path.before else ''}"


def _really_breaks(obstacle: Obstacle, declared: Declared, name: str) -> bool:
    path, numbers = obstacle.path, obstacle.numbers or {}
    rule = next(rule for rule in declared.rules if rule.name == name)
    if rule.kind == "step":
        return True  # The path was taken for real when it was traced.
    with suppress(Exception):
        move = path.call.move(numbers)
        if not path.before:
            return not rule.holds(declared.new(**move.inputs))
        inputs = drawn(move.inputs, declared.facts, seed=0)
        moved = declared.move(path.before.filled(numbers), move.event, inputs)
        return isinstance(moved, Refusal) or not rule.holds(moved[0])
    return True
