"""The format of a memory's tape, checked as far as it can be without playing it.

A line names a call of `Memory` or of a `Ledger`, or one of the controls. The calls come from the
tables of those two classes, and the keys that a line may have come from their signatures.
"""

import inspect
from collections.abc import Callable, Mapping
from typing import IO, Any, NamedTuple

from attrs import frozen

from ..memory.calls import CALLS, Effect
from ..memory.fields import OBSERVATION_FIELDS
from ..memory.memory import Memory
from ..models import arguments as check
from ..models.errors import InvalidInput, at, unknown
from ..models.states import Invariant
from ..tracking.ledger import LEDGER_CALLS, Ledger
from .runner import steps_in

METHODS = tuple(call.name for call in CALLS if call.on_tape)
WRITES = tuple(call.name for call in CALLS if call.effect == Effect.WRITE)
LEDGER_METHODS = tuple(call.name for call in LEDGER_CALLS)
LEDGER_WRITES = tuple(call.name for call in LEDGER_CALLS if call.effect == Effect.WRITE)

# Lines that are no call. The first sort says when, and in which batch, the calls happen. The second
# is for checking, and an import passes over it.
SCHEDULING = ("clock", "restart", "batch", "commit", "rollback")
CONTROLS = (*SCHEDULING, "scan", "doctor", "import", "reimport", "embedder", "settings")

# Keys that any line may have, besides "op" and a comment.
_OPTIONS = ("expect", "shows", "hides", "refused", "fault", "scope")
NOT_ARGUMENTS = ("op", "#", *_OPTIONS)


@frozen
class Line:
    """`shows` and `hides` are texts to look for in the result. `fault` says which write fails."""

    op: str
    arguments: Mapping[str, Any]
    source: Mapping[str, Any]  # The line as it was written.
    place: str = ""
    scope: str | None = None
    shows: tuple[str, ...] = ()
    hides: tuple[str, ...] = ()
    refused: Invariant | None = None
    fault: int = 0


class _Keys(NamedTuple):
    allowed: list[str]
    required: list[str]


def _keys_of(method: Callable[..., Any], also: tuple[str, ...] = ()) -> _Keys:
    allowed, required = list(also), list(also)
    _self, *parameters = inspect.signature(method).parameters.values()
    for parameter in parameters:
        if parameter.kind == parameter.VAR_KEYWORD:
            allowed += [*OBSERVATION_FIELDS, "tier"]
        else:
            allowed.append(parameter.name)
            if parameter.default is parameter.empty:
                required.append(parameter.name)
    return _Keys(list(dict.fromkeys(allowed)), required)


_KEYS = {
    **{name: _keys_of(getattr(Memory, name)) for name in METHODS},
    **{name: _Keys([], []) for name in CONTROLS},
    "clock": _Keys(["at"], ["at"]),
    "import": _Keys(["text", "name", "columns", "source", "thread", "dates", "encoding"], ["text"]),
    "settings": _Keys(["timezone", "thresholds"], []),
}
_LEDGER_KEYS = {name: _keys_of(getattr(Ledger, name), also=("ledger",)) for name in LEDGER_METHODS}


def is_for_ledger(op: str, arguments: Mapping[str, Any]) -> bool:
    """A memory and a ledger both have `context`, so there the key `ledger` decides."""
    return op in LEDGER_METHODS and (op not in METHODS or "ledger" in arguments)


def read_tape(file: IO[bytes], name: str) -> list[Line]:
    lines = []
    for place, value in steps_in(file, name):
        with at(place):
            lines.append(parse_line(value, place))
    if not lines:
        raise InvalidInput(f"{name}: the tape has no operations")
    _check_batches(lines)
    return lines


def parse_line(source: object, place: str = "") -> Line:
    if not isinstance(source, dict):
        raise check.wrong_type("a line", "one JSON object", source)
    if "op" not in source:
        hint = "; a tape for your own machines needs --system" if "start" in source else ""
        raise InvalidInput(f'the line has no "op"{hint}')
    op = check.text("op", source["op"])
    arguments = {key: value for key, value in source.items() if key not in NOT_ARGUMENTS}
    _check_keys(op, arguments)

    refused, fault = source.get("refused"), source.get("fault", False)
    has_result = "expect" in source or "shows" in source
    if [refused is not None, bool(fault), has_result].count(True) > 1:
        raise InvalidInput(
            "a line can be refused, or fault, or have a result, but only one of them"
        )
    if (refused is not None or fault) and op in CONTROLS:
        raise InvalidInput(f"{op} cannot be refused or made to fault")
    return Line(
        op,
        arguments,
        source,
        place,
        scope=check.label("scope", source["scope"]) if "scope" in source else None,
        shows=tuple(check.texts("shows", source.get("shows"))),
        hides=tuple(check.texts("hides", source.get("hides"))),
        refused=None if refused is None else check.choice("invariant", refused, Invariant),
        fault=int(fault) if isinstance(fault, bool) else check.count("fault", fault),
    )


def _check_keys(op: str, arguments: Mapping[str, Any]) -> None:
    if op not in _KEYS and op not in _LEDGER_KEYS:
        raise unknown("op", op, list(_KEYS | _LEDGER_KEYS))
    allowed, required = _LEDGER_KEYS[op] if is_for_ledger(op, arguments) else _KEYS[op]
    for key in arguments:
        if key not in allowed:
            raise unknown(f"key for {op}", key, [*allowed, *_OPTIONS])
    if missing := [key for key in required if key not in arguments]:
        raise InvalidInput(f"{op} needs {', '.join(missing)}")


def _check_batches(lines: list[Line]) -> None:
    opened: list[Line] = []
    for line in lines:
        if line.op == "batch":
            opened.append(line)
        elif line.op == "restart":
            opened.clear()
        elif line.op in ("commit", "rollback") and not opened:
            raise InvalidInput(f"{line.place}: there is no batch to {line.op}")
        elif line.op in ("commit", "rollback"):
            opened.pop()
    if opened:
        raise InvalidInput(f"{opened[-1].place}: this batch has no commit or rollback")
