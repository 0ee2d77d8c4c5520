"""A program as code, as prose and as a work log, each ending in its question."""

from collections import Counter
from collections.abc import Callable
from random import Random
from typing import Any, NamedTuple

from .programs import Program, Run, Update, as_code

_NAMES = (
    "Mina Omar Lena Kofi Sana Ivan Noor Theo Yuki Ravi Elsa Juan Zara Finn Aida Hugo Wren "
    "Ines Dara Luca"
).split()
MAX_VALUES = len(_NAMES) * 26


def person(value: int) -> str:
    round, place = divmod(value, len(_NAMES))
    return f"{_NAMES[place]} {chr(64 + round)}" if round else _NAMES[place]


class _Form(NamedTuple):
    """Filler names a slot and changes nothing."""

    opening: Callable[[int], str]
    update: Callable[[Update, tuple[str, ...]], str]
    filler: tuple[str, ...]
    question: str
    answer: Callable[[int], Any]


def _sentences(
    constant: str, variable: str, increment: str, value: Callable[[int], Any]
) -> Callable[[Update, tuple[str, ...]], str]:
    def sentence(update: Update, slots: tuple[str, ...]) -> str:
        target = slots[update.target]
        if update.op == "constant":
            return constant.format(target, value(update.operand))
        if update.op == "variable":
            return variable.format(target, slots[update.operand])
        return increment.format(target, update.operand)

    return sentence


FORMS = {
    "code": _Form(
        lambda values: "// Run these in order. `x <- y` copies the value that y has at that point.",
        as_code,
        ("// reviewed {}", "// {} is logged here", "// no check on {} yet"),
        "// What is the final value of {}?",
        int,
    ),
    "prose": _Form(
        lambda values: (
            f"Each box shows a number from 0 to {values - 1}, and counts on from there to 0."
        ),
        _sentences(
            "Box {} is set to {}.",
            "Box {} is set to what box {} now shows.",
            "Box {} is counted on by {}.",
            int,
        ),
        (
            "Box {} is dusted.",
            "Someone glances at box {}.",
            "Box {} is moved to another shelf.",
        ),
        "What number is shown in the end by box {}?",
        int,
    ),
    "worklog": _Form(
        lambda values: f"The rota, which wraps round, is: {', '.join(map(person, range(values)))}.",
        _sentences(
            "Queue {} is assigned to {}.",
            "Queue {} is handed to the current owner of queue {}.",
            "Queue {} passes along the rota by {}.",
            person,
        ),
        ("A ticket arrives in queue {}.", "Queue {} is quiet.", "A report on queue {} is filed."),
        "Who is now the owner of queue {}?",
        person,
    ),
}


def prompt(program: Program, name: str, filler: int, done: Run) -> dict[str, Any]:
    """The filler stands in the same places in every family and form of one source."""
    form, chance = FORMS[name], Random(f"{program.source} {filler}")
    after = Counter(chance.randrange(len(program.updates)) for _ in range(filler))
    lines = [form.opening(program.values or 0)]
    for number, update in enumerate(program.updates):
        lines.append(form.update(update, program.slots))
        for _ in range(after[number]):
            lines.append(chance.choice(form.filler).format(chance.choice(program.slots)))
    lines += [form.question.format(program.slots[slot]) for slot in program.query]
    answer = [form.answer(done.state[slot] or 0) for slot in program.query]
    return {"prompt": "\n".join(lines), "answer": answer}
