"""A counterexample in the Informal Trace Format, which Quint and Apalache use."""

from typing import Any

from .findings import Finding, Json


def itf(finding: Finding, source: str) -> Json:
    """Each state has the action that led to it, under the names that Quint gives them."""
    states = [
        values | {"mbt::actionTaken": action, "mbt::nondetPicks": arguments}
        for action, arguments, values in finding.trace()
    ]
    return {
        "#meta": {"format": "ITF", "source": source, "description": f"Breaks {finding.invariant}"},
        "vars": list(states[0]),
        "states": [
            {"#meta": {"index": index}, **_value(state)} for index, state in enumerate(states)
        ],
    }


def _value(value: Any) -> Any:
    if isinstance(value, bool | str):
        return value
    if isinstance(value, int):
        return {"#bigint": str(value)}
    if isinstance(value, list):
        return [_value(each) for each in value]
    if isinstance(value, dict):
        return {key: _value(each) for key, each in value.items()}
    return {"#unserializable": str(value)}  # The format has no null and no fractions.
