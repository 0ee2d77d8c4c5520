"""One line of a tape, checked as far as it can be without playing it."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from attrs import frozen

from ..memory.fields import ObservationFields
from ..memory.memory import Memory
from ..models import arguments as check
from ..models.errors import InvalidInput, unknown
from ..models.states import Invariant

WRITES = (
    *("observe", "correct", "withdraw", "forget", "forget_scope", "derive", "relate"),
    *("assemble", "crystallize", "reopen", "disperse", "reject", "move", "restore", "rebalance"),
    *("observe_group", "update", "extend", "gather"),
)
METHODS = (
    *WRITES,
    *("get", "history", "views", "trace", "search", "records", "timeline", "audit"),
    *("context", "keyed", "outdated", "backlog", "reindex"),
    *("connections", "disclose", "export", "snapshot", "scopes"),
)
CONTROLS = (
    "clock",
    "restart",
    "batch",
    "commit",
    "rollback",
    "scan",
    "doctor",
    "reimport",
    "embedder",
)
_RUNNER_KEYS = ("op", "expect", "shows", "hides", "refused", "fault", "scope", "#")


@frozen
class Line:
    op: str
    arguments: Mapping[str, Any]
    source: Mapping[str, Any]  # The line as it was written.
    place: str = ""
    scope: str | None = None
    shows: tuple[str, ...] = ()
    hides: tuple[str, ...] = ()
    refused: Invariant | None = None
    fault: int = 0


def _signature(method: Callable[..., Any]) -> tuple[list[str], list[str]]:
    """The names that a method takes, and those that it needs."""
    named, needed = [], []
    for name, parameter in list(inspect.signature(method).parameters.items())[1:]:
        if parameter.kind == parameter.VAR_KEYWORD:
            named += [*ObservationFields.__annotations__, "tier"]
        elif name != "include":  # It takes objects.
            named.append(name)
            needed += [name] * (parameter.default is parameter.empty)
    return list(dict.fromkeys(named)), needed


_SIGNATURES: dict[str, tuple[list[str], list[str]]] = {
    **{name: _signature(getattr(Memory, name)) for name in METHODS},
    **{name: ([], []) for name in CONTROLS},
    "clock": (["at"], ["at"]),
}


class Subject(NamedTuple):
    """Something built on a memory. A line names one under `key`, and calls a method of it."""

    key: str
    make: Callable[[Memory, Any], object]
    is_write: bool


SUBJECTS: dict[str, Subject] = {}


def add_subject(key: str, make: type, writes: Sequence[str], reads: Sequence[str]) -> None:
    """For the folders above the engine, which it cannot import."""
    for op in (*writes, *reads):
        named, needed = _signature(getattr(make, op))
        _SIGNATURES[op] = [key, *named], [key, *needed]
        SUBJECTS[op] = Subject(key, make, op in writes)


def call(memory: Memory, op: str, arguments: Mapping[str, Any]) -> Any:
    subject = SUBJECTS.get(op)
    owner = subject.make(memory, arguments[subject.key]) if subject else memory
    given = {name: value for name, value in arguments.items() if not subject or name != subject.key}
    return getattr(owner, op)(**given)


def parse_line(source: object, place: str = "") -> Line | None:
    """`None` for a comment."""
    if not isinstance(source, dict):
        raise check.wrong_type("a line", "one JSON object", source)
    if source.keys() == {"#"}:
        return None
    if "op" not in source:
        hint = "; a tape for your own machines needs --system" * ("start" in source)
        raise InvalidInput(f'the line has no "op"{hint}')
    op = check.text("op", source["op"])
    if op not in _SIGNATURES:
        raise unknown("op", op, list(_SIGNATURES))
    arguments = {key: value for key, value in source.items() if key not in _RUNNER_KEYS}
    named, needed = _SIGNATURES[op]
    for key in arguments:
        if key not in named:
            raise unknown(f"key for {op}", key, [*named, *_RUNNER_KEYS[1:-1]])
    if missing := [key for key in needed if key not in arguments]:
        raise InvalidInput(f"{op} needs {', '.join(missing)}")
    refused, fault = source.get("refused"), source.get("fault", False)
    if (refused is not None) + bool(fault) + bool({"expect", "shows"} & source.keys()) > 1:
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
