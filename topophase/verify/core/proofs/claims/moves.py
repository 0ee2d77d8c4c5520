"""Moving between tiers: what the rules allow, and what the catalogue then holds them to."""

from collections.abc import Iterator
from typing import Any
from unittest import mock

import z3

from .....invariants import of_steps
from .....memory.calls import RULES
from .....memory.decide import draft as drafting
from .....memory.decide import tiers
from .....models import operations as ops
from .....models.errors import Refused
from .....models.rows import RecordType, Row
from .....models.states import Invariant, Status, Tier, Use
from .. import terms
from ..claim import Formula, Goal, Method, claim
from ..terms import AFTER, BEFORE, NAMED_VERSION, NOW, TARGET, RowTerm, one_of
from ..tracing import Paths, trace
from ..unknowns import AnyRows, Number, evolved, unknown
from .commit import HOLDER
from .writes import of_step

_TO = z3.Const("to", terms.SORTS[Tier])


def moved(kind: type) -> Paths[list[dict[str, Any]] | None]:
    """The fields that the rule changes in each row that it puts, or `None` if it is refused."""

    def run() -> list[dict[str, Any]] | None:
        named = [unknown(NAMED_VERSION, int | None)] if kind is ops.Restore else []
        operation = kind(unknown(TARGET, str), unknown(_TO, Tier), *named)
        stand_ins: Any = (operation, AnyRows(BEFORE), Number(NOW))
        draft: Any = drafting.Draft(*stand_ins)
        changes: list[dict[str, Any]] = []
        draft.put = lambda row: changes.append(row.fixed)
        try:
            RULES[operation.name](draft, operation)
            draft.raise_if_refused()
        except Refused:
            return None
        return changes

    with (
        mock.patch.object(drafting, "evolve", evolved),
        mock.patch.object(tiers, "evolve", evolved),
    ):
        return trace(run)


def _may_thaw(row: RowTerm, is_restore: Formula) -> Formula:
    is_latest = z3.Implies(is_restore, terms.names_latest(NAMED_VERSION, row))
    return z3.And(is_latest, terms.is_valid(row), terms.consents(row.consent, Use.RETRIEVE))


@claim(Invariant.RESTORATION, "rules")
def thawing_is_guarded() -> Iterator[Goal]:
    """`move` and `restore` thaw only an observation's latest version, valid and retrievable."""
    row = BEFORE.row(TARGET)
    for kind in (ops.Move, ops.Restore):
        is_moved = moved(kind).where(bool)
        given = [is_moved, terms.is_observation(row), one_of(row.tier, Tier.COLD)]
        yield Goal(kind.name, given, _may_thaw(row, kind is ops.Restore))


@claim(Invariant.RESTORATION, "writes", explains=[of_steps.restore_revives_nothing])
def moving_revives_nothing() -> Iterator[Goal]:
    """A tier operation that commits keeps version, status, consent and text, and thaws no other."""
    before, after = BEFORE.row(HOLDER), AFTER.row(HOLDER)
    predicates = (of_steps.restore_revives_nothing, of_steps.tier_step_keeps_phase)
    given = [terms.is_tier_operation(), BEFORE.has(HOLDER), of_step(HOLDER, *predicates)]
    yield Goal("kept", given, terms.same(before, after, ["version", "status", "consent", "text"]))
    thaws = [one_of(before.tier, Tier.COLD), z3.Not(one_of(after.tier, Tier.COLD))]
    is_allowed = _may_thaw(after, terms.operation_is(ops.Restore))
    yield Goal("thawed", [*given, *thaws, terms.is_observation(after)], is_allowed)


@claim(Invariant.VALIDITY, "windows", Method.CROSSHAIR)
def a_window_is_half_open(start: int | None, end: int | None, now: int) -> bool:
    """A row is in its window from the first instant, up to and not at the last.

    post: _
    """
    row = Row("r", RecordType.VIEW, Status.FRESH, 0, 0, None, valid_from=start, valid_to=end)
    is_inside = (start is None or start <= now) and (end is None or now < end)
    return row.in_window(now) == is_inside == tiers.tier_facts(row, now, True).in_window
