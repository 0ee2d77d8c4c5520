"""The table of `Memory`'s calls. Tapes, imports and `AsyncMemory` are all driven from it.

Most writes are one operation. Such a write has a method of the same name on `Parser`, which makes
the operation, and a rule, which decides it. The other writes are made of several operations, or of
none.
"""

from collections.abc import Callable, Mapping
from datetime import tzinfo
from enum import Enum, auto
from typing import Any

from attrs import frozen

from ..models.errors import unknown
from ..models.operations import Operation
from ..models.rows import Rows
from .decide import phases, records, settling, succession, tiers
from .decide.draft import Draft
from .parsing import Parser

Rule = Callable[[Draft, Any], None]


class Effect(Enum):
    READ = auto()
    # It changes no record, but adds to the audit or the vectors, and so waits like a writer.
    LOCKING_READ = auto()
    WRITE = auto()


@frozen
class Call:
    name: str
    effect: Effect
    rule: Rule | None = None
    on_tape: bool = True


CALLS = (
    Call("observe", Effect.WRITE, records.observe),
    Call("correct", Effect.WRITE, records.correct),
    Call("withdraw", Effect.WRITE, records.withdraw),
    Call("forget", Effect.WRITE, records.forget),
    Call("forget_all", Effect.WRITE, records.forget),
    Call("forget_scope", Effect.WRITE),
    Call("derive", Effect.WRITE, records.derive),
    Call("relate", Effect.WRITE, records.relate),
    Call("assemble", Effect.WRITE, phases.assemble),
    Call("crystallize", Effect.WRITE, phases.crystallize),
    Call("reopen", Effect.WRITE, phases.reopen),
    Call("disperse", Effect.WRITE, phases.disperse),
    Call("reject", Effect.WRITE, phases.reject),
    Call("move", Effect.WRITE, tiers.move),
    Call("restore", Effect.WRITE, tiers.restore),
    Call("rebalance", Effect.WRITE, tiers.rebalance),
    Call("observe_group", Effect.WRITE),
    Call("observe_all", Effect.WRITE),
    Call("update", Effect.WRITE, succession.update),
    Call("end", Effect.WRITE, succession.end),
    Call("extend", Effect.WRITE, succession.extend),
    Call("gather", Effect.WRITE),
    Call("get", Effect.READ),
    Call("history", Effect.READ),
    Call("views", Effect.READ),
    Call("trace", Effect.LOCKING_READ),
    Call("search", Effect.READ),
    Call("records", Effect.READ),
    Call("timeline", Effect.READ),
    Call("audit", Effect.READ),
    Call("context", Effect.READ),
    Call("keyed", Effect.READ),
    Call("outdated", Effect.READ),
    Call("backlog", Effect.READ),
    Call("reindex", Effect.LOCKING_READ),
    Call("connections", Effect.READ),
    Call("disclose", Effect.LOCKING_READ),
    Call("mentions", Effect.LOCKING_READ),
    Call("export", Effect.READ),
    Call("snapshot", Effect.READ),
    Call("scopes", Effect.READ),
    Call("backup", Effect.READ, on_tape=False),
    Call("now", Effect.READ, on_tape=False),
)

RULES = {call.name: call.rule for call in CALLS if call.rule}


def to_operation(name: str, arguments: Mapping[str, Any], zone: tzinfo | None = None) -> Operation:
    """The operation that a call with these arguments asks for. It needs no store."""
    if name not in RULES:
        raise unknown("operation", name, RULES)
    operation: Operation = getattr(Parser(zone), name)(**arguments)
    return operation


def decide(operation: Operation, rows: Rows, now: int) -> Draft:
    """What this operation would change. Raises `Refused` if a guard says no."""
    draft = Draft(operation, rows, now)
    RULES[operation.name](draft, operation)
    draft.raise_if_refused()
    settling.settle_draft(draft)
    return draft
