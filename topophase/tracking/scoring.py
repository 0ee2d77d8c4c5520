"""Accuracy by family, length and form, and what a wrong answer lost."""

import re
from collections import defaultdict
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
    """What was answered to one problem in one form: a value for each slot that it asks about."""

    id: str
    form: str
    values: list[Any]


def read_answers(file: IO[bytes], name: str, programs: Mapping[str, Program]) -> Iterator[Answer]:
    """The answers in a JSON or CSV file, to the problems in `programs`, which is keyed by id."""
    seen = set()
    for place, row in _rows(Source(file, name)):
        with at(place):
            answer = _answer(row, programs)
            if (answer.id, answer.form) in seen:
                raise InvalidInput(f"{answer.id[:40]!r} is answered twice in one form")
        seen.add((answer.id, answer.form))
        yield answer


def _rows(source: Source) -> Iterator[tuple[str, object]]:
    if source.peek() in ("{", "[", ""):
        for item in json_rows.items(source, ["answers"], lambda keys: "instance_id" in keys):
            yield item.place, item.value
    else:
        yield from csv_rows.rows(source, lambda cells: "instance_id" in map(plain, cells), _ADVICE)


def _answer(row: object, programs: Mapping[str, Program]) -> Answer:
    """An `answer` has the slots that were asked about, and a `final_state` has every slot."""
    if not isinstance(row, dict):
        raise check.wrong_type("an answer", "a JSON object", row)
    fields = {plain(key): value for key, value in row.items()}
    if "instance_id" not in fields or not fields.keys() & {"answer", "final_state"}:
        raise InvalidInput("it needs an instance_id, and an answer or a final_state")
    id = str(fields["instance_id"]).strip()
    form = plain(str(fields.get("form") or UNNAMED_FORM))
    program = programs.get(id)
    if program is None:
        raise InvalidInput(f"no problem has the instance_id {id[:40]!r}")

    given = fields.get("answer", fields.get("final_state"))
    if isinstance(given, dict):
        values = [given.get(program.slots[slot]) for slot in program.query]
    elif "answer" in fields:
        values = _as_list(given)
    else:
        state = dict(enumerate(_as_list(given)))
        values = [state.get(slot) for slot in program.query]
    return Answer(id, form, values)


def _as_list(given: object) -> list[Any]:
    """From a list, a list written as text, or a single value."""
    if isinstance(given, list):
        return given
    if isinstance(given, str):
        return re.split("[,;\n]", given.strip("[] \n"))
    return [given]


def _value(given: Any) -> Any:
    """A number, also when it is written as text or as a name on the rota."""
    if isinstance(given, bool):
        return None  # Or True would be taken for 1.
    if not isinstance(given, str):
        return given
    text = given.rstrip(" \t\n\"'.").lstrip(" \t\n\"'").casefold()
    if _NUMBER.fullmatch(text):
        return Decimal(text)
    return _PEOPLE.get(text)


def score(programs: Mapping[str, Program], answers: Iterable[Answer]) -> dict[str, Any]:
    """Every problem counts in every form that has any answer; one left out is wrong."""
    given = {(id, form): [_value(each) for each in values] for id, form, values in answers}
    forms = sorted({form for _, form in given}) or [UNNAMED_FORM]
    marks = []  # Whether each answer is right.
    by_family: dict[str, list[bool]] = defaultdict(list)
    by_length: dict[str, list[bool]] = defaultdict(list)
    by_form: dict[str, list[bool]] = defaultdict(list)
    twins: dict[tuple[str, str], dict[str, bool]] = defaultdict(dict)
    for program in programs.values():
        state = run(program).state
        expected = [state[slot] for slot in program.query]
        family = program.family or "none"
        for form in forms:
            is_right = given.get((program.id, form)) == expected
            marks.append(is_right)
            by_family[family].append(is_right)
            by_length[str(len(program.updates))].append(is_right)
            by_form[form].append(is_right)
            if program.source:
                twins[program.source, form][family] = is_right
    return {
        **_accuracy(marks),
        "unanswered": len(programs) * len(forms) - len(given),
        "by_family": _accuracy_of_each(by_family),
        "by_length": _accuracy_of_each(by_length),
        "by_form": _accuracy_of_each(by_form),
        "paired": _paired(twins.values()),
    }


def _accuracy(marks: list[bool]) -> dict[str, Any]:
    right = marks.count(True)
    return {"right": right, "total": len(marks), "accuracy": right / max(1, len(marks))}


def _accuracy_of_each(groups: dict[str, list[bool]]) -> dict[str, dict[str, Any]]:
    return {name: _accuracy(marks) for name, marks in groups.items()}


def _paired(twins: Iterable[dict[str, bool]]) -> dict[str, dict[str, int]]:
    """Count `OUTCOMES` by family. Each of `twins` has the marks of problems with one source.

    The aperiodic twin has the same answer, stated outright in the slot's last mention.
    """
    counts: dict[str, dict[str, int]] = defaultdict(lambda: dict.fromkeys(OUTCOMES, 0))
    for is_right in twins:
        for family in ("periodic", "solvable"):
            if family not in is_right or "aperiodic" not in is_right:
                continue
            if not is_right["aperiodic"]:
                outcome = "lost_mention"
            elif not is_right[family]:
                outcome = "lost_reference"
            else:
                outcome = "both_right"
            counts[family][outcome] += 1
    return dict(counts)
