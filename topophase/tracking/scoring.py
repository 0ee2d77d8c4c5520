"""Accuracy by family, length and form, and what a wrong answer lost."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from typing import IO, Any, NamedTuple

from ..files import csv_rows, json_rows
from ..files.headings import plain
from ..files.source import Source
from ..models import arguments as check
from ..models.errors import InvalidInput, at
from .programs import Program, run
from .prompts import MAX_VALUES, person

UNNAMED_FORM = "canonical"
OUTCOMES = ("both_right", "lost_reference", "lost_mention")
_PEOPLE = {person(value).casefold(): value for value in range(MAX_VALUES)}
_NUMBER = re.compile(r"[-+]?\d{1,100}(\.\d{1,100})?(e[-+]?\d{1,3})?")
_ADVICE = "the answers need the columns instance_id and answer."


class Answer(NamedTuple):
    id: str
    form: str
    values: list[Any]


def read_answers(file: IO[bytes], name: str, programs: Mapping[str, Program]) -> Iterator[Answer]:
    source, seen = Source(file, name), set()
    rows: Iterable[tuple[Any, ...]]
    if source.peek() in "{[":
        rows = json_rows.items(source, ["answers"], lambda keys: "instance_id" in keys)
    else:
        rows = csv_rows.rows(source, lambda cells: "instance_id" in map(plain, cells), _ADVICE)
    for place, row, *_ in rows:
        with at(place):
            answer = _answer(row, programs)
            if answer[:2] in seen:
                raise InvalidInput(f"{answer.id[:40]!r} is answered twice in one form")
        seen.add(answer[:2])
        yield answer


def _answer(row: object, programs: Mapping[str, Program]) -> Answer:
    if not isinstance(row, dict):
        raise check.wrong_type("an answer", "a JSON object", row)
    fields = {plain(key): value for key, value in row.items()}
    if "instance_id" not in fields or not fields.keys() & {"answer", "final_state"}:
        raise InvalidInput("it needs an instance_id, and an answer or a final_state")
    id, form = str(fields["instance_id"]).strip(), plain(str(fields.get("form") or UNNAMED_FORM))
    if (program := programs.get(id)) is None:
        raise InvalidInput(f"no problem has the instance_id {id[:40]!r}")
    given = fields.get("answer", fields.get("final_state"))
    if isinstance(given, dict):
        return Answer(id, form, [given.get(program.slots[slot]) for slot in program.query])
    values = re.split("[,;\n]", given.strip("[] \n")) if isinstance(given, str) else given
    values = values if isinstance(values, list) else [values]
    if "answer" not in fields:
        values = [values[slot] if slot < len(values) else None for slot in program.query]
    return Answer(id, form, values)


def _value(given: Any) -> Any:
    """A number, also when it is written as text or as a name on the rota."""
    if not isinstance(given, str):
        return None if isinstance(given, bool) else given
    text = given.rstrip(" \t\n\"'.").lstrip(" \t\n\"'").casefold()
    return Decimal(text) if _NUMBER.fullmatch(text) else _PEOPLE.get(text)


def score(programs: Mapping[str, Program], answers: Iterable[Answer]) -> dict[str, Any]:
    """Every problem counts in every form that has any answer; one left out is wrong."""
    given = {(id, form): [*map(_value, values)] for id, form, values in answers}
    forms = sorted({form for _, form in given}) or [UNNAMED_FORM]
    groups: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    by_source: dict[tuple[str, str], dict[str, bool]] = defaultdict(dict)
    for program in programs.values():
        state, family = run(program).state, program.family or "none"
        for form in forms:
            is_right = given.get((program.id, form)) == [state[slot] for slot in program.query]
            length = str(len(program.updates))
            for group, key in {"all": "", "family": family, "length": length, "form": form}.items():
                groups[group][key].append(is_right)
            if program.source:
                by_source[program.source, form][family] = is_right
    return {
        **_accuracy(groups["all"][""]),
        "unanswered": len(programs) * len(forms) - len(given),
        **{
            f"by_{group}": {key: _accuracy(marks) for key, marks in groups[group].items()}
            for group in ("family", "length", "form")
        },
        "paired": _paired(by_source.values()),
    }


def _accuracy(marks: list[bool]) -> dict[str, Any]:
    return {"right": sum(marks), "total": len(marks), "accuracy": sum(marks) / max(1, len(marks))}


def _paired(sources: Iterable[dict[str, bool]]) -> dict[str, dict[str, int]]:
    """The aperiodic twin has the same answer, stated outright in the slot's last mention."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for marks in (each for each in sources if "aperiodic" in each):
        for family in (each for each in ("periodic", "solvable") if each in marks):
            outcome = 2 if not marks["aperiodic"] else 0 if marks[family] else 1
            counts[family][OUTCOMES[outcome]] += 1
    return {family: {each: found[each] for each in OUTCOMES} for family, found in counts.items()}
