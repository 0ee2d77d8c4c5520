"""Whether a write is the one that made a stored record, or another that has the same id.

A write is compared with the record's first version, and on what the write states. What can have
changed since, such as consent or the end of a window, is allowed to differ.
"""

from collections.abc import Mapping
from typing import Any

from ..invariants.neighbours import successor
from ..memory.calls import to_operation
from ..models import operations as ops
from ..models.rows import RecordType, Role, Row, Rows
from .entries import Entry
from .history import History


def first_version(rows: Rows, row: Row) -> Row:
    return rows.earlier(row.id, 1) or row


def is_dated(first: Row) -> bool:
    """An observation that was given no time has the moment at which it was written."""
    return first.occurred_at != first.recorded_at


def differences(call: str, entry: Entry, row: Row, rows: Rows, history: History) -> list[str]:
    """The arguments of `observe`, `derive` or `relate` that `row` was not made with."""
    stated = {name: value for name, value in entry.arguments.items() if value is not None}
    operation = to_operation(call, entry.arguments, history.engine.zone)
    first = first_version(rows, row)
    if isinstance(operation, ops.Observe) and row.type == RecordType.OBSERVATION:
        differs = _of_observation(operation, first, row)
        if differs.get("content") and entry.earlier_content == first.fields()["content"]:
            differs["content"] = False
        if entry.time_column and not is_dated(first):
            differs["occurred_at"] = False
        if differs.get("valid_to") and (
            successor(rows, row.id) or {"extend", "end"}.intersection(history.calls(row.id))
        ):
            differs["valid_to"] = False
    elif isinstance(operation, ops.Derive) and row.type == RecordType.VIEW:
        differs = of_text(operation.text, row)
        differs["kind"] = operation.kind != row.kind
        differs["sources"] = _ids(operation.sources) != row.ids(Role.SOURCE)
    elif isinstance(operation, ops.Relate) and row.type == RecordType.RELATION:
        differs = of_text({"note": operation.note}, row)
        differs["type"] = operation.type != row.kind
        differs["a"], differs["b"] = (
            end.id not in row.ids(Role.END) for end in (operation.a, operation.b)
        )
    else:
        return ["type of record"]
    return [name for name in stated if differs.get(name) and name not in entry.assumed]


def says_who_and_when(entry: Entry) -> bool:
    """Otherwise its metadata may be all that tells it from another person's row."""
    return all(entry.arguments.get(name) is not None for name in ("speaker", "occurred_at"))


def has_version(operation: ops.Correct | ops.Observe, row: Row) -> bool:
    """Whether this version has the text and the time that the operation gives."""
    time = operation.times.get("occurred_at")
    return time in (None, row.occurred_at) and not any(of_text(operation.text, row).values())


def of_text(given: Mapping[str, Any], row: Row) -> dict[str, bool]:
    """Whether each field differs. Nothing differs from text that was erased or withheld."""
    stored = row.fields()
    if not stored:
        return {}
    differs = {name: not _is_same(value, stored.get(name)) for name, value in given.items()}
    if differs.get("metadata") and given["metadata"] is not None:
        kept = stored.get("metadata", {})
        differs["metadata"] = not all(
            # Earlier releases dropped a column named "#".
            _is_same(value, kept.get(name)) or (name == "#" and name not in kept)
            for name, value in given["metadata"].items()
        )
    return differs


def _of_observation(operation: ops.Observe, first: Row, latest: Row) -> dict[str, bool]:
    times = dict(operation.times)
    if operation.derived_from:  # Its sources narrow its window.
        times.pop("valid_from", None)
        times.pop("valid_to", None)
    return {
        **of_text(operation.text, first),
        **{name: time != getattr(first, name) for name, time in times.items()},
        "kind": operation.kind != first.kind,
        "form": operation.form != first.form,
        "label": (operation.label or {}) != first.labels(),
        "consent": not latest.consent <= operation.consent,  # It can only have shrunk.
        "quotes": _ids(operation.quotes) != first.ids(Role.QUOTE),
        "derived_from": _ids(operation.derived_from) != first.ids(Role.SOURCE),
        "replaces": operation.replaces not in first.ids(Role.PREDECESSOR),
    }


def _is_same(given: object, stored: object) -> bool:
    # Earlier releases kept the ^Z at the end of a file in its last cell.
    return given == stored or (isinstance(stored, str) and given == stored.rstrip("\x1a"))


def _ids(pointers: tuple[ops.Pointer, ...]) -> set[str]:
    return {pointer.id for pointer in pointers}
