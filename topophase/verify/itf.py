"""A counterexample in the Informal Trace Format, which Quint and Apalache use.

The format is Apalache's ADR-015. The two variables that start with `mbt::` are as `quint run --mbt`
writes them.
"""

from collections.abc import Mapping
from enum import Enum
from typing import Any

from ..fsm import records
from .findings import Finding, Json, TraceState
from .values import plain

_NOT_PICKED = {"tag": "None", "value": {"#tup": []}}


def itf(finding: Finding, source: str) -> Json:
    """Each state has the action that led to it, and every argument of any action as an option."""
    trace = finding.trace()
    names = dict.fromkeys(name for state in trace for name in state.arguments)
    states = [
        values
        | {
            "mbt::actionTaken": action,
            "mbt::nondetPicks": {name: _pick(arguments, name) for name in names},
        }
        for action, arguments, values in trace
    ]
    return {
        "#meta": {"format": "ITF", "source": source, "description": f"Breaks {finding.invariant}"},
        "vars": list(states[0]),
        "states": [{"#meta": {"index": index}, **state} for index, state in enumerate(states)],
        **({"loop": len(states) - 1 - finding.loop} if finding.loop else {}),
    }


def trace_state(action: str, arguments: Mapping[str, Any], values: Mapping[str, Any]) -> TraceState:
    """From the values themselves, since as plain JSON a set is already a list."""
    return TraceState(action, _record(arguments), _record(values))


def _pick(arguments: Json, name: str) -> Json:
    return {"tag": "Some", "value": arguments[name]} if name in arguments else _NOT_PICKED


def _expression(value: Any) -> Any:
    if isinstance(value, Enum):
        value = plain(value)
    if isinstance(value, bool | str):
        return value
    if isinstance(value, int):
        return {"#bigint": str(value)}
    if isinstance(value, set | frozenset):
        in_order = sorted(value, key=lambda each: repr(plain(each)))
        return {"#set": [_expression(each) for each in in_order]}
    if isinstance(value, list | tuple):
        return [_expression(each) for each in value]
    if isinstance(value, Mapping):
        if _reads_back_as_record(value):
            return _record(value)
        return {"#map": [[_expression(key), _expression(each)] for key, each in value.items()]}
    if records.is_record(type(value)):
        return _record(records.values_of(value))
    if value is None or isinstance(value, float):  # The format has no null and no fractions.
        return {"#unserializable": str(value)}
    return str(value)


def _record(fields: Mapping[str, Any]) -> Json:
    return {plain(name): _expression(value) for name, value in fields.items()}


def _reads_back_as_record(mapping: Mapping[Any, Any]) -> bool:
    """The format keeps `#` and the pair `tag` and `value` for itself, and Quint drops `__` keys."""
    keys = [plain(key) for key in mapping]
    are_names = all(isinstance(key, str) and not key.startswith(("#", "__")) for key in keys)
    return are_names and set(keys) != {"tag", "value"}
