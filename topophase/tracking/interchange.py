"""Programs to and from canonical records, and from the code form."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from ..files import json_rows
from ..files.source import Source
from ..models import arguments as check
from ..models.errors import InvalidInput, at, unknown
from .programs import SCRATCH, Program, Update, is_scratch, slot_names

MAX_SLOTS = 1_000_000
_LONGEST_RECORD = 256 << 20
# The key under which a record gives each op's operand.
_OPERANDS = {"constant": "value", "variable": "source", "increment": "delta"}
_NAME = r"[^\W\d]\w*"
_NUMBER = r"[0-9]{1,100}"
_ASSIGNMENT = re.compile(rf"({_NAME})\s*(?:<-|←|:?=)\s*(.*)", re.DOTALL)
_CONSTANT = re.compile(f"-?{_NUMBER}")
_VARIABLE = re.compile(_NAME)
_STEP = re.compile(
    rf"""(?P<bracket> \( \s* )?
    (?P<slot> {_NAME} ) \s* (?P<sign> [-+] ) \s* (?P<delta> -?{_NUMBER} )
    (?(bracket) \s* \) )
    (?: \s* (?: (?i:mod) | % ) \s* (?P<modulus> {_NUMBER} ) )?""",
    re.VERBOSE,
)
_FORMS = "expected `a <- 1`, `a <- b` or `a <- (a + 48) mod 100`"


def read_programs(file: IO[bytes], name: str) -> Iterator[Program]:
    """Canonical records, or one program in the code form."""
    source = Source(file, name)
    source.limit = _LONGEST_RECORD
    first = source.peek()
    if not first:
        raise InvalidInput(f"{name}: there is no program in it")
    if first not in "{[":
        yield _from_code(source)
        return
    for item in json_rows.items(source, lists=(), is_row=lambda keys: True):
        with at(item.place):
            program = _from_record(item.value, item.place)
        yield program


def as_record(program: Program) -> dict[str, Any]:
    """The canonical record, in which the scratch slot is not counted as a variable."""
    has_scratch = program.slots[-1] == SCRATCH
    count = len(program.slots) - 1 if has_scratch else len(program.slots)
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
    """A record with no `instance_id` is named by its place."""
    if not isinstance(record, dict):
        raise check.wrong_type("a record", "a JSON object", record)
    size = _number_at(record, "num_variables", below=MAX_SLOTS)
    values = _number_at(record, "num_values")
    scratch = None
    if record.get("temporary_variable") is not None:
        scratch = _number_at(record, "temporary_variable", below=MAX_SLOTS)
        size = max(size, scratch + 1)
    if not values:
        raise InvalidInput("num_values must be 1 or more")
    operations = record.get("operations")
    query = record.get("query")
    if not isinstance(operations, list) or not isinstance(query, list | None):
        raise InvalidInput("operations, and query if it is given, must be lists")
    updates = _updates(operations, size, values)
    if query is None:
        query = [slot for slot in range(size) if slot != scratch]
    family = record.get("complexity")
    example = record.get("example_id")
    # Both, since two sources with the same content have the same `source_instance_id`.
    sources = [record.get(key) for key in ("source_instance_id", "source_example_id")]
    source = " ".join(str(each) for each in sources if each is not None)
    return Program(
        str(record.get("instance_id", place)),
        slot_names(size, scratch),
        updates,
        tuple(_whole_number("query", slot, below=size) for slot in query),
        values,
        None if family is None else str(family),
        source or None,
        None if example is None else str(example),
    )


def _updates(operations: list[Any], size: int, values: int) -> list[Update]:
    """A record's operations, for `size` slots that each hold a number below `values`."""
    updates = []
    written = set()
    for number, operation in enumerate(operations, 1):
        try:  # Not `at`, which would cost more than reading the operation.
            update = _update(operation, size, values)
            reads = update.reads
            if reads is not None and reads not in written:
                raise InvalidInput(f"it reads slot {reads}, which nothing has written")
        except InvalidInput as error:
            raise InvalidInput(f"operation {number}: {error}") from None
        written.add(update.target)
        updates.append(update)
    return updates


