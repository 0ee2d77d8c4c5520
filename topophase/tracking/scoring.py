"""Accuracy by family, length and form, and what a wrong answer lost."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from typing import IO, Any, NamedTuple

from ..files import csv_rows, json_rows
from ..files.headings import Vocabulary, plain
from ..files.source import Source
from ..models import arguments as check
from ..models.errors import InvalidInput, at
from .problem_set import ProblemSet
from .programs import Program, run
from .prompts import MAX_VALUES, person

UNNAMED_FORM = "canonical"
OUTCOMES = ("both_right", "lost_reference", "lost_mention")
_PEOPLE = {person(value).casefold(): value for value in range(MAX_VALUES)}
_NUMBER = re.compile(r"[-+]?\d{1,100}(\.\d{1,100})?(e[-+]?\d{1,3})?")
_IDS = ("instance_id", "example_id")
_HEADINGS = Vocabulary(
    content=frozenset(_IDS),
    chosen=frozenset(_IDS),
    known=frozenset([*_IDS, "answer", "final_state", "form"]),
    advice="the answers need the columns instance_id and answer, or example_id and answer.",
)
_SHARED = "several problems have that instance_id, so give each answer its example_id"


class Answer(NamedTuple):
    """What was answered to one problem in one form: a value for each slot that it asks about."""

    name: str  # As in `ProblemSet.programs`.
    form: str
    values: list[Any]


def read_answers(file: IO[bytes], name: str, problems: ProblemSet) -> Iterator[Answer]:
    """The answers in a JSON or CSV file. One by `instance_id` is to every row that has that id."""
    answers: dict[tuple[str, str], Answer] = {}
    for place, row in _rows(Source(file, name)):
        with at(place):
            fields = _fields(row)
            instance, example = (_id(fields.get(key)) for key in _IDS)
            names = problems.named(instance, example)
            form = plain(str(fields.get("form") or UNNAMED_FORM))
            values = _values(fields, problems.programs[names[0]])
            for each in names:
                earlier = answers.get((each, form))
                # A reader that is given two rows with one content may answer both, alike.
                if earlier and (len(names) == 1 or not _are_alike(earlier.values, values)):
                    twice = f"{str(example or instance)[:40]!r} is answered twice in one form"
                    raise InvalidInput(twice if len(names) == 1 else f"{twice}; {_SHARED}")
                answers[each, form] = Answer(each, form, values)
    yield from answers.values()


def _rows(source: Source) -> Iterator[tuple[str, object]]:
    def has_id(keys: Iterable[str]) -> bool:
        return any(plain(key) in _IDS for key in keys)

    if source.peek() in ("{", "[", ""):
        for item in json_rows.items(source, ["answers"], has_id):
            yield item.place, item.value
    else:
        yield from csv_rows.rows(source, _HEADINGS)


def _fields(row: object) -> dict[str, Any]:
    if not isinstance(row, dict):
        raise check.wrong_type("an answer", "a JSON object", row)
    fields = {plain(key): value for key, value in row.items()}
    if not any(_id(fields.get(key)) for key in _IDS):
        raise InvalidInput("it needs an instance_id or an example_id")
    if not fields.keys() & {"answer", "final_state"}:
        raise InvalidInput("it needs an answer or a final_state")
    return fields


def _id(given: object) -> str | None:
    return None if given is None else str(given).strip() or None


def _are_alike(one: list[Any], other: list[Any]) -> bool:
    return [*map(_value, one)] == [*map(_value, other)]


def _values(fields: dict[str, Any], program: Program) -> list[Any]:
    """An `answer` has the slots that were asked about, and a `final_state` has every slot."""
    given = fields.get("answer", fields.get("final_state"))
    if isinstance(given, dict):
        return [given.get(program.slots[slot]) for slot in program.query]
    if "answer" in fields:
        return _as_list(given)
    state = dict(enumerate(_as_list(given)))
    return [state.get(slot) for slot in program.query]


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
    given = {(name, form): [_value(each) for each in values] for name, form, values in answers}
    forms = sorted({form for _, form in given}) or [UNNAMED_FORM]
    marks = []  # Whether each answer is right.
    by_family: dict[str, list[bool]] = defaultdict(list)
    by_length: dict[str, list[bool]] = defaultdict(list)
    by_form: dict[str, list[bool]] = defaultdict(list)
    twins: dict[tuple[str, str], dict[str, bool]] = defaultdict(dict)
    for name, program in programs.items():
        state = run(program).state
        expected = [state[slot] for slot in program.query]
        family = program.family or "none"
        for form in forms:
            is_right = given.get((name, form)) == expected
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
