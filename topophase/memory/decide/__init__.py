"""The pure middle of a write: rows and an operation in, a draft or a refusal out."""

from collections.abc import Callable
from typing import Any

from ...models import operations as ops
from ...models.rows import Rows
from . import phases, records, succession, tiers
from .draft import Draft

__all__ = ["Draft", "decide"]

_RULES: dict[type, Callable[[Draft, Any], None]] = {
    ops.Observe: records.observe,
    ops.Correct: records.correct,
    ops.Update: succession.update,
    ops.Extend: succession.extend,
    ops.Withdraw: records.withdraw,
    ops.Forget: records.forget,
    ops.Derive: records.derive,
    ops.Relate: records.relate,
    ops.Assemble: phases.assemble,
    ops.Crystallize: phases.crystallize,
    ops.Reopen: phases.reopen,
    ops.Disperse: phases.disperse,
    ops.Reject: phases.reject,
    ops.Move: tiers.move,
    ops.Restore: tiers.restore,
    ops.Rebalance: tiers.rebalance,
}


def decide(operation: ops.Operation, rows: Rows, now: int) -> Draft:
    """What this operation would change. Raises `Refused` if a guard says no."""
    draft = Draft(operation, rows, now)
    _RULES[type(operation)](draft, operation)
    draft.settle()
    return draft
