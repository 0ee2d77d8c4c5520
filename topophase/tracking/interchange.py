"""Programs to and from canonical records, and from the code form."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from ..files import json_rows
from ..files.source import Source
from ..models import arguments as check
from ..models.errors import InvalidInput, at, unknown
from .programs import SCRATCH, Program, Update, slot_names

MAX_SLOTS = 1_000_000
_LONGEST = 256 << 20
_OPERANDS = {"constant": "value", "variable": "source", "increment": "delta"}
_NAME, _NUMBER = r"[^\W\d]\w*", r"[0-9]{1,100}"
_ASSIGNMENT = re.compile(rf"({_NAME})\s*(?:<-|←|:?=)\s*(.*)", re.DOTALL)
_CONSTANT, _VARIABLE = re.compile(f"-?{_NUMBER}"), re.compile(_NAME)
_STEP = re.compile(
    rf"(\(\s*)?({_NAME})\s*([-+])\s*(-?{_NUMBER})(?(1)\s*\))(?:\s*(?:(?i:mod)|%)\s*({_NUMBER}))?"
)
_FORMS = "expected `a <- 1`, `a <- b` or `a <- (a + 48) mod 100`"


def read_programs(file: IO[bytes], name: str) -> Iterator[Program]:
    """Canonical records, or one program in the code form."""
    source = Source(file, name)
    source.limit = _LONGEST
    first = source.peek()
    if not first:
        raise InvalidInput(f"{name}: there is no program in it")
    if first not in "{[":
        yield _from_code(source)
        return
    for place, record, *_ in json_rows.items(source, (), bool):
        with at(place):
            program = _from_record(record, place)
        yield program


def as_record(program: Program) -> dict[str, Any]:
    has_scratch = program.slots[-1] == SCRATCH
    count = len(program.slots) - has_scratch
    return {
        "instance_id": program.id,
        "complexity": program.family,
        "num_variables": count,
        "num_values": program.values,
        "temporary_variable": count if has_scratch else None,
        "operations": [
            {"op": each.op, "target": each.target, _OPERANDS[each.op]: each.operand}
            for each in program.updates
        ],
        "query": program.query,
    }


def _from_record(record: object, place: str) -> Program:
    if not isinstance(record, dict):
        raise check.wrong_type("a record", "a JSON object", record)
    size, values = _number(record, "num_variables", MAX_SLOTS), _number(record, "num_values")
    scratch = record.get("temporary_variable")
    if scratch is not None:
        scratch = _number(record, "temporary_variable", MAX_SLOTS)
        size = max(size, scratch + 1)
    if not values:
        raise InvalidInput("num_values must be 1 or more")
    operations, query = record.get("operations"), record.get("query")
    if not isinstance(operations, list) or not isinstance(query, list | None):
        raise InvalidInput("operations, and query if it is given, must be lists")
    updates, written = [], set[int | None]([None])
    try:
        for operation in operations:
            update = _update(operation, size, values)
            if update.reads not in written:
                raise InvalidInput(f"it reads slot {update.reads}, which nothing has written")
            written.add(update.target)
            updates.append(update)
    except InvalidInput as error:
        raise InvalidInput(f"operation {len(updates) + 1}: {error}") from None
    asked = [n for n in range(size) if n != scratch] if query is None else query
    family, source = record.get("complexity"), record.get("source_example_id")
    source = record.get("source_instance_id") or source
    return Program(
        str(record.get("instance_id", place)),
        slot_names(size, scratch),
        updates,
        tuple(_number({"query": slot}, "query", size) for slot in asked),
        values,
        None if family is None else str(family),
        None if source is None else str(source),
    )


def _update(operation: Any, size: int, values: int) -> Update:
    if not isinstance(operation, dict):
        raise check.wrong_type("it", "a JSON object", operation)
    op: Any = str(operation.get("op"))
    if op not in _OPERANDS:
        raise unknown("op", op, list(_OPERANDS))
    target = _number(operation, "target", size)
    if op != "increment":
        return Update(
            op, target, _number(operation, _OPERANDS[op], size if op == "variable" else values)
        )
    if type(delta := operation.get("delta")) is not int:
        raise check.wrong_type("delta", "a whole number", delta)
    return Update(op, target, delta, values)


def _number(record: dict[str, Any], key: str, below: int = 2**63) -> int:
    if key not in record:
        raise InvalidInput(f"{key} is missing")
    if type(number := record[key]) is not int or not 0 <= number < below:
        raise InvalidInput(f"{key} must be a whole number from 0 to {below - 1:,}")
    return number


def _from_code(source: Source) -> Program:
    numbers: dict[str, int] = {}
    updates = []
    for line, text in enumerate(source.lines(), source.line):
        for statement in text.partition("//")[0].strip("\ufeff\x1a").split(";"):
            try:
                if statement := statement.strip():
                    updates.append(_statement(statement, numbers, line))
            except InvalidInput as error:
                raise InvalidInput(
                    f"{source.name}:{line}: in {statement[:60]!r}: {error}"
                ) from None
    if not updates:
        raise InvalidInput(f"{source.name}: there is no program in it")
    slots = sorted(numbers, key=_in_order)
    place = {numbers[name]: n for n, name in enumerate(slots)}
    renumbered = [
        Update(op, place[target], place[operand] if op == "variable" else operand, modulus, line)
        for op, target, operand, modulus, line in updates
    ]
    query = tuple(n for n, name in enumerate(slots) if name.upper() != SCRATCH)
    return Program(Path(source.name).stem, tuple(slots), renumbered, query)


def _in_order(name: str) -> tuple[bool, int, str, str]:
    """As `slot_names` gives them, with the scratch slot last."""
    digits = name[len(name.rstrip("0123456789")) :]
    return name.upper() == SCRATCH, len(digits), digits, name


def _statement(text: str, numbers: dict[str, int], line: int) -> Update:
    def read(name: str) -> int:
        if name not in numbers:
            raise InvalidInput(f"nothing has written {name[:40]} yet")
        return numbers[name]

    if not (assignment := _ASSIGNMENT.fullmatch(text)):
        raise InvalidInput(_FORMS)
    name, right = assignment.groups()
    if _CONSTANT.fullmatch(right):
        return Update("constant", numbers.setdefault(name, len(numbers)), int(right), line=line)
    if _VARIABLE.fullmatch(right):
        source = read(right)
        return Update("variable", numbers.setdefault(name, len(numbers)), source, line=line)
    if not (step := _STEP.fullmatch(right)):
        raise InvalidInput(_FORMS)
    _, own, sign, delta, modulus = step.groups()
    if own != name or (modulus and not int(modulus)):
        raise InvalidInput("a step starts from the slot's own value, and its modulus is above 0")
    return Update(
        "increment",
        read(name),
        int(f"{sign}1") * int(delta),
        int(modulus) if modulus else None,
        line,
    )
