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
MAX_VALUES = len(_NAMES) * 26  # So that `person` does not run out of initials.


def person(value: int) -> str:
    """The name that stands for a value in a work log: Mina to Luca, then Mina A, and so on."""
    lap, place = divmod(value, len(_NAMES))
    if lap == 0:
        return _NAMES[place]
    initial = chr(ord("A") + lap - 1)
    return f"{_NAMES[place]} {initial}"


class _Form(NamedTuple):
    """One way to word a program.

    Attributes:
        opening: Gives the first line, from how many values a slot can hold.
        update: Gives the line for an update, from it and the slots' names.
        filler: Templates of lines that name a slot and change nothing.
        question: The template of the line that asks about a slot.
        answer: Gives a value as this form words it.
    """

    opening: Callable[[int], str]
    update: Callable[[Update, tuple[str, ...]], str]
    filler: tuple[str, ...]
    question: str
    answer: Callable[[int], Any]


def _sentences(
    constant: str, variable: str, increment: str, value: Callable[[int], Any]
) -> Callable[[Update, tuple[str, ...]], str]:
    """A `_Form.update` made from a template for each kind of update, and a wording of values."""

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
    """The program's prompt and answer in the form called `name`, with `filler` lines of filler.

    The filler stands in the same places in every family and form of one source.
    """
    form = FORMS[name]
    random = Random(f"{program.source} {filler}")
    filler_after = Counter(random.randrange(len(program.updates)) for _ in range(filler))
    lines = [form.opening(program.values or 0)]
    for number, update in enumerate(program.updates):
        lines.append(form.update(update, program.slots))
        for _ in range(filler_after[number]):
            template = random.choice(form.filler)
            lines.append(template.format(random.choice(program.slots)))
    lines += [form.question.format(program.slots[slot]) for slot in program.query]
    answer = [form.answer(done.state[slot] or 0) for slot in program.query]
    return {"prompt": "\n".join(lines), "answer": answer}