def _update(operation: Any, size: int, values: int) -> Update:
    if not isinstance(operation, dict):
        raise check.wrong_type("it", "a JSON object", operation)
    op = str(operation.get("op"))
    if op not in _OPERANDS:
        raise unknown("op", op, list(_OPERANDS))
    target = _number_at(operation, "target", below=size)
    if op == "constant":
        return Update("constant", target, _number_at(operation, "value", below=values))
    if op == "variable":
        return Update("variable", target, _number_at(operation, "source", below=size))
    delta = operation.get("delta")
    if type(delta) is not int:
        raise check.wrong_type("delta", "a whole number", delta)
    return Update("increment", target, delta, values)


def _number_at(record: dict[str, Any], key: str, below: int = 2**63) -> int:
    if key not in record:
        raise InvalidInput(f"{key} is missing")
    return _whole_number(key, record[key], below)


def _whole_number(name: str, value: object, below: int) -> int:
    if type(value) is not int or not 0 <= value < below:
        raise InvalidInput(f"{name} must be a whole number from 0 to {below - 1:,}")
    return value


def _from_code(source: Source) -> Program:
    """Statements are parted by `;` or a new line, and `//` starts a comment."""
    numbers: dict[str, int] = {}  # Each slot's number, in the order in which they are written.
    updates = []
    for line, text in enumerate(source.lines(), source.line):
        code, _, _ = text.partition("//")
        for part in code.strip("\ufeff\x1a").split(";"):
            statement = part.strip()
            if not statement:
                continue
            try:
                updates.append(_statement(statement, numbers, line))
            except InvalidInput as error:
                raise InvalidInput(
                    f"{source.name}:{line}: in {statement[:60]!r}: {error}"
                ) from None
    if not updates:
        raise InvalidInput(f"{source.name}: there is no program in it")

    slots = sorted(numbers, key=_slot_order)
    new_number = {numbers[name]: number for number, name in enumerate(slots)}
    renumbered = []
    for op, target, operand, modulus, line in updates:
        if op == "variable":
            operand = new_number[operand]
        renumbered.append(Update(op, new_number[target], operand, modulus, line))
    query = tuple(number for number, name in enumerate(slots) if not is_scratch(name))
    return Program(Path(source.name).stem, tuple(slots), renumbered, query)


def _slot_order(name: str) -> tuple[bool, int, str, str]:
    """Sorts names as `slot_names` gives them: by the number at their end, the scratch slot last."""
    digits = name.removeprefix(name.rstrip("0123456789"))
    return is_scratch(name), len(digits), digits, name


def _statement(text: str, numbers: dict[str, int], line: int) -> Update:
    """One assignment. A slot that it is the first to write is added to `numbers`."""

    def read(name: str) -> int:
        if name not in numbers:
            raise InvalidInput(f"nothing has written {name[:40]} yet")
        return numbers[name]

    def write(name: str) -> int:
        return numbers.setdefault(name, len(numbers))

    assignment = _ASSIGNMENT.fullmatch(text)
    if not assignment:
        raise InvalidInput(_FORMS)
    target, expression = assignment.groups()
    if _CONSTANT.fullmatch(expression):
        return Update("constant", write(target), int(expression), line=line)
    if _VARIABLE.fullmatch(expression):
        source = read(expression)  # First, so that `a <- a` does not count as having written `a`.
        return Update("variable", write(target), source, line=line)
    step = _STEP.fullmatch(expression)
    if not step:
        raise InvalidInput(_FORMS)
    modulus = int(step["modulus"]) if step["modulus"] else None
    if step["slot"] != target or modulus == 0:
        raise InvalidInput("a step starts from the slot's own value, and its modulus is above 0")
    delta = int(step["delta"])
    if step["sign"] == "-":
        delta = -delta
    return Update("increment", read(target), delta, modulus, line)
